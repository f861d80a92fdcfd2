"""A part's numbers, as a form shows them and takes them."""

from typing import NamedTuple

from upright.sim.core.errors import UserError
from upright.sim.rigs.design import Part

from .draft import Draft
from .part_edits import set_value


class Number(NamedTuple):
    """One number in the form."""

    key: str  # the part's field
    label: str
    hinge_unit: str
    slide_unit: str
    help: str


NUMBERS = {
    "radius": Number("radius", "Radius", "m", "m", "Half of its thickness."),
    "mass": Number("mass", "Mass", "kg", "kg", "Its mass."),
    "motor": Number("motor", "Motor", "N·m", "N", "The most torque or force that the motor gives."),
    "thrust": Number("thrust", "Thrust", "N", "N", "The most force that the thruster gives."),
    "spring": Number("spring", "Spring", "N·m/rad", "N/m", "How stiff the spring is."),
    "damping": Number("damping", "Damping", "N·m·s/rad", "N·s/m", "How strongly the joint resists moving fast."),
    "low": Number("range", "Low limit", "°", "m", "How far it can go clockwise, or to the left. At most 0."),
    "high": Number("range", "High limit", "°", "m", "How far it can go anticlockwise, or to the right. At least 0."),
}


def numbers_of(part: Part) -> dict[str, tuple[float, str]]:
    """The value and the unit of each number that a part has."""
    values = {key: getattr(part, key) for key in ("radius", "mass", "motor", "thrust", "spring") if getattr(part, key)}
    if part.joint in ("hinge", "slide"):
        values["damping"] = part.damping
    if part.range:
        values["low"], values["high"] = part.range
    return {
        name: (value, NUMBERS[name].slide_unit if part.joint == "slide" else NUMBERS[name].hinge_unit)
        for name, value in values.items()
    }


def set_number(draft: Draft, place: int, name: str, typed: str) -> Draft:
    try:
        value = float(typed.replace("−", "-"))
    except ValueError:
        raise UserError(f"{NUMBERS[name].label} needs a number.") from None
    if NUMBERS[name].key != "range":
        return set_value(draft, place, name, value)
    low, high = draft.parts[place].range or (0.0, 0.0)
    return set_value(draft, place, "range", (value, high) if name == "low" else (low, value))
