"""The first screen: the five things to do in Upright, each with a live picture."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QSizePolicy

from upright.agents.files.library import best_shipped
from upright.agents.files.policy_file import load_policy
from upright.app.course.rivals import ladder
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.stage import as_image
from upright.app.gui.widgets.controls import TAB_ONLY
from upright.app.gui.widgets.layout import holder
from upright.app.gui.widgets.panes import Pane
from upright.app.gui.widgets.theme import colours, px, sized
from upright.app.model.stage.frame import Who
from upright.app.model.stage.keyboard import Keyboard
from upright.app.model.stage.playback import Playback
from upright.app.palette import Palette
from upright.app.render.painter import Painter, Pixels, thumbnail
from upright.sim.catalogue import TASKS

from .page import STAGE, Page

_CAPTION = 72
_SECONDS_FOR_EACH_RIVAL = 4.0
_MOVES = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}


def _playback_of(path: Path) -> Playback:
    policy = load_policy(path)
    return Playback(policy.task, Keyboard(), policy)


def _best_on(task: str) -> Playback:
    best = best_shipped(task)
    return Playback(TASKS[task], Keyboard()) if best is None else _playback_of(best.path)


class _Card(QAbstractButton):
    """A large button with a playback in it, with a title and a line about it."""

    def __init__(
        self, title: str, about: str, act: Callable[[], object], playback: Playback, pilot: Who = "agent"
    ) -> None:
        super().__init__(text=title)
        self.playback = playback
        self._about = about
        self._pilot = pilot
        self._painter = Painter(colours())
        self._seconds = 0.0  # simulated, since the last paint
        self._cuts = 0
        self.clicked.connect(lambda: act())
        self.setAccessibleDescription(about)
        self.setFocusPolicy(TAB_ONLY)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        sized(self, minimumWidth=280, minimumHeight=100)

    def advance(self, seconds: float) -> None:
        self._seconds += self.playback.advance(seconds)
        self.update()

    def _picture(self, size: tuple[int, int]) -> Pixels:
        if (frame := self.playback.frame()) is None:  # its kernels are still being compiled
            return _still(self.playback.task.name, size, colours())
        if self._painter.palette is not colours():
            self._painter = Painter(colours())
        if self._cuts != self.playback.cuts:
            self._cuts = self.playback.cuts
            self._painter.reset()
        seconds, self._seconds = min(self._seconds, 0.25), 0.0
        return self._painter.paint(frame.scene, size, pilot=self._pilot, crowd=frame.crowd, dt=seconds)

    def paintEvent(self, event: QPaintEvent) -> None:
        p = colours()
        ratio = self.devicePixelRatioF()
        if self.width() > 2 * self.height():  # the words go beside the picture
            room = QRectF(0, 0, round(0.58 * self.width()), self.height())
            caption = QRectF(room.right(), 0, self.width() - room.right(), self.height())
        else:
            room = QRectF(0, 0, self.width(), self.height() - px(_CAPTION))
            caption = QRectF(0, room.bottom(), self.width(), px(_CAPTION))
        picture = self._picture((round(room.width() * ratio), round(room.height() * ratio)))
        outline, outside = QPainterPath(), QPainterPath()
        outline.addRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), px(12), px(12))
        with QPainter(self) as painter:
            painter.drawImage(0, 0, as_image(picture, ratio))
            lit = self.hasFocus() or self.underMouse()
            painter.fillRect(caption, QColor(p.raised if lit else p.panel))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            outside.addRect(QRectF(self.rect()))
            outside.addPath(outline)
            painter.fillPath(outside, QColor(p.window))
            self._write(painter, caption.adjusted(px(18), 0, -px(14), 0), lit)
            if lit:
                painter.strokePath(outline, QPen(QColor(p.text if self.hasFocus() else p.accent), 2))

    def _write(self, painter: QPainter, box: QRectF, lit: bool) -> None:
        p = colours()
        font = painter.font()
        font.setPixelSize(px(13))
        painter.setFont(font)
        wrapped = Qt.TextFlag.TextWordWrap
        about_height = painter.boundingRect(box, wrapped, self._about).height()
        top = box.center().y() - (px(30) + about_height) / 2
        painter.setPen(QColor(p.muted))
        painter.drawText(QRectF(box.left(), top + px(30), box.width(), about_height), wrapped, self._about)
        font.setPixelSize(px(20))
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(QColor(p.accent if lit else p.text))
        title = painter.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, int(box.width()))
        painter.drawText(QRectF(box.left(), top, box.width(), px(30)), title)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.click()
        else:
            event.ignore()


@lru_cache(4)
def _still(task: str, size: tuple[int, int], palette: Palette) -> Pixels:
    return thumbnail(TASKS[task], size, palette)


class HomePage(Page):
    """The first screen."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self._learners = [
            load_policy(rival.path) for rival in ladder("lander")
        ]  # snapshots of a run, and then the best
        self._seconds = 0.0
        self._learning = _best_on("lander")
        self._learning.crowd.kind = "swarm"
        self._learning.crowd.learning = True
        maze = _best_on("maze")
        go_to = context.go_to.emit
        self.cards = [
            _Card(
                "Watch it learn",
                "From a cloud of crashes to clean landings in half a minute.",
                context.put_on_a_show.emit,
                self._learning,
            ),
            _Card(
                "Play",
                "Balance a pole or land on the moon, by hand.",
                self._play,
                _playback_of(ladder("cartpole")[2].path),
                "you",
            ),
            _Card(
                "See trained agents",
                "Watch them, race them, and try to knock them over.",
                lambda: go_to("watch"),
                _best_on("double-swing-up"),
            ),
            _Card(
                "Build a creature",
                "Draw your own machine, and watch it learn to move.",
                lambda: go_to("workshop"),
                _best_on("crawler"),
            ),
            _Card(
                "Take the course",
                "Short missions, from a first landing to honest experiments.",
                lambda: go_to("learn"),
                maze,
            ),
        ]
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(8)
        show, *others = self.cards
        grid.addWidget(show, 0, 0, len(others), 1)
        for place, card in enumerate(others):
            grid.addWidget(card, place, 1)
        self.lay_out("home", [Pane(STAGE, holder(grid), 1)])

    def _play(self) -> None:
        """Open Play on what the card shows, unless the present task is already a game of quick hands."""
        if self.context.task.coaching is None:
            self.context.task = TASKS["cartpole"]
        self.context.go_to.emit("play")

    def tick(self, seconds: float, frame: int) -> None:
        """Move the pictures on. The swarm is given a better policy every few seconds."""
        self._seconds += seconds
        stage = int(self._seconds / _SECONDS_FOR_EACH_RIVAL) % (len(self._learners) + 2)
        self._learning.pilot.policy = self._learners[min(stage, len(self._learners) - 1)]
        for card in self.cards:
            card.advance(seconds)

    def main_action(self) -> None:
        self.cards[0].click()

    def key_down(self, event: QKeyEvent) -> bool:
        if event.key() not in _MOVES:
            return False
        focused = next((place for place, card in enumerate(self.cards) if card.hasFocus()), None)
        self.cards[0 if focused is None else (focused + _MOVES[Qt.Key(event.key())]) % len(self.cards)].setFocus()
        return True
