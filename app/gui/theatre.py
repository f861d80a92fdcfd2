"""A stage with a cockpit on it: the keys that fly it, and the row of controls under it."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ..model.cockpit import Cockpit
from ..model.play import Game
from ..model.playground import Playground
from .desk import Desk
from .stage import Stage
from .theme import set_glyph
from .widgets import Choice, Line, Panel, Slider, button, column, row

Key = Qt.Key
FLIGHT_KEYS: dict[int, str] = {
    **dict.fromkeys((Key.Key_Left, Key.Key_A), "left"),
    **dict.fromkeys((Key.Key_Right, Key.Key_D), "right"),
    **dict.fromkeys((Key.Key_Up, Key.Key_W), "up"),
    **dict.fromkeys((Key.Key_Down, Key.Key_S), "down"),
    **{Key(Key.Key_0 + digit): str(digit) for digit in range(1, 10)},
}
_Acts = dict[int, Callable[[], None]]
_SPEEDS = {"0.1": "0.1×", "0.25": "¼×", "0.5": "½×", "1": "1×", "2": "2×", "4": "4×", "8": "8×"}


class Theatre(QWidget):
    pilot_changed = Signal(bool)  # true when the player has taken the controls

    def __init__(self, desk: Desk, cockpit: Cockpit) -> None:
        super().__init__()
        self.desk, self.cockpit = desk, cockpit
        self.playground: Playground | None = None  # while there is one, it has the stage
        self.on_pause_key: Callable[[], None] = self.toggle_pause
        self.stage = Stage()
        self.stage.lost_keyboard.connect(lambda: self.cockpit.let_go())
        self._play = button("", self.toggle_pause, "pause", "quiet", "Play or pause this episode")
        self._step = button("", self.single_step, "skip-next", "quiet", "One step (.)")
        self._rewind = button("", self.rewind, "rewind", "quiet", "Back a moment (Backspace)")
        self._again = button("", self.new_start, "refresh", "quiet", "New start (N)")
        self.timeline = Slider("Moment in the episode")
        self.timeline.moved.connect(self._scrub)
        self._time = Line("note")
        self._time.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        self._time.setFixedWidth(62)
        self._speed = Choice(_SPEEDS, "The agent's speed", fitted=True)
        self._speed.set("1")
        self.take_over = button(
            "Take over", self.toggle_pilot, "gamepad-variant", "you", "Fly this very episode (Space)"
        )
        self.take_over.setFixedWidth(122)
        if isinstance(cockpit, Game):
            for widget in (self._step, self._speed, self.take_over):
                widget.hide()
        controls = self._play, self._step, self._rewind, self._again, self.timeline, self._time, self._speed
        self.transport = Panel(row(*controls, self.take_over, margin=5, spacing=4, grow=self.timeline))
        self.setLayout(column(self.stage, self.transport, grow=self.stage, spacing=8))
        self.seat(cockpit)

    def seat(self, cockpit: Cockpit) -> None:
        """Put another cockpit on the stage. What the player flew in the last one is kept."""
        self.cockpit.book()
        self.cockpit, self.playground = cockpit, None
        cockpit.on_replay = self.desk.keep_replay

    def toggle_pilot(self) -> None:
        if self.playground is None:
            self.stage.setFocus()
            before = self.cockpit.you
            self.cockpit.toggle_pilot()
            if self.cockpit.you != before:
                self.pilot_changed.emit(self.cockpit.you)

    def toggle_pause(self) -> None:
        cockpit = self.cockpit
        if cockpit.you:
            self.stage.setFocus()
            cockpit.hold(not (cockpit.waiting or cockpit.paused))
        elif cockpit.flight is not None and cockpit.flight.over and cockpit.policy is None:
            cockpit.scrub(0)
            cockpit.paused = False
        else:
            cockpit.paused = not cockpit.paused

    def single_step(self) -> None:
        self.cockpit.single_step()

    def rewind(self) -> None:
        self.cockpit.rewind()

    def new_start(self) -> None:
        if self.playground is not None:
            self.playground.restart()
        elif self.cockpit.you or self.cockpit.policy is not None:
            self.cockpit.new_start()
            if self.cockpit.you:
                self.stage.setFocus()

    def _scrub(self, place: int) -> None:
        if (flight := self.cockpit.flight) is not None:
            self.cockpit.scrub(round(place / self.timeline.maximum() * flight.span))

    def key_down(self, event: QKeyEvent) -> bool:
        """Whether the key was the theatre's."""
        key = event.key()
        if key in FLIGHT_KEYS and self.cockpit.you and self.stage.hasFocus():
            if not event.isAutoRepeat():
                self.desk.keys.press(key, FLIGHT_KEYS[key])
            return True
        once: _Acts = {Key.Key_Space: self.toggle_pilot, Key.Key_P: self.on_pause_key, Key.Key_N: self.new_start}
        repeating: _Acts = {Key.Key_Backspace: self.rewind, Key.Key_Period: self.single_step}
        if key in repeating or (key in once and not event.isAutoRepeat()):
            (once | repeating)[key]()
        return key in once or key in repeating

    def tick(self, seconds: float, frame: int) -> None:
        cockpit = self.cockpit
        cockpit.speed = float(self._speed.value)
        if not isinstance(cockpit, Game):
            cockpit.level = self.desk.level
        self.stage.present(self.playground or cockpit, seconds)
        self.desk.sounds.engine(0 if self.playground else cockpit.engine)
        while cockpit.sounds:
            self.desk.sounds.play(cockpit.sounds.popleft())
        if frame % 6 == 1:
            self._refresh()

    def _refresh(self) -> None:
        cockpit, flight = self.cockpit, self.cockpit.flight
        self.transport.setVisible(self.playground is None)
        set_glyph(self._play, "play" if cockpit.paused or cockpit.waiting else "pause")
        self.take_over.setText("Hand back" if cockpit.you else "Take over")
        self.take_over.setEnabled(flight is not None and not (cockpit.you and cockpit.policy is None))
        self._step.setEnabled(not cockpit.you)
        if flight is not None:
            self._time.setText(f"step {flight.now}")
            if not self.timeline.isSliderDown():
                self.timeline.setValue(round(flight.cursor / flight.span * self.timeline.maximum()))

    def rest(self) -> None:
        """The page is out of sight."""
        self.cockpit.let_go()
        self.desk.sounds.engine(0)
        self.stage.release()
