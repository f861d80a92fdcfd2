"""What an action does to the engines: the main one's power, and the side ones', which is negative for a left turn."""

from typing import Any

Engines = tuple[float, float]
OFF: Engines = (0.0, 0.0)
_SWITCHED = (OFF, (0.0, -1.0), (1.0, 0.0), (0.0, 1.0))  # by discrete action
MAIN_FUEL, SIDE_FUEL = 0.30, 0.03  # the cost of a step at full power


def engines_of(action: Any) -> Engines:
    """A throttled engine cannot run below half power. The main one lights above 0, and a side one beyond ±0.5."""
    if type(action) is int:
        return _SWITCHED[action]
    if action is None:
        return OFF
    main, side = action
    return (main + 1) / 2 if main > 0 else 0.0, side if abs(side) > 0.5 else 0.0
