"""The player's keys, mouse and gamepad, and the action that they mean."""

import math
from itertools import zip_longest
from typing import NamedTuple

from upright.sim.core.arrays import Array
from upright.sim.core.controls import SET_SIZE, Controls, KeyPairs, Stick, direction_of
from upright.sim.core.scene import Point
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task

from .cart_drag import CartDrag

COMMANDS = frozenset({"take over", "pause", "new start", "rewind"})  # what a gamepad's buttons ask for
PAD_AXES = ("L ↔",), ("L ↕",), ("R ↔",), ("R ↕",), ("RT", "LT"), ("RB", "LB")  # as they are labelled on a stage
_MOUSE_DEAD_ZONE = 0.06
_PAD_DEAD_ZONE = 0.18  # a worn stick rests this far from its middle
_FLICK = 0.6  # how far a gamepad's stick goes to make one move in a turn-based task
_PAD_CODES = {"left": -1, "right": -2, "up": -3, "down": -4}  # the direction pad's, which no key has


class PadState(NamedTuple):
    """A gamepad at one moment."""

    stick: Point = (0.0, 0.0)  # each axis from -1 to 1, with y up
    trigger: float = 0.0
    buttons: frozenset[str] = frozenset()  # the directions and the commands that are held
    right_stick: Point = (0.0, 0.0)
    left_trigger: float = 0.0

    @property
    def axes(self) -> list[float]:
        """Its six ways of pushing, which `PAD_AXES` names. Each is from -1 to 1, and 0 within its dead zone."""
        sticks = [_past_dead_zone(position, _PAD_DEAD_ZONE) for position in (*self.stick, *self.right_stick)]
        triggers = _past_dead_zone(self.trigger - self.left_trigger, _MOUSE_DEAD_ZONE)
        bumpers = ("right bumper" in self.buttons) - ("left bumper" in self.buttons)
        return [*sticks, triggers, bumpers]


def _past_dead_zone(position: float, dead_zone: float) -> float:
    """An axis's position, rescaled so that it rises from 0 at the dead zone's edge to 1 at the end."""
    return math.copysign(min(max(abs(position) - dead_zone, 0) / (1 - dead_zone), 1), position)


class Keyboard:
    """The player's input. A tap that is released between two steps still counts for one step."""

    def __init__(self) -> None:
        self._held: dict[int, str] = {}  # key code to "left", "right", "up", "down" or a character, as they went down
        self._tapped: list[str] = []
        self._moves: list[str] = []  # the taps and the stick's flicks that a turn-based task has yet to take
        self._mouse: Point | None = None
        self._pad = PadState()
        self._tilt: Point | None = None  # the gamepad's stick and trigger, unless they are at rest
        self._pulse_charge = [0.0, 0.0]  # for each axis
        self._ramped: Point = (0.0, 0.0)  # where the keys have taken the stick
        self._pushed = [0.0] * SET_SIZE  # how far pairs of letters have pushed their dimensions
        self._choices = 1  # how many values `pair` had in the last step
        self.drag: CartDrag | None = None
        self.pair = 0  # which pair or set of action dimensions is worked, if there are several
        self.uses_pad = False  # the gamepad was touched more lately than the keyboard

    # What the devices report.

    def press(self, code: int, meaning: str) -> None:
        if code not in self._held:  # key repeat changes nothing
            self._held[code] = meaning
            self.uses_pad = code in _PAD_CODES.values()
            self.tap(meaning)

    def tap(self, meaning: str | None) -> None:
        if meaning:
            self._tapped.append(meaning)
            self._moves.append(meaning)

    def release(self, code: int) -> None:
        self._held.pop(code, None)

    def point(self, at: Point | None) -> None:
        """Hold the stick with the mouse, on axes from -1 to 1, or with None let it go."""
        if at is None:
            self._mouse = None
            return
        if self._mouse is None:
            self._tapped.append("mouse")
        self._mouse = _past_dead_zone(at[0], _MOUSE_DEAD_ZONE), _past_dead_zone(at[1], _MOUSE_DEAD_ZONE)

    def drag_to(self, pointer: float | None) -> None:
        """Drag the cart, with the mouse at this share of the stage's width, or with None let it go."""
        if pointer is None:
            self.drag = None
        elif self.drag is None:
            self.drag = CartDrag(pointer)
            self._tapped.append("mouse")
        else:
            self.drag.pointer = pointer

    def take_pad(self, pad: PadState) -> list[str]:
        """Take a gamepad's state, and return the commands whose buttons have just gone down."""
        before = self._pad
        self._pad = pad
        pressed = pad.buttons - before.buttons
        for direction, code in _PAD_CODES.items():
            if direction in pressed:
                self.press(code, direction)
            elif direction not in pad.buttons:
                self.release(code)

        if "next set" in pressed:
            self.pair = (min(self.pair, self._choices - 1) + 1) % self._choices
        if any(pad.axes) and not any(before.axes):
            self.uses_pad = True
            self._tapped.append("stick")
        x, y = pad.axes[:2]
        y = _past_dead_zone(pad.trigger, _MOUSE_DEAD_ZONE) or y
        self._tilt = (x, y) if x or y else None
        if (flick := direction_of(pad.stick, _FLICK)) and flick != direction_of(before.stick, _FLICK):
            self._tapped.append("stick")
            self._moves.append(flick)
        return sorted(pressed & COMMANDS)

    def release_all(self) -> None:
        self._held.clear()
        self._mouse = None
        self.drag = None
        self.forget_taps()

    def forget_taps(self) -> None:
        self._tapped.clear()
        self._moves.clear()
        self._ramped = 0.0, 0.0
        self._pushed = [0.0] * SET_SIZE
        if self.drag is not None:
            self.drag = CartDrag(self.drag.pointer)

    # What they mean.

    @property
    def stick(self) -> Point:
        return self._mouse or self._tilt or self._ramped

    @property
    def touched(self) -> bool:
        """Whether a key has gone down since the last step."""
        return bool(self._tapped)

    @property
    def directions(self) -> list[str]:
        """The keys that are held or have just been tapped, and the direction in which a gamepad's stick is held."""
        return [*filter(None, [direction_of(self._pad.stick, _FLICK)]), *self._held.values(), *self._tapped]

    def action(self, task: Task, step: int, obs: Array | None = None) -> Action | None:
        """The action that the input means now. It is None while a turn-based task waits for a key.

        Dragging a cart needs the observation `obs`.
        """
        controls = task.controls
        active = [*self._held.values(), *self._tapped]
        self._tapped = []
        if isinstance(controls, Controls) and controls.by_turns:
            return controls.action([self._moves.pop(0)], step) if self._moves else None
        self._moves = []
        if isinstance(controls, Stick):
            self._ramped = controls.moved_by_keys(self._ramped, active)
            self.pair = next((int(key) - 1 for key in reversed(active) if key.isdecimal() and key != "0"), self.pair)
            self._choices = controls.choices
            if isinstance(controls, KeyPairs):
                return self._action_of_pairs(controls, active)
            return controls.action(*self.stick, self.pair)
        if self.drag is not None and controls.carriage is not None and obs is not None:
            active.insert(0, self.drag.key(controls.carriage(task.params, obs), task.step_seconds))
        chosen = controls.action([*self._pulses(), *active], step)
        return task.action_space.idle if chosen is None else chosen

    def _action_of_pairs(self, controls: KeyPairs, active: list[str]) -> Action:
        """Each dimension follows its letters, or else the gamepad. The arrows also work the first two."""
        pushed = controls.pushed_by_keys(self._pushed, active)
        self._pushed[: len(pushed)] = pushed
        sources = zip_longest(pushed, self._pad.axes, self._ramped, fillvalue=0.0)
        return controls.action_of([letters or pad or arrows for letters, pad, arrows in sources], self.pair)

    def _pulses(self) -> list[str]:
        """The keys that a gamepad's stick presses in this step. Half way over, it presses one at every other step."""
        keys = []
        for axis, (negative, positive) in enumerate((("left", "right"), ("down", "up"))):
            position = self._tilt[axis] if self._tilt else 0.0
            self._pulse_charge[axis] = self._pulse_charge[axis] + position if position else 0.0
            if abs(self._pulse_charge[axis]) >= 0.5 and self._pulse_charge[axis] * position > 0:
                keys.append(positive if position > 0 else negative)
                self._pulse_charge[axis] -= math.copysign(1, position)
        return keys
