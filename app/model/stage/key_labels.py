"""Which keys to write beside which motors."""

from collections.abc import Sequence

from upright.sim.core.controls import KeyPairs
from upright.sim.core.scene import Scene

from .hud import KeyLabel
from .keyboard import PAD_AXES, Keyboard


def key_labels(
    controls: KeyPairs, keys: Keyboard, scene: Scene, action: Sequence[float] | None
) -> tuple[KeyLabel, ...]:
    """A label for each motor of the set that the player is working. `action` is the one just taken."""
    first = controls.first_of(keys.pair)
    labels = []
    for place, point in enumerate(scene.action_points[first : first + len(controls.pairs)]):
        caps = PAD_AXES[place] if keys.uses_pad else controls.pairs[place]
        push = 0.0 if action is None else action[first + place] - controls.space.idle[first + place]
        side = -1 if controls.is_left_hand(place) else 1
        labels.append(KeyLabel(point, caps, side, (push > 0) - (push < 0)))
    return tuple(labels)
