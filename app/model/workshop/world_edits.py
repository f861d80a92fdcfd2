"""Edits to a draft's ground, target and goal. Each returns a new draft, or raises `UserError`."""

from collections.abc import Sequence
from dataclasses import replace

from upright.sim.core.errors import UserError
from upright.sim.core.scene import Point
from upright.sim.rigs.design import FLAT, MAX_GROUND_POINTS, Goal
from upright.sim.rigs.rig_file import LEAST_LENGTH

from .draft import Draft
from .geometry import clearance, on_the_ground, rounded, simplified
from .part_edits import without_standing_springs

_LANDING_HEIGHT = 3.0  # in sizes of the rig


def set_title(draft: Draft, typed: str) -> Draft:
    return draft.changed(title=" ".join(typed.split()) or draft.design.title)


def set_ground(draft: Draft, ground: Sequence[Point]) -> Draft:
    if len(ground) > MAX_GROUND_POINTS:
        raise UserError(f"The ground can have at most {MAX_GROUND_POINTS} corners. Draw over a rough stretch.")
    return draft.changed(ground=tuple(map(rounded, ground)))


def draw_ground(draft: Draft, stroke: Sequence[Point], tolerance: float) -> Draft:
    """Replace the ground under a stroke with that stroke. Where it turns back, the later part wins."""
    least_step = max(tolerance, 2 * LEAST_LENGTH)
    line: list[Point] = []
    for before, point in zip([stroke[0], *stroke], stroke, strict=False):
        low, high = sorted((before[0], point[0]))
        line = [one for one in line if not low < one[0] < high and abs(one[0] - point[0]) >= least_step / 4]
        line.append(point)
    line.sort()
    old = draft.design if draft.design.ground else replace(draft.design, ground=FLAT)
    corners = old.ground if len(old.ground) > 1 else ()
    left, right = (  # the old ground rises or falls to each end of the stroke, at about 45 degrees
        x + side * max(abs(y - old.ground_height(x)), least_step) for (x, y), side in ((line[0], -1), (line[-1], 1))
    )
    joined = simplified([(left, old.ground_height(left)), *line, (right, old.ground_height(right))], tolerance)
    before_it = [one for one in corners if one[0] < left - least_step]
    after_it = [one for one in corners if one[0] > right + least_step]
    return set_ground(draft, [*before_it, *joined, *after_it])


def move_corner(draft: Draft, corner: int, point: Point) -> Draft:
    """Move a corner of the ground, which stays between its neighbours."""
    before, after = draft.design.ground[:corner], draft.design.ground[corner + 1 :]
    x = max([point[0], *(one[0] + LEAST_LENGTH for one in before[-1:])])
    x = min([x, *(one[0] - LEAST_LENGTH for one in after[:1])])
    return set_ground(draft, [*before, (x, point[1]), *after])


def remove_corner(draft: Draft, corner: int) -> Draft:
    ground = draft.design.ground
    return set_ground(draft, [*ground[:corner], *ground[corner + 1 :]] or FLAT)


def stand(draft: Draft, height: float = 0.0) -> Draft:
    """Move the rig up or down, until it is at a height above the ground."""
    return draft.changed(parts=on_the_ground(draft.design, height).parts)


def set_goal(draft: Draft, goal: Goal) -> Draft:
    """Change the goal. A rig that is to land starts in the air, and it comes down again for any other goal."""
    before = draft.design.goal
    if goal == before:
        return draft
    draft = draft.changed(goal=goal, idea="", solved=None)
    if goal == "swing-up":
        draft = without_standing_springs(draft)
    if draft.parts and draft.design.is_free and before == "land":
        return stand(draft)
    return at_starting_height(draft) if goal == "land" else draft


def at_starting_height(draft: Draft) -> Draft:
    """The draft with a free rig where its goal needs it: high in the air to land, and otherwise on the ground."""
    design = draft.design
    if not (design.parts and design.ground and design.is_free):
        return draft
    if design.goal != "land":
        return stand(draft)
    return stand(draft, _LANDING_HEIGHT * design.size) if clearance(design) < design.size else draft


def set_target(draft: Draft, one_edge: float, other_edge: float) -> Draft:
    """Place the pad, and make landing on it the goal."""
    left, right = sorted((one_edge, other_edge))
    return set_goal(draft.changed(target=rounded((left, max(right, left + LEAST_LENGTH)))), "land")
