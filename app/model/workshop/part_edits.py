"""Edits to a draft's parts. Each returns a new draft, or raises `UserError` to say why it cannot be made."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from upright.sim.core.errors import UserError, find_name
from upright.sim.core.scene import Point
from upright.sim.rigs.design import Design, Joint, Part
from upright.sim.rigs.rig_file import LEAST_LENGTH, MAX_REACH

from .draft import Draft
from .geometry import coincide, minus, plus, rounded, shifted
from .sizing import DERIVED_KEYS, OPTIONAL, sized, usual_limits

_JOINT_KEYS = ("motor", "spring", "damping", "range")


def _with_parts(draft: Draft, parts: Sequence[Part], kept: Collection[tuple[str, str]] | None = None) -> Draft:
    if any(part.end and part.length < LEAST_LENGTH for part in parts):
        raise UserError("That would leave a rod with no length.")
    if any(abs(number) > MAX_REACH for part in parts for end in part.ends for number in end):
        raise UserError(f"A part has to be within {MAX_REACH:g} m of the start.")
    return draft.changed(kept, parts=tuple(parts))


def _with_part(draft: Draft, place: int, part: Part, kept: Collection[tuple[str, str]] | None = None) -> Draft:
    return _with_parts(draft, [*draft.parts[:place], part, *draft.parts[place + 1 :]], kept)


def _in_order(parts: Sequence[Part], places: Sequence[int]) -> list[Part]:
    """Some of the parts in a new order, each still joined to the same parent."""
    chosen = (parts[place] for place in places)
    return [part if part.parent is None else replace(part, parent=places.index(part.parent)) for part in chosen]


def _free_name(like: str, parts: Sequence[Part]) -> str:
    stem = like.rstrip("0123456789 ")[:100] or "part"
    taken = [part.name for part in parts]
    return next(name for number in count(1) if find_name(name := f"{stem} {number}", taken) is None)


def _with_usual_drive(design: Design, part: Part) -> Part:
    """A newly jointed part has a motor. A creature's limb also has a spring, so that it stands by itself."""
    if part.joint in ("free", "weld"):
        return replace(part, motor=0.0, spring=0.0, damping=0.0, range=None)
    is_limb = part.parent is not None and design.is_free and (part.end is not None or part.joint == "slide")
    return replace(part, motor=1.0, spring=float(is_limb and design.goal != "swing-up"), range=None)


def _add(draft: Draft, kind: str, part: Part) -> Draft:
    if part.parent is None:
        return _with_parts(draft, [replace(part, name="body", joint="free")])
    part = _with_usual_drive(draft.design, replace(part, name=_free_name(kind, draft.parts)))
    return _with_parts(draft, [*draft.parts, part])


def add_rod(draft: Draft, parent: int | None, start: Point, end: Point) -> Draft:
    """Add a rod, hinged to its parent at its start. Only the first part has no parent."""
    return _add(draft, "rod", Part("", rounded(start), rounded(end), parent=parent))


def add_wheel(draft: Draft, parent: int | None, centre: Point, radius: float) -> Draft:
    return _add(draft, "wheel", Part("", rounded(centre), radius=radius, parent=parent))


def remove(draft: Draft, place: int) -> Draft:
    """Remove a part, and all that it carries."""
    gone = draft.design.carried_by(place)
    return _with_parts(draft, _in_order(draft.parts, [one for one in range(len(draft.parts)) if one not in gone]))


def _shift_branch(design: Design, parts: list[Part], place: int, shift: Point) -> None:
    for one in design.carried_by(place):
        parts[one] = shifted(parts[one], shift)


def _reshape(design: Design, parts: list[Part], place: int, start: Point, end: Point | None) -> None:
    """Give a part new ends. What is joined at one of its ends stretches, and what is joined elsewhere moves along."""
    old = design.parts[place]
    new = parts[place] = replace(old, start=start, end=end)
    start_shift, end_shift = map(minus, new.ends, old.ends)
    for child_place, child in enumerate(design.parts):
        if child.parent != place:
            continue
        share = math.dist(old.start, old.nearest_on_axis(child.start)) / (old.length or 1)
        x, y = (first + share * (last - first) for first, last in zip(start_shift, end_shift, strict=True))
        if place > 0 and any(coincide(child.start, one) for one in old.ends):
            _reshape(design, parts, child_place, plus(child.start, (x, y)), child.end)
        else:
            _shift_branch(design, parts, child_place, (x, y))


def move_end(draft: Draft, place: int, end: int, point: Point) -> Draft:
    """Move a part's start (0) or its end (1)."""
    parts = list(draft.parts)
    part = parts[place]
    if end:
        _reshape(draft.design, parts, place, part.start, rounded(point))
    else:
        _reshape(draft.design, parts, place, rounded(point), part.end)
    return _with_parts(draft, parts)


def move_part(draft: Draft, place: int, start: Point, parent: int | None) -> Draft:
    """Move a part and all that it carries, so that it starts at a point and is joined to `parent`."""
    parts = list(draft.parts)
    _shift_branch(draft.design, parts, place, minus(start, parts[place].start))
    parts[place] = replace(parts[place], parent=parent)
    if parent is not None and parent > place:
        carried = draft.design.carried_by(place)
        parts = _in_order(parts, [*(one for one in range(len(parts)) if one not in carried), *carried])
    return _with_parts(draft, parts)


def _reflected(part: Part, x: float) -> Part:
    def reflect(point: Point) -> Point:
        return rounded((2 * x - point[0], point[1]))

    limits = part.range and (0.0 - part.range[1], 0.0 - part.range[0])
    return replace(part, start=reflect(part.start), end=part.end and reflect(part.end), range=limits)


def _with_copies(draft: Draft, places: Sequence[int], copies: Sequence[Part]) -> Draft:
    parts = list(draft.parts)
    kept = set(draft.kept)
    for copy in copies:
        name = _free_name(copy.name, parts)
        kept |= {(name, key) for owner, key in draft.kept if owner == copy.name}
        parent = len(draft.parts) + places.index(copy.parent) if copy.parent in places else copy.parent
        parts.append(replace(copy, name=name, parent=parent))
    return _with_parts(draft, parts, kept)


def duplicate(draft: Draft, place: int) -> Draft:
    """Copy a part and all that it carries in the same place, as for a second leg."""
    if place == 0:
        raise UserError("The first part cannot be copied. Choose a leg or a wheel.")
    places = draft.design.carried_by(place)
    return _with_copies(draft, places, [draft.parts[one] for one in places])


def mirror(draft: Draft, place: int) -> Draft:
    """Add the mirror image of a part and all that it carries. For the first part, turn the whole rig round."""
    part = draft.parts[place]
    body = draft.parts[0]
    if place == 0:
        return _with_parts(draft, [_reflected(one, body.centre[0]) for one in draft.parts])
    places = draft.design.carried_by(place)
    copies = [_reflected(draft.parts[one], part.start[0]) for one in places]
    if part.parent == 0:  # it goes to the other side of the body
        foot = body.nearest_on_axis(part.start)
        width, height = map(abs, minus(*body.ends))
        x, y = minus(body.centre, foot) if width > height else (0.0, 0.0)
        copies = [shifted(copy, (2 * x + 2 * (foot[0] - part.start[0]), 2 * y)) for copy in copies]
    return _with_copies(draft, places, copies)


def set_joint(draft: Draft, place: int, joint: Joint) -> Draft:
    part = draft.parts[place]
    if joint == part.joint:
        return draft
    changed = _with_usual_drive(draft.design, replace(part, joint=joint))
    if part.joint in ("hinge", "slide") and not part.motor:
        changed = replace(changed, motor=0.0)
    draft = _with_part(draft, place, changed, draft.kept - {(part.name, key) for key in _JOINT_KEYS})
    return without_standing_springs(draft) if part.joint == "free" else draft


def without_standing_springs(draft: Draft) -> Draft:
    """Remove the springs that limbs were given for standing, which would hinder a pendulum."""
    return _with_parts(
        draft,
        [
            replace(one, spring=0.0) if one.motor and (one.name, "spring") not in draft.kept else one
            for one in draft.parts
        ],
    )


def set_value(draft: Draft, place: int, key: str, value: Any) -> Draft:
    """Set one of a part's fields. A number then stays as it is, whatever else changes."""
    part = draft.parts[place]
    kept = draft.kept - {(part.name, key)}
    if key in DERIVED_KEYS and (value or key not in OPTIONAL) and not (key == "radius" and part.end is None):
        kept |= {(part.name, key)}
    return _with_part(draft, place, replace(part, **{key: value}), kept)


def derive_again(draft: Draft, place: int, key: str) -> Draft:
    """Let a number follow the design once more."""
    return draft.changed(draft.kept - {(draft.parts[place].name, key)})


def switch(draft: Draft, place: int, key: str, on: bool) -> Draft:
    """Add or remove a part's "motor", "spring", "thrust" or "range"."""
    part = draft.parts[place]
    kept = draft.kept - {(part.name, key)}
    if key == "range":
        if bool(sized(draft.design, kept).parts[place].range) == on:
            return draft.changed(kept)
        return set_value(draft, place, key, usual_limits(draft.design, place) if on else None)
    changes: dict[str, Any] = {key: float(on)}
    if key == "thrust":  # one that points down has to be able to pull
        changes["one_way"] = on and part.ends[1][1] > part.start[1]
    return _with_part(draft, place, replace(part, **changes), kept)


def rename(draft: Draft, place: int, typed: str) -> Draft:
    part = draft.parts[place]
    name = " ".join(typed.split()) or part.name
    kept = {(name if owner == part.name else owner, key) for owner, key in draft.kept}
    return _with_part(draft, place, replace(part, name=name), kept)
