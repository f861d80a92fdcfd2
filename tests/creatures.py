"""Small designs, built with the workshop's own edits."""

from upright.app.model.workshop import part_edits, world_edits
from upright.app.model.workshop.draft import Draft
from upright.sim.rigs.design import Design


def drawn(*rods, size=1.0, title="Test"):
    """A draft on the ground. Each rod is its parent's place, its start and its end, or a wheel's radius."""
    draft = Draft(Design((), title=title))
    for parent, start, end in rods:
        start = start[0] * size, start[1] * size
        if isinstance(end, tuple):
            draft = part_edits.add_rod(draft, parent, start, (end[0] * size, end[1] * size))
        else:
            draft = part_edits.add_wheel(draft, parent, start, end * size)
    return world_edits.stand(draft)


BODY = None, (-0.4, 0.5), (0.4, 0.5)
TWO_LEGS = BODY, (0, (-0.4, 0.5), (-0.5, 0)), (0, (0.4, 0.5), (0.5, 0))
KNEES = BODY, (0, (-0.3, 0.5), (-0.15, 0.25)), (1, (-0.15, 0.25), (-0.35, 0))
FOUR_JOINTS = *KNEES, (0, (0.3, 0.5), (0.15, 0.25)), (3, (0.15, 0.25), (0.35, 0))
CAR = BODY, (0, (-0.4, 0.5), 0.25), (0, (0.4, 0.5), 0.25)
