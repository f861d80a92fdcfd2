"""The course: every mission by chapter, beside an agent that anyone can take over from."""

import math
from functools import lru_cache, partial
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QPushButton, QSizePolicy

from upright.agents.files import library
from upright.agents.files.policy_file import load_policy
from upright.agents.policies.policy import Policy
from upright.agents.studies.plan import built_in_studies
from upright.agents.support.disk import write_atomically
from upright.app.course import progress
from upright.app.course.mission import Mission
from upright.app.course.mission_file import SUFFIX, key_of
from upright.app.gui.pages.page import STAGE, Page
from upright.app.gui.services.context import FIRST_TASK, AppContext
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.stage.stage import as_image
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import TAB_ONLY, button, heading, label, tip
from upright.app.gui.widgets.layout import Panel, column, holder, row, scrolling
from upright.app.gui.widgets.panes import Pane
from upright.app.gui.widgets.prose import Prose
from upright.app.gui.widgets.theme import colours, px, sized
from upright.app.model.course.attempt import all_missions, stars_text, up_next
from upright.app.model.stage.playback import Playback
from upright.app.palette import Palette
from upright.app.render.painter import Pixels, thumbnail
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError, find_name
from upright.sim.core.settings import Settings
from upright.sim.core.task import Task

_ACROSS = 4


def _pictured(mission: Mission) -> Task | None:
    """The built-in task on a mission's card, with the mission's own map if it has one."""
    study = find_name(mission.study, built_in_studies())
    name = find_name(built_in_studies()[study].tasks[0] if study else mission.task, TASKS)
    if name is None:
        return None
    task = TASKS[name]
    own_settings = type(task.params).model_fields
    try:
        return task.configured({key: value for key, value in mission.settings.items() if find_name(key, own_settings)})
    except UserError:  # opening the mission says what is wrong with it
        return task


@lru_cache(64)
def _picture(task: str, settings: Settings, size: tuple[int, int], palette: Palette) -> Pixels:
    return thumbnail(TASKS[task].configured(dict(settings)), size, palette)


class _Card(QPushButton):
    """A button with its task's picture in a corner."""

    def __init__(self, task: Task | None) -> None:
        super().__init__()
        self._task = task
        self.setFocusPolicy(TAB_ONLY)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        height = min(self.height() - px(44), self.width() // 3)
        ratio = self.devicePixelRatioF()
        if self._task is not None and height > px(16):
            box = QRectF(self.width() - 1.7 * height - px(5), self.height() - height - px(5), 1.7 * height, height)
            outline = QPainterPath()
            outline.addRoundedRect(box, px(5), px(5))
            size = round(box.width() * ratio), round(height * ratio)
            pixels = _picture(self._task.name, self._task.params, size, colours())
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setClipPath(outline)
                painter.drawImage(box.topLeft(), as_image(pixels, ratio))


class LearnPage(Page):
    """The map of missions, with a suggestion for the next one."""

    player: PlayerPanel
    up_next: Mission

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        best = library.best_shipped(FIRST_TASK)
        agent = load_policy(best.path) if best else None
        self.player = PlayerPanel(context, Playback(agent.task if agent else context.task, context.keys, agent))
        self.cards: dict[str, QPushButton] = {}
        self._shown: list[tuple[Mission, int]] = []
        self._map = scrolling(column())
        self._total = label(role="stars")
        tools = row(
            button("Homework…", self._choose_homework, "code-braces", "segment", "Write the heart of an algorithm"),
            button("Open a mission…", self._open, "folder-open", "segment", "Or drop its file on the window"),
            button("Results…", self.hand_in, "tray-arrow-down", "segment", "Hand in your stars, or gather a class's"),
            None,
            button(
                "Skip to the lab",
                partial(context.go_to.emit, "train"),
                "flask",
                "segment",
                "No guide, and every control",
            ),
        )
        top = row(label("Missions", "large"), None, self._total)
        missions = Panel(column(top, self._map, tools, margin=12, spacing=4, grow=self._map))
        self._next_heading = heading("")
        self._next_title = label(role="title", wrap=True)
        self._next_question = Prose("field")
        self.go = button("Start", self.main_action, "play", "main")
        suggestion = Panel(column(self._next_heading, self._next_title, self._next_question, self.go, margin=12))
        right = holder(column(self.player, suggestion, grow=self.player, spacing=8))
        self.lay_out("learn", [Pane("Missions", sized(missions, minimumWidth=500), 52), Pane(STAGE, right, 48, rank=1)])

    def enter(self) -> None:
        done = progress.Progress.mine()
        shown = [(one, min(done.stars(key_of(one)), len(one.star))) for one in all_missions()]
        if shown != self._shown:
            self._shown = shown
            self.up_next = up_next([mission for mission, _ in shown], done)
            self._draw_map()

    def _draw_map(self) -> None:
        grid = QGridLayout()
        line = 0
        self.cards = {}
        grid.setSpacing(5)
        for number, chapter in enumerate(dict.fromkeys(one.chapter for one, _ in self._shown), 1):
            own = [pair for pair in self._shown if pair[0].chapter == chapter]
            grid.addWidget(sized(label(f"{number}\n{chapter}", "note", wrap=True), width=104), line, 0)
            for place, (mission, stars) in enumerate(own):
                grid.addWidget(self._card(mission, stars), line + place // _ACROSS, 1 + place % _ACROSS)
            line += math.ceil(len(own) / _ACROSS)
        for place in range(_ACROSS):
            grid.setColumnStretch(1 + place, 1)
        grid.setContentsMargins(0, 4, 0, 4)
        self._map.takeWidget().deleteLater()
        self._map.setWidget(holder(grid))
        earned = sum(stars for _, stars in self._shown)
        most = sum(len(one.star) for one, _ in self._shown)
        self._total.setText(f"★ {earned} of {most}")
        self._next_heading.setText("UP NEXT" if earned else "START HERE")
        self._next_title.setText(self.up_next.title)
        self._next_question.say(self.up_next.question)

    def _card(self, mission: Mission, stars: int) -> QPushButton:
        card = self.cards[key_of(mission)] = _Card(_pictured(mission))
        card.clicked.connect(lambda: self.context.open_mission.emit(mission))
        card.setAccessibleName(f"{mission.title}, {stars} of {len(mission.star)} stars")
        card.setToolTip(tip(mission.question))
        card.setCheckable(True)
        card.setChecked(mission is self.up_next)
        card.clicked.connect(lambda: card.setChecked(mission is self.up_next))
        card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        title = label(mission.title, "field", wrap=True)
        title.setAlignment(Qt.AlignmentFlag.AlignTop)
        card.setLayout(
            inside := column(
                title, label(stars_text(stars, len(mission.star)), "stars" if stars else "note"), spacing=0, grow=title
            )
        )
        inside.setContentsMargins(9, 7, 6, 5)
        return sized(card, minimumHeight=62)

    def main_action(self) -> None:
        self.context.open_mission.emit(self.up_next)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif isinstance(focused := self.focusWidget(), QPushButton):
            focused.click()
        else:
            self.main_action()

    def _open(self) -> None:
        dialogs.choose_file(self.window(), "Open a mission", f"Missions (*{SUFFIX})", self.context.open_path.emit)

    def _choose_homework(self) -> None:
        from .homework_list import choose_homework

        choose_homework(self.context)

    def hand_in(self) -> None:
        window = self.window()

        def export(name: str) -> None:
            if not (name := " ".join(name.split())[:100]):
                raise UserError("The results need your name.")
            dialogs.choose_target(
                window, "Export your results", f"{name} results", {".json": "Results"}, partial(write, name)
            )

        def write(name: str, path: Path) -> None:
            progress.export_results(name, path)
            self.context.said.emit(f"Saved {path.name}")

        def gather(folder: Path) -> None:
            from upright.app.report.tables import for_a_spreadsheet

            rows = progress.gradebook(folder)

            def save(path: Path) -> None:
                write_atomically(path, for_a_spreadsheet(rows))
                self.context.said.emit(
                    f"Saved {path.name}: {len(rows) - 1} rows, {sum(bool(one[-1]) for one in rows[1:])} with a problem"
                )

            dialogs.choose_target(window, "Save the gradebook", "gradebook", {".csv": "Table"}, save)

        for_teachers = "Gather a class's…", partial(dialogs.choose_folder, window, "A folder of results", gather)
        text = "Your stars and homework ticks go into one file, to hand in. Your name:"
        dialogs.ask_text(window, "Results", text, [progress.Progress.mine().student], "Export…", export, for_teachers)

    def tick(self, seconds: float, frame: int) -> None:
        self.player.tick(seconds, frame)

    def policy(self) -> Policy | None:
        return self.player.playback.pilot.policy
