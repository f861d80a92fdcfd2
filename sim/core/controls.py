"""How a player's keys become a task's actions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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

    def key_for(self, action: int) -> str:
        """The key that takes an action, as its cap reads; empty for none."""
        return next((_ARROWS.get(key, key) for key, bound in self.keys.items() if bound == action), "")
