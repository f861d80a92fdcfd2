"""A stage with a playback on it: the keys that fly it, and the row of controls under it."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import Choice, Line, Segments, Slider, button
from upright.app.gui.widgets.layout import Panel, column, holder, row
from upright.app.gui.widgets.panes import fill_button
from upright.app.gui.widgets.theme import set_glyph, sized
from upright.app.model.stage.frozen_frame import FrozenFrame
from upright.app.model.stage.hand_play import HandPlay
from upright.app.model.stage.playback import Playback
from upright.app.model.stage.recent import RECENT_SECONDS
from upright.app.model.stage.sandbox_model import SandboxModel
from upright.app.model.stage.value_overlay import LAYERS, has_layers
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task

from .planner_bar import PlannerBar
from .stage import Stage

Key = Qt.Key
FLIGHT_KEYS: dict[int, str] = {
    **dict.fromkeys((Key.Key_Left, Key.Key_A), "left"),
    **dict.fromkeys((Key.Key_Right, Key.Key_D), "right"),
    **dict.fromkeys((Key.Key_Up, Key.Key_W), "up"),
    **dict.fromkeys((Key.Key_Down, Key.Key_S), "down"),
    **{Key(Key.Key_0 + digit): str(digit) for digit in range(10)},
}
_Acts = dict[int, Callable[[], None]]
_LAYER_HINTS = {
    "": "The world alone",
    "values": "Each cell's value V, and arrows for the best moves. Blue is above zero, and orange below",
    "q": "The value Q of each move, as four wedges",
    "visits": "How often training has acted in each cell",
    "novelty": "How new each cell still seems to a curious agent, from 0 to about 1",
    "error": "Each cell's value, less the exact one",
}
REFRESH_FRAMES = 6  # between updates of the controls under the stage
SPEEDS = {"0.1": "0.1×", "0.25": "¼×", "0.5": "½×", "1": "1×", "2": "2×", "4": "4×", "8": "8×"}


def flight_key(key: int, task: Task) -> str:
    """What a key means to a player of a task, or an empty string. Qt's code for a letter is that of its capital."""
    return {ord(letter): letter for letter in task.controls.letters}.get(key) or FLIGHT_KEYS.get(key, "")


def film_button(context: AppContext) -> QPushButton:
    hint = f"Save the last {RECENT_SECONDS} seconds as a film (Ctrl+R)"
    return button("", context.film_stage.emit, "movie-open-outline", "quiet", hint)


class PlayerPanel(QWidget):
    """Shows a playback, a sandbox or frozen frames, and passes the user's keys and clicks to them."""

    pilot_changed = Signal(bool)  # true when the player has taken the controls

    def __init__(self, context: AppContext, playback: Playback) -> None:
        super().__init__()
        self.context = context
        self.playback = playback
        self.sandbox_model: SandboxModel | None = None  # shown in place of the playback
        self.on_pause_key: Callable[[], None] = self.toggle_pause
        self.on_step: Callable[[], None] = self.single_step
        self.frozen_frames: Sequence[FrozenFrame] = ()  # shown in place of either
        self.refresh_frames = REFRESH_FRAMES
        self.numbers_on = False  # show the overlay, whatever the user has chosen
        self.stage = Stage()
        self.second_stage = Stage()
        self.second_stage.hide()
        self.second_stage.overlay = True
        self.second_stage.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.stage.lost_keyboard.connect(lambda: self.playback.let_go())
        self.pause_button = button("", self.toggle_pause, "pause", "quiet", "Play or pause this episode")
        self._step = button("", lambda: self.on_step(), "skip-next", "quiet", "One step (.)")
        self._rewind = button("", self.rewind, "rewind", "quiet", "Back a moment (Backspace)")
        self._again = button("", self.new_start, "refresh", "quiet", "New start (N)")
        self.scrubber = Slider("Moment in the episode")
        self.scrubber.moved.connect(self._scrub)
        self._time = Line("note", Qt.AlignmentFlag.AlignHCenter)
        self._time.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        sized(self._time, width=62, height=30)  # with a fixed size, new text does not lay the page out again
        self._speed = Choice(SPEEDS, "The agent's speed", fitted=True)
        self._speed.set("1")
        self.take_over = button(
            "Take over", self.toggle_pilot, "gamepad-variant", "you", "Fly this very episode (Space)"
        )
        sized(self.take_over, width=116)
        self.numbers = button("", context.toggle_overlay, "numeric", "quiet", "Show the state and the reward (Ctrl+U)")
        self.numbers.setCheckable(True)
        self.film = film_button(context)
        self._stepping = holder(row(self.pause_button, self._step, self._rewind, spacing=2))
        controls = self._stepping, self._again, self.scrubber, self._time, self._speed
        self._gap = QWidget()  # in place of the scrubber, in the sandbox
        self._gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.beside_speed = row()  # a page may add controls of its own
        self.transport = Panel(
            row(
                *controls,
                self._gap,
                self.beside_speed,
                self.numbers,
                self.film,
                fill_button(self),
                self.take_over,
                margin=5,
                spacing=2,
                grow=self.scrubber,
            )
        )
        stages = row(self.stage, self.second_stage)
        self.layers = Segments(LAYERS, _LAYER_HINTS)
        self.layers.set("values")
        self.layers.set(context.recall("layer", "values"))
        self.layers.chosen.connect(lambda layer: context.remember("layer", layer))
        self._about_layer = Line("note")
        self.beside_layers = row()
        self._layer_bar = holder(
            row(self.layers, self._about_layer, self.beside_layers, grow=self._about_layer, spacing=8)
        )
        self._layer_bar.hide()
        self.planner_bar = PlannerBar()
        self.setLayout(column(self._layer_bar, self.planner_bar, stages, self.transport, grow=stages, spacing=8))
        self.set_playback(playback)

    def set_playback(self, playback: Playback) -> None:
        """Put another playback on the stage. What the player flew in the last one is kept."""
        self.playback.record()
        self.playback = playback
        self.planner_bar.changes.clear()
        playback.pilot.planner_changes = self.planner_bar.changes
        self.sandbox_model = None
        self.frozen_frames = ()
        playback.scorebook.on_replay = self.context.keep_replay
        self._show_controls()

    def _show_controls(self) -> None:
        """Show those controls that work on what is on the stage."""
        in_sandbox = self.sandbox_model is not None
        self.transport.setVisible(not self.frozen_frames)
        self._gap.setVisible(in_sandbox)
        for widget in (self._stepping, self.scrubber, self._time):
            widget.setVisible(not in_sandbox)
        for control in (self._step, self._speed, self.take_over):
            control.setVisible(not (in_sandbox or isinstance(self.playback, HandPlay)))

    def toggle_pilot(self) -> None:
        if self.sandbox_model is None:
            self.frozen_frames = ()
            self.stage.setFocus()
            before = self.playback.pilot.you
            self.playback.toggle_pilot()
            if self.playback.pilot.you != before:
                self.pilot_changed.emit(self.playback.pilot.you)

    def toggle_pause(self) -> None:
        playback = self.playback
        if playback.pilot.you:
            self.stage.setFocus()
            playback.hold(not playback.clock.stopped)
        elif playback.timeline is not None and playback.timeline.over and playback.pilot.policy is None:
            playback.scrub(0)
            playback.clock.paused = False
        else:
            playback.clock.paused = not playback.clock.paused

    def single_step(self) -> None:
        self.playback.single_step()

    def rewind(self) -> None:
        self.playback.rewind()

    def new_start(self) -> None:
        self.frozen_frames = ()
        if self.sandbox_model is not None:
            self.sandbox_model.restart()
        elif self.playback.pilot.you or self.playback.pilot.policy is not None:
            self.playback.new_start()
            if self.playback.pilot.you:
                self.stage.setFocus()

    def _scrub(self, place: int) -> None:
        if (timeline := self.playback.timeline) is not None:
            self.playback.scrub(round(place / self.scrubber.maximum() * timeline.span))

    def key_down(self, event: QKeyEvent) -> bool:
        """Handle a key, and return whether it was one of this panel's."""
        key = event.key()
        meaning = flight_key(key, self.playback.task)
        if meaning and self.playback.pilot.you and self.stage.hasFocus():
            if not event.isAutoRepeat():
                self.context.keys.press(key, meaning)
            return True
        once: _Acts = {Key.Key_Space: self.toggle_pilot, Key.Key_P: self.on_pause_key, Key.Key_N: self.new_start}
        repeating: _Acts = {Key.Key_Backspace: self.rewind, Key.Key_Period: self.on_step}
        if key in repeating or (key in once and not event.isAutoRepeat()):
            (once | repeating)[key]()
        return key in once or key in repeating

    def _obey_gamepad(self) -> None:
        acts = {"take over": self.toggle_pilot, "pause": self.on_pause_key}
        acts |= {"new start": self.new_start, "rewind": self.rewind}
        for command in self.context.read_gamepad() if self.isEnabled() else ():
            acts[command]()

    def tick(self, seconds: float, frame: int) -> None:
        playback = self.playback
        playback.clock.speed = float(self._speed.value)
        if not isinstance(playback, HandPlay):
            playback.clock.level = playback.task.level(self.context.level)
        if self.sandbox_model is not None:
            self.sandbox_model.planner_changes = self.planner_bar.changes
        playback.value_overlay.layer = self.layers.value
        self.stage.overlay = (
            self.context.overlay or self.numbers_on or bool(self.frozen_frames and not self.frozen_frames[0].notes)
        )
        try:
            self.stage.present(self.frozen_frames[0] if self.frozen_frames else self.sandbox_model or playback, seconds)
        except UserError as error:  # an outside environment's mistake, which every frame would meet again
            playback.fail(str(error))
            raise
        self.second_stage.setVisible(len(self.frozen_frames) > 1)
        if len(self.frozen_frames) > 1:
            self.second_stage.present(self.frozen_frames[1])
        heard = self.sandbox_model or playback
        self.context.sounds.loop(*(() if self.frozen_frames else heard.steady_sounds))
        while heard.sounds:
            self.context.sounds.play(heard.sounds.popleft())
        self._obey_gamepad()
        if frame % self.refresh_frames == 1:
            self._refresh()

    def _about_the_grid(self) -> str:
        """What is odd about the grid itself, such as a goal that is walled off, and whose numbers are on it."""
        playback = self.playback
        task = playback.task
        policy = playback.pilot.policy
        about = playback.value_overlay.about(policy, task)
        if playback.timeline is None or task.model is None or not self._layer_bar.isVisible():
            return about
        caveat = task.model.caveat(task.gamma, task.max_steps)
        return ". ".join(dict.fromkeys(filter(None, [caveat, about])))

    def _refresh(self) -> None:
        playback = self.playback
        timeline = self.playback.timeline
        self._show_controls()
        policy = playback.pilot.policy
        is_in_charge = playback.pilot.mirrored is None and not self.frozen_frames  # or else a run's settings are
        self.planner_bar.show_policy(policy if is_in_charge else None)
        value_overlay = playback.value_overlay
        self._layer_bar.setVisible(
            has_layers(playback.task) and bool(policy or value_overlay.exact or self.beside_layers.count())
        )
        is_curious = policy is not None and policy.novelty is not None
        self.layers.buttons["novelty"].setVisible(is_curious or self.layers.value == "novelty")
        self._about_layer.setText(self._about_the_grid())
        self.numbers.setChecked(self.context.overlay or self.numbers_on)
        set_glyph(self.pause_button, "play" if playback.clock.stopped else "pause")
        self.take_over.setText("Hand back" if playback.pilot.you else "Take over")
        self.take_over.setEnabled(timeline is not None and not (playback.pilot.you and playback.pilot.policy is None))
        self._step.setEnabled(not playback.pilot.you)
        if timeline is not None:
            self._time.setText(f"step {timeline.now}")
            if not self.scrubber.isSliderDown():
                self.scrubber.setValue(round(timeline.cursor / timeline.span * self.scrubber.maximum()))

    def rest(self) -> None:
        """Release the keys, the sound and any renderer's process, because the page has gone out of view."""
        self.playback.let_go()
        self.context.sounds.loop(None)
        self.stage.release()
