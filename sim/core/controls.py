"""How a player's keys and mouse become a task's actions."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from .arrays import Array
from .scene import Point
from .spaces import ActionSpace, Continuous

Hints = tuple[tuple[str, str], ...]  # a key, and what it does
ARROWS = {"up": "↑", "down": "↓", "left": "←", "right": "→"}
_EXCLUSIVE_KEYS = (("up", "down"), ("left", "right"), tuple("1234567890"))
SET_SIZE = 6  # the dimensions that `KeyPairs` works at once
_LEFT_HAND = ("Q", "A"), ("W", "S"), ("E", "D")  # the upper key of a pair raises its dimension, and the other lowers it
_RIGHT_HAND = ("U", "J"), ("I", "K"), ("O", "L")


def direction_of(stick: Point, beyond: float) -> str:
    """The main direction of a stick that is further than `beyond` from its middle, or else an empty string."""
    x, y = stick
    if max(abs(x), abs(y)) <= beyond:
        return ""
    if abs(x) > abs(y):
        return "right" if x > 0 else "left"
    return "up" if y > 0 else "down"


class _Hinted:
    hints: Hints

    @property
    def letters(self) -> str:
        """The letter keys that have a meaning of their own. Otherwise W, A, S and D stand for the arrows."""
        return ""

    @property
    def in_words(self) -> str:
        """The hints on one line, which can break only between two of them."""
        hints = (f"{keys}: {words}" if keys.isalpha() else f"{keys} {words}".strip() for keys, words in self.hints)
        return "    ".join(one.replace(" ", "\N{NO-BREAK SPACE}") for one in hints)


class Carriage(NamedTuple):
    """A body that the left and right keys accelerate along x, so that it can be made to follow the mouse."""

    position: float
    speed: float
    acceleration: float  # while a key is held
    span: float  # the distance that a drag across the whole stage stands for


@dataclass(frozen=True)
class Controls(_Hinted):
    """The keys for discrete actions. A key is "up", "down", "left", "right" or a digit."""

    keys: Mapping[str, int]  # the action of each
    hints: Hints
    by_turns: bool = False  # nothing happens until a key is pressed, and each press is one step
    carriage: Callable[[Any, Array], Carriage] | None = None  # given the params and an observation

    def action(self, held: Sequence[str], step: int) -> int | None:
        """The action for the keys that are held, given in the order pressed.

        Of two opposite keys the later wins. Any other keys take turns, step by step.
        """
        wanted = []
        for group in _EXCLUSIVE_KEYS:
            pressed = [key for key in held if key in group and key in self.keys]
            if pressed:
                wanted.append(self.keys[pressed[-1]])
        return wanted[step % len(wanted)] if wanted else None

    @property
    def directions(self) -> list[str]:
        """The arrow keys that do something."""
        return [key for key in ARROWS if key in self.keys]

    def direction_of(self, action: Any, stick: Point) -> str:
        """The arrow key that a player's action stands for, or an empty string."""
        return next((key for key in self.directions if self.keys[key] == action), "")

    def meaning(self, key: str, space: ActionSpace) -> str:
        """The name of a key's action."""
        return space.name(self.keys[key])

    def key_for(self, action: Any) -> str:
        """The key that takes an action, as its cap reads; empty for none."""
        return next((ARROWS.get(key, key) for key, bound in self.keys.items() if bound == action), "")


class Axis(NamedTuple):
    """One direction of a stick, and the action dimension that it controls."""

    dimension: int
    start: float = 0.0  # how far towards its end the dimension has to go before it acts
    one_way: bool = False  # it acts only above the middle of its range
    flipped: bool = False  # right, or up, lowers the dimension
    partners: tuple[int, ...] = ()  # other dimensions that it moves in the same way


@dataclass(frozen=True)
class Stick(_Hinted):
    """A joystick for continuous actions. The mouse places it, and held keys move it. Each axis runs from -1 to 1."""

    space: Continuous
    across: Axis
    up: Axis | None
    hints: Hints
    ramp: int  # the steps in which a held key takes it to its end

    def action(self, x: float, y: float, pair: int = 0) -> tuple[float, ...]:
        """The action with the stick at (x, y). With more than two dimensions, it controls one `pair` of them."""
        values = list(self.space.idle)
        for axis, position in ((self.across, x), (self.up, y)):
            if axis is None:
                continue
            for dimension in (axis.dimension, *axis.partners):
                self._push(values, axis, self.first_of(pair) + dimension, position)
        return tuple(values)

    def _push(self, values: list[float], axis: Axis, index: int, position: float) -> None:
        """Set one of an action's values from an axis's position, unless the axis is at rest."""
        is_pushed = position > 0 or (position < 0 and not axis.one_way)
        if is_pushed and index < len(values):
            rest, end = self._travel(axis, index, position > 0)
            values[index] = rest + (end - rest) * (axis.start + (1 - axis.start) * abs(position))

    def _ramped(self, position: float, signs: Mapping[str, int], held: Sequence[str]) -> float:
        """An axis's position after one step, given the direction in which each of its keys moves it."""
        sign = next((signs[key] for key in reversed(held) if key in signs), 0)
        return sign * min(max(sign * position, 0) + 1 / self.ramp, 1.0)

    def moved_by_keys(self, position: Point, held: Sequence[str]) -> Point:
        """The stick after one step. It goes further at each step that a key is held, and springs back on release."""
        x, y = position
        return self._ramped(x, {"left": -1, "right": 1}, held), self._ramped(y, {"down": -1, "up": 1}, held)

    @property
    def directions(self) -> list[str]:
        """The arrow keys that do something."""
        vertical = [] if self.up is None else ["up", "down"][: 1 if self.up.one_way else 2]
        return [*vertical, "left", "right"]

    def direction_of(self, action: Any, stick: Point) -> str:
        """The arrow key that the stick's position stands for, or an empty string."""
        return direction_of(stick, 0.0)

    def meaning(self, key: str, space: ActionSpace) -> str:
        """What a key does: its direction, or for the vertical axis the name of its dimension."""
        return space.names[self.up.dimension] if self.up is not None and key in ("up", "down") else key

    def first_of(self, pair: int) -> int:
        """The first action dimension of a pair."""
        return 2 * min(pair, self.choices - 1)

    @property
    def choices(self) -> int:
        """How many pairs of dimensions the digits choose among. It is 1 if the stick reaches every dimension."""
        reached = 2 + len(self.across.partners)
        return 1 if self.space.size <= reached else (self.space.size + 1) // 2

    def _travel(self, axis: Axis, index: int, upwards: bool) -> tuple[float, float]:
        """The value at which a dimension rests, and its value at one of its ends."""
        dimension = self.space.dimensions[index]
        rest = dimension.at(0) if axis.one_way else self.space.idle[index]
        end = dimension.high if upwards != axis.flipped else dimension.low
        return rest, end

    def key_for(self, action: Any) -> str:
        """The keys that lead towards an action, as their caps read."""
        caps: list[str] = []
        for axis, arrows in ((self.up, "↓↑"), (self.across, "←→")):
            if axis is None:
                continue
            least = 0 if axis.one_way else max(axis.start, 0.05)  # the share of its travel that counts as a press
            for upwards in [True] if axis.one_way else [False, True]:
                rest, end = self._travel(axis, axis.dimension, upwards)
                if (action[axis.dimension] - rest) * (end - rest) > least * (end - rest) ** 2:
                    caps.append(arrows[upwards])
        return " ".join(caps)


def _pairs_for(count: int) -> tuple[tuple[str, str], ...]:
    """The pairs of letters for up to `SET_SIZE` dimensions, shared between the two hands."""
    left = (count + 1) // 2
    return _LEFT_HAND[:left] + _RIGHT_HAND[len(_RIGHT_HAND) - (count - left) :]


@dataclass(frozen=True)
class KeyPairs(Stick):
    """Two letter keys for each dimension of an action, as in the game QWOP.

    The keys work one set of `SET_SIZE` dimensions at a time, and the digits choose the set. The stick works the first
    two dimensions of that set.
    """

    @classmethod
    def of(cls, space: Continuous, names: Sequence[str], ramp: int) -> Self:
        """`names` has a short name for each dimension, for the hints."""
        pairs = _pairs_for(min(space.size, SET_SIZE))
        if space.size <= 3:
            hints = [(" ".join(pair), name) for pair, name in zip(pairs, names, strict=True)]
        else:
            upper, lower = (" ".join(row) for row in zip(*pairs, strict=True))
            hints = [(upper, "one way"), (lower, "the other way")]
        if space.size > SET_SIZE:
            hints.append((f"1 to {math.ceil(space.size / SET_SIZE)}", "choose the motors"))
        return cls(space, Axis(0), Axis(1) if space.size > 1 else None, tuple(hints), ramp)

    @property
    def pairs(self) -> tuple[tuple[str, str], ...]:
        """The two letters for each dimension of a set."""
        return _pairs_for(min(self.space.size, SET_SIZE))

    @property
    def letters(self) -> str:
        return "".join(upper + lower for upper, lower in self.pairs)

    @property
    def choices(self) -> int:
        """How many sets there are."""
        return math.ceil(self.space.size / SET_SIZE)

    def first_of(self, pair: int) -> int:
        """The first action dimension of a set."""
        return SET_SIZE * min(pair, self.choices - 1)

    def is_left_hand(self, place: int) -> bool:
        """Whether the left hand has the keys for this place in a set."""
        return self.pairs[place] in _LEFT_HAND

    def pushed_by_keys(self, positions: Sequence[float], held: Sequence[str]) -> list[float]:
        """How far each dimension of the set is pushed after one step, from -1 to 1. They move as the stick does."""
        pairs = zip(positions, self.pairs, strict=False)
        return [self._ramped(position, {upper: 1, lower: -1}, held) for position, (upper, lower) in pairs]

    def action_of(self, positions: Sequence[float], chosen: int) -> tuple[float, ...]:
        """The action with each dimension of the `chosen` set pushed so far."""
        values = list(self.space.idle)
        for place, position in enumerate(positions[: len(self.pairs)]):
            self._push(values, Axis(place), self.first_of(chosen) + place, position)
        return tuple(values)

    def key_for(self, action: Any) -> str:
        """The keys that lead towards the larger numbers of an action's first set."""
        caps = []
        for (upper, lower), value, dimension in zip(self.pairs, action, self.space.dimensions, strict=False):
            if not dimension.at(-0.5) < value < dimension.at(0.5):
                caps.append(upper if value > dimension.at(0) else lower)
        return " ".join(caps)
