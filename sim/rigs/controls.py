"""Which keys work a rig's motors and thrusters."""

from upright.sim.core.controls import Axis, KeyPairs, Stick

from .design import Design
from .observation import action_space

_RAMP = 4  # steps
_LONGEST_NAME = 18  # in a hint


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def _pushes_left(design: Design, place: int) -> bool:
    """Whether a positive action makes a part's motor move things to the left, as a player sees it."""
    part = design.parts[place]
    if part.joint == "slide":
        return False
    if part.thrust:  # a swivelling engine steers the rig the other way if it is above the centre of mass
        return part.start[1] > design.centre_of_mass[1]
    return not part.end or part.centre[1] > part.start[1]


def _motor_words(design: Design, place: int) -> str:
    part = design.parts[place]
    if part.thrust:
        return "steer"
    if part.joint == "slide":
        return "push"
    return "swing" if part.end else "drive"


def _stick(design: Design, motors: list[int], thrusters: list[int]) -> Stick:
    """Left and right work all these motors together, and up works the thruster. They are numbers of actions."""
    places = [place for place, _ in design.actuators]
    place = places[motors[0]]
    across = Axis(motors[0], flipped=_pushes_left(design, place), partners=tuple(motors[1:]))
    hints = [("Drag", "go gently or hard"), ("← →", _motor_words(design, place))]
    up = None
    if thrusters:
        up = Axis(thrusters[0], one_way=design.parts[places[thrusters[0]]].one_way)
        hints.append(("↑" if up.one_way else "↑ ↓", "thrust"))
    return Stick(action_space(design), across, up, tuple(hints), _RAMP)


def controls_of(design: Design) -> Stick:
    """The arrow keys where they are enough, as for a car or a rocket. Any other rig has two letters for each action."""
    actuators = design.actuators
    motors = [action for action, (_, kind) in enumerate(actuators) if kind == "motor"]
    thrusters = [action for action, (_, kind) in enumerate(actuators) if kind == "thrust"]
    driven = [design.parts[actuators[action][0]] for action in motors]
    are_wheels = all(part.joint == "hinge" and not part.end for part in driven)
    if motors and (len(motors) == 1 or are_wheels) and len(thrusters) <= 1:
        return _stick(design, motors, thrusters)
    names = [
        _short(design.parts[place].name) + (" thrust" if kind == "thrust" else "") for place, kind in design.actuators
    ]
    return KeyPairs.of(action_space(design), names, _RAMP)
