"""How a player's keys and mouse become a task's actions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .spaces import Continuous

Hints = tuple[tuple[str, str], ...]  # a key, and what it does
_ARROWS = {"up": "↑", "down": "↓", "left": "←", "right": "→"}
_RIVALS = (("up", "down"), ("left", "right"), tuple("123456789"))


@dataclass(frozen=True)
class Controls:
    """A key is "up", "down", "left", "right" or a digit."""

    keys: Mapping[str, int]  # the action of each
    hints: Hints

    def action(self, held: Sequence[str], step: int) -> int | None:
        """`held` is in the order pressed. Of two opposite keys the later wins, and any others take turns."""
        latest = ([key for key in held if key in rivals and key in self.keys][-1:] for rivals in _RIVALS)
        wanted = [self.keys[key] for keys in latest for key in keys]
        return wanted[step % len(wanted)] if wanted else None

    def key_for(self, action: Any) -> str:
        """The key that takes an action, as its cap reads; empty for none."""
        return next((_ARROWS.get(key, key) for key, bound in self.keys.items() if bound == action), "")


class Axis(NamedTuple):
    """One direction of a stick, and the lever that it works."""

    lever: int
    sign: int = 1
    start: float = 0.0  # the share of the lever's range at which it begins to act
    one_way: bool = False  # it acts only upwards of `start`


@dataclass(frozen=True)
class Stick:
    """For continuous actions. The mouse places it, and held keys move it; each direction runs from -1 to 1."""

    space: Continuous
    across: Axis
    up: Axis | None
    hints: Hints
    ramp: int  # the steps in which a held key takes it to its end

    def action(self, x: float, y: float, pair: int = 0) -> tuple[float, ...]:
        """With more than two levers, it works one `pair` of them."""
        values = list(self.space.idle)
        for axis, position in ((self.across, x), (self.up, y)):
            if axis is not None and (position > 0 or (position < 0 and not axis.one_way)):
                index = axis.lever + 2 * min(pair, (self.space.size - 1) // 2)
                if index < self.space.size:
                    share = math.copysign(axis.start + (1 - axis.start) * abs(position), position)
                    values[index] = self.space.levers[index].at(axis.sign * share)
        return tuple(values)

    def key_for(self, action: Any) -> str:
        """The keys that lead towards an action, as their caps read."""
        caps = []
        for axis, arrows in ((self.up, "↓↑"), (self.across, "←→")):
            if axis is not None:
                lever = self.space.levers[axis.lever]
                offset, half = axis.sign * (action[axis.lever] - lever.at(0)), lever.at(1) - lever.at(0)
                if offset > half * axis.start if axis.one_way else abs(offset) > half * max(axis.start, 0.05):
                    caps.append(arrows[bool(offset > 0)])
        return " ".join(caps)
