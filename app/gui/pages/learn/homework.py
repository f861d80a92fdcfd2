"""An exercise: marked whenever its file is saved, with the student's work driving the agent on stage."""

from pathlib import Path
from threading import Event

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices

from upright.agents.policies.policy import Policy
from upright.agents.training.run import Run
from upright.app.course.homework.agents import driven_config, plain_config, task_of
from upright.app.course.homework.exercise import Exercise, Mark
from upright.app.course.homework.exercises import Exercises, known_exercises
from upright.app.course.homework.marking import mark
from upright.app.course.homework.student_code import exercises_in, read_code
from upright.app.gui.pages.page import PLOTS, STAGE, Page
from upright.app.gui.plots.plot import Plot
from upright.app.gui.services.context import AppContext
from upright.app.gui.services.worker import Worker
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets.code_view import CodeView
from upright.app.gui.widgets.controls import Choice, button, heading, label
from upright.app.gui.widgets.layout import Panel, column, row, scrolling
from upright.app.gui.widgets.panes import Pane
from upright.app.gui.widgets.prose import Prose
from upright.app.gui.widgets.theme import sized
from upright.app.model.course.homework import WatchedFile, keep_points
from upright.app.model.stage.playback import Playback
from upright.sim.core.errors import UserError, plain_words
from upright.sim.core.task import score_text

from .guide import Step, exit_buttons
from .training_view import TrainingView

CODE = "Code"
PRINTS = "Prints"
_LINE_BREAKS = {" With ": "\n\nWith ", ": expected": ":\nexpected", ", got": ",\ngot", " ✓ ": "\n\n✓ ", " ✗ ": "\n\n✗ "}


def _in_lines(message: str) -> str:
    for old, new in _LINE_BREAKS.items():
        message = message.replace(old, new)
    return message


class HomeworkPage(Page):
    """Shows an exercise's mark and the student's prints, beside an agent that trains with their work.

    An exercise that has no agent shows the student's code in the stage's place.
    """

    tab = "learn"
    player: PlayerPanel

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.exercise: Exercise | None = None
        self.mark: Mark | None = None
        self._exercises: Exercises = {}
        self._file = WatchedFile(Path())  # as it was last marked
        self._stop = Event()
        self.training_view = TrainingView(context)
        self.player = self.training_view.player
        self._title = label(role="large", wrap=True)
        self.choice = Choice(hint="Which of the notebook's exercises to mark")
        self.choice.chosen.connect(lambda _: self.main_action())
        self._about = Prose()
        self._place = label(role="note", wrap=True)
        self.standing = label(role="title")
        self.message = label(wrap=True)
        self.trained = label(role="field", wrap=True)
        self.printed = CodeView("What your code printed")
        self.code = CodeView("Your code")
        for one in (self._place, self.message):
            one.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        show = button("Show its folder", self._show_folder, "folder-open", "segment")
        editing = Step(self._place, row(show, None))
        editing.point("Edit this file, and save it")
        marks = heading("Mark"), self.standing, self.message, self.trained
        text = scrolling(column(self.choice, self._about, editing, *marks, None, spacing=8))
        note = label("Each save runs the file's code.", "note")
        self.go = button("Run it again", self.main_action, "refresh", "main")
        top = exit_buttons(context, self._to_lab), self._title
        side = Panel(column(*top, text, note, self.go, margin=12, spacing=8, grow=text))
        guide = Pane("Guide", sized(side, minimumWidth=350), 29, most=460)
        code = Panel(column(heading("Your code, as it was last saved"), self.code, margin=12, grow=self.code))
        prints = Panel(column(heading("Printed while it was marked"), self.printed, margin=12, grow=self.printed))
        beside = Pane(PRINTS, sized(prints, minimumWidth=260), 26, rank=1)
        self.lay_out("homework", [guide, Pane(CODE, code, 71), self.training_view.panes, beside])

    @property
    def path(self) -> Path:
        return self._file.path

    def open(self, path: Path) -> None:
        self._file = WatchedFile(path.absolute())
        self._exercises = known_exercises()
        self.choice.clear()
        self._place.setText(
            str(self.path).replace("/", "/\N{ZERO WIDTH SPACE}").replace("\\", "\\\N{ZERO WIDTH SPACE}")
        )
        self._show_exercise(None)
        self.main_action()

    def _show_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self.path.parent))  # opening a .py file might run it

    def _to_lab(self) -> None:
        if self.exercise and self.exercise.trains and "algorithm" in self.exercise.definition.RUN:
            self.context.train_like.emit(plain_config(self.exercise))
        else:
            self.context.go_to.emit("train")

    def _chosen_name(self) -> str:
        """The exercise to mark. Of a notebook's several, it is the one that the user has chosen."""
        names = exercises_in(self.path, self._exercises)
        self.choice.fill({name: name for name in names})
        self.choice.setVisible(len(names) > 1)
        return self.choice.value

    def _show_exercise(self, exercise: Exercise | None) -> None:
        self.exercise = exercise
        self.training_view.clear()
        self._title.setText((exercise.definition.ABOUT or exercise.name) if exercise else self.path.name)
        about = exercise.purpose if exercise and exercise.purpose != exercise.name else ""
        trains = plans = False
        if exercise and exercise.trains:
            trains = True
            self.player.set_playback(Playback(task_of(exercise), self.context.keys))
            if exercise.kind == "function":
                algorithm = plain_config(exercise).algorithm
                plans = algorithm.plans
                about += f" Right or wrong, your function drives {algorithm.title} here."
        self._about.say(about.strip())
        self.panes.offer(CODE, not trains)
        self.panes.offer(PRINTS, False)
        self.panes.offer(STAGE, trains)
        self.panes.offer(PLOTS, trains and not plans)

    def main_action(self) -> None:
        self._stop.set()
        self.training_view.stop()
        self._stop = stop = Event()
        self._file = WatchedFile(path := self.path)
        self.mark = None
        self.standing.setText("Marking…")
        self.message.clear()
        self.trained.clear()
        self.printed.clear()
        self.code.setPlainText(self._file.code.decode("utf-8-sig", "replace"))
        name = self._chosen_name()
        exercises = self._exercises
        if exercises.get(name) is not self.exercise:
            self._show_exercise(exercises.get(name))

        def work(_: Worker) -> Mark:
            try:
                return mark(path, stop=stop, exercises=exercises, name=name)
            except UserError as error:  # the exercise's own code has failed
                return Mark(False, str(error))

        def marked(worker: Worker) -> None:
            if not stop.is_set() and worker.result is not None:
                self._show(worker.result)

        self.context.start(work, marked)

    def _show(self, found: Mark) -> None:
        self.mark = found
        shortfall = "Partly right" if found.points else "✗ Not yet"
        self.standing.setText("✓ Passed" if found.passed else shortfall)
        self.message.setText(_in_lines(found.message))
        self.printed.setPlainText(found.printed.rstrip())
        self.panes.offer(PRINTS, bool(found.printed.strip()))
        if (exercise := self.exercise) is None:
            return
        try:
            keep_points(exercise, found.points)
        except (UserError, OSError) as error:
            self.context.said.emit(f"Your progress was not saved. {plain_words(error)}")
        if not exercise.trains:
            return
        self.player.playback.idle_words = "" if found.runs else f"Waiting for your {exercise.kind}"
        if found.runs:
            self._train(exercise)

    def _train(self, exercise: Exercise) -> None:
        """Train with the student's code, which runs in this process. So only the code that was marked may."""
        try:
            code = read_code(self.path, exercise)
        except (OSError, ValueError, SyntaxError):  # an editor is halfway through saving
            return
        if not self._file.has_changed():
            self.training_view.start(lambda: driven_config(code, exercise), 1, self._trained)

    def _trained(self, runs: list[Run] | UserError) -> None:
        if isinstance(runs, UserError):
            self.trained.setText(str(runs))
            return
        run = runs[0]
        ending = "diverged, and " if run.outcome == "diverged" else ""
        words = f"Your agent {ending}ends on {score_text(run.last().score or 0)}."
        if (goal := run.task.solved_score) is not None:
            words += f" The solved line is {score_text(goal)}."
        self.trained.setText(words)

    def tick(self, seconds: float, frame: int) -> None:
        if STAGE in self.panes.offered:
            self.player.tick(seconds, frame)
            self.training_view.tick(frame)
        if frame % 20 == 0 and self._file.has_changed():
            self.main_action()

    def shut_down(self) -> None:
        super().shut_down()
        self._stop.set()

    def policy(self) -> Policy | None:
        return self.player.playback.pilot.policy

    def plot(self) -> Plot:
        return self.training_view.plot
