"""Editing a design with the tools."""

import random
from dataclasses import replace
from typing import get_args

import pytest
from creatures import BODY, CAR, KNEES, TWO_LEGS, drawn

from upright.app.model.workshop import part_edits, world_edits
from upright.app.model.workshop.advice import advice
from upright.app.model.workshop.design_folder import designs_folder, read_draft
from upright.app.model.workshop.draft import Draft
from upright.app.model.workshop.editor import Editor
from upright.app.model.workshop.part_numbers import NUMBERS, numbers_of, set_number
from upright.app.model.workshop.rig_tasks import obstacle, task_of, task_to_try
from upright.app.model.workshop.tools import Tool, Tools
from upright.sim.catalogue import TASKS
from upright.sim.rigs.design import MAX_PARTS, Design, Goal, Joint
from upright.sim.rigs.tasks import RIGS


class Hand:
    """Works the tools, in a view of 200 pixels to the metre."""

    def __init__(self, draft=None):
        self.said = []
        self.editor = Editor(self.said.append)
        self.editor.open(draft or Draft(Design((), title="Test")), designs_folder())
        self.tools = Tools(self.editor)

    @property
    def design(self):
        return self.editor.draft.design

    @property
    def parts(self):
        return self.design.parts

    def drag(self, tool, first, *rest):
        self.tools.tool = tool
        self.tools.press(first)
        for point in rest:
            self.tools.move(point)
        self.tools.release()


def in_the_air(*rods):
    """A draft whose points are exactly those given, a metre higher."""
    draft = drawn(*rods)
    x, y = rods[0][1]
    return part_edits.move_part(draft, 0, (x, y + 1), None)


def test_rods_and_wheels_join_where_they_start_and_snap():
    hand = Hand()
    hand.drag("rod", (-0.41, 1.012), (0.39, 0.99))
    hand.drag("rod", (0.38, 1.02), (0.52, 0.61))
    hand.drag("wheel", (0.51, 0.59), (0.71, 0.6))
    hand.drag("rod", (-0.2, 0.3), (-0.19, 0.98))  # towards the body
    assert [(part.parent, part.start, part.end) for part in hand.parts] == [
        (None, (-0.4, 1), (0.4, 1)),
        (0, (0.4, 1), (0.5, 0.6)),
        (1, (0.5, 0.6), None),
        (0, (-0.2, 1), (-0.2, 0.3)),
    ]
    assert hand.parts[2].radius == 0.2
    assert [part.joint for part in hand.parts] == ["free", "hinge", "hinge", "hinge"]
    assert [part.range for part in hand.parts] == [None, (-60, 60), None, (-60, 60)]
    assert len(hand.design.actuators) == 3


def test_a_rod_from_a_middle_that_is_off_the_grid_can_hang_straight():
    hand = Hand(in_the_air((None, (0, 0.5), (0.55, 0.5))))
    hand.drag("rod", (0.28, 1.5), (0.29, 1))
    assert hand.parts[1].ends == ((0.275, 1.5), (0.275, 1))


def test_a_second_leg_from_the_same_hip_joins_the_body():
    hand = Hand(in_the_air(BODY))
    hand.drag("rod", (0, 1.5), (0.2, 1))
    hand.drag("rod", (0.01, 1.48), (-0.2, 1))
    assert [part.parent for part in hand.parts] == [None, 0, 0]


def test_without_snapping_a_point_stays_where_it_is_put():
    hand = Hand()
    hand.tools.snapping.on = False
    hand.drag("rod", (-0.415, 1.01), (0.39, 0.985))
    assert hand.parts[0].ends == ((-0.415, 1.01), (0.39, 0.985))


def test_a_leg_drawn_into_the_ground_lifts_the_rig():
    hand = Hand(drawn(BODY))
    hand.drag("rod", hand.parts[0].end, (0.4, -0.5))
    assert hand.design.box[1] == pytest.approx(0, abs=2e-4)


def test_a_knee_moves_without_the_foot():
    hand = Hand(in_the_air(*KNEES))
    hand.drag("move", (-0.15, 1.25), (0.1, 1.2))
    assert [part.ends for part in hand.parts[1:]] == [((-0.3, 1.5), (0.1, 1.2)), ((0.1, 1.2), (-0.35, 1))]


def test_a_leg_slides_along_the_body_with_its_shin():
    hand = Hand(in_the_air(*KNEES))
    hand.drag("move", (-0.225, 1.375), (0.075, 1.34))
    assert [part.ends for part in hand.parts[1:]] == [((0, 1.5), (0.15, 1.25)), ((0.15, 1.25), (-0.05, 1))]


def test_a_part_dropped_on_a_later_one_joins_it():
    hand = Hand(in_the_air(*TWO_LEGS))
    hand.drag("move", (-0.45, 1.25), (0.45, 0.75))
    assert [(part.name, part.parent) for part in hand.parts] == [("body", None), ("rod 2", 0), ("rod 1", 1)]
    assert hand.parts[2].start == hand.parts[1].end


def test_limits_are_dragged_along_their_arc_or_rail():
    hand = Hand(in_the_air(BODY, (0, (0, 0.5), (0, 0))))
    hand.editor.select(1)
    hand.drag("rod", hand.tools.handles()["high"], (0.3, 1.5))  # from straight down, the right is anticlockwise
    hand.drag("move", hand.tools.handles()["low"], (0.2, 1.2))  # past the pose at rest
    assert hand.parts[1].range == (0, 90)
    hand.editor.apply_to_selected(part_edits.set_joint, "slide")
    hand.drag("move", hand.tools.handles()["low"], (-0.35, 1.6))
    assert hand.parts[1].range[0] == -0.35


def test_a_wheel_is_resized_by_its_rim():
    hand = Hand(in_the_air(*CAR))
    hand.editor.select(2)
    hand.tools.tool = "move"
    hand.drag("move", hand.tools.handles()["radius"], (0.8, 1.5))
    assert hand.parts[2].radius == 0.4 and hand.parts[2].mass > hand.parts[1].mass


def test_a_mirrored_leg_is_on_the_other_side_with_mirrored_limits():
    draft = part_edits.set_value(in_the_air(*KNEES), 1, "range", (-10.0, 70.0))
    thigh, shin = part_edits.mirror(draft, 1).parts[3:]
    assert (thigh.ends, shin.ends) == (((0.3, 1.5), (0.15, 1.25)), ((0.15, 1.25), (0.35, 1)))
    assert (thigh.parent, shin.parent, thigh.range) == (0, 3, (-70, 10))


def test_clicks_reach_a_leg_behind_its_copy():
    hand = Hand(in_the_air(*KNEES))
    hand.editor.apply(part_edits.duplicate, 1)
    assert [part.ends for part in hand.parts[3:]] == [part.ends for part in hand.parts[1:3]]
    chosen = [hand.editor.selected]
    for _ in range(2):
        hand.drag("move", (-0.225, 1.375))
        chosen.append(hand.editor.selected)
    assert chosen == [3, 1, 3]


def test_deleting_takes_what_a_part_carries():
    draft = part_edits.remove(part_edits.mirror(in_the_air(*KNEES), 1), 1)
    assert [(part.name, part.parent) for part in draft.parts] == [("body", None), ("rod 3", 0), ("rod 4", 1)]


def test_a_stroke_changes_the_ground_only_where_it_is_drawn():
    hand = Hand()
    hand.drag("ground", (1, 0), (1.5, 0.25), (2, 0.5), (3, 0))
    hand.drag("ground", (-1, 0), (-2, -0.4), (-3, 0))
    heights = [hand.design.ground_height(x) for x in (-9, -2, 0, 1.5, 2, 9)]
    assert heights == pytest.approx([0, -0.4, 0, 0.25, 0.5, 0], abs=0.015)  # within three pixels
    hand.drag("ground", (2, 0.5), (2.2, 1))
    assert hand.design.ground_height(2.2) == 1
    hand.tools.delete()
    assert hand.design.ground_height(2.2) == 0


def test_a_target_makes_landing_the_goal_and_raises_the_rig():
    hand = Hand(drawn(*TWO_LEGS))
    hand.drag("target", (3, 0), (2, 0))
    assert (hand.design.goal, hand.design.target) == ("land", (2, 3)) and hand.design.box[1] > 2
    hand.editor.apply(world_edits.set_goal, "run")
    assert hand.design.box[1] == pytest.approx(0, abs=2e-4)


def test_a_refused_edit_says_why_and_changes_nothing():
    hand = Hand(in_the_air(BODY, *[(0, (0, 0.5), (0, 0))] * (MAX_PARTS - 1)))
    before = hand.editor.draft
    hand.drag("rod", (0.4, 1.5), (1, 1))
    hand.editor.apply(set_number, 1, "mass", "heavy")
    hand.editor.apply(set_number, 1, "mass", "-1")
    hand.editor.apply(part_edits.rename, 1, "Body")
    assert hand.editor.draft == before and not hand.editor.can_undo
    for said, cause in zip(hand.said, ("at most 24 parts", "needs a number", "must be from", "Two parts"), strict=True):
        assert cause in said and "line" not in said


def test_a_changed_built_in_loses_its_solved_line_and_a_users_own_keeps_it():
    built_in = Draft.from_task(TASKS["hopper"])
    assert task_of(built_in) is TASKS["hopper"]
    own = drawn(*TWO_LEGS).changed(solved=3.0)
    for draft, title, solved in ((built_in, "My hopper", None), (own, "Test", 3)):
        hand = Hand(draft)
        hand.editor.apply(part_edits.set_value, 1, "motor", 9.0)
        assert (hand.design.title, task_of(hand.editor.draft).solved_score) == (title, solved)
        hand.editor.undo()
        assert hand.editor.draft == draft


def test_a_design_that_cannot_learn_says_why():
    legs = drawn(*TWO_LEGS)
    reasons = {
        "nothing to train": Draft(Design(())),
        "Nothing can move it": drawn(BODY),
        "tick Thruster": world_edits.set_goal(drawn(BODY), "land"),
        "choose Hinge": world_edits.set_goal(drawn(BODY), "swing-up"),
        "fixed to the world": part_edits.set_joint(legs, 0, "hinge"),
        "fall for ever": world_edits.set_ground(legs, ()),
        "needs a ground": world_edits.set_goal(world_edits.set_ground(legs, ()), "jump"),
        "'rod 1' must not touch": part_edits.set_value(legs, 1, "fragile", True),
        "needs a rod on a hinge": world_edits.set_goal(drawn(*CAR), "swing-up"),
    }
    for words, draft in reasons.items():
        assert words in obstacle(draft.design)
    assert [obstacle(draft.design) for draft in (legs, *map(Draft.from_task, RIGS))] == [""] * (1 + len(RIGS))


def test_the_advice_says_what_the_goal_still_needs():
    def advised(draft):
        return advice(Hand(draft).tools)

    rod = drawn((None, (0, 0.5), (0, 1.5)))
    assert "add a leg" in advised(rod)
    pendulum = world_edits.set_goal(rod, "swing-up")
    assert "choose Hinge" in advised(pendulum)
    assert "Space" in advised(part_edits.set_joint(pendulum, 0, "hinge"))
    assert "needs an engine" in advised(world_edits.set_goal(drawn(*TWO_LEGS), "land"))
    rocket = part_edits.switch(world_edits.set_goal(rod, "land"), 0, "thrust", True)
    assert "cannot steer" in advised(rocket)
    design = TASKS["rocket"].params.design
    assert "would topple" in advised(Draft.from_task(TASKS["rocket"]).changed(parts=design.parts[:2]))
    assert "Space" in advised(Draft.from_task(TASKS["rocket"]))


def test_pointing_at_a_part_with_a_red_sign_explains_it():
    tools = Hand(part_edits.set_value(drawn(*TWO_LEGS), 0, "fragile", True)).tools
    tools.tool = "move"
    for part in tools.editor.draft.parts:
        tools.move(part.centre)
        assert ("must not touch the ground" in advice(tools)) == (part.name == "body")


def test_a_low_rig_is_shown_with_room_above_it_rather_than_earth_below():
    view = Hand().tools.view
    design = drawn(*CAR).design
    view.fit(design, least_width=6)
    assert view.shows(design) and 0.75 < view.to_pixels((0, 0))[1] / view.height < 0.9


def test_a_pendulum_with_no_motor_can_still_be_tried():
    pendulum = part_edits.switch(part_edits.set_joint(in_the_air(BODY), 0, "hinge"), 0, "motor", False)
    assert obstacle(pendulum.design) and task_to_try(pendulum).params.design.parts[0].motor < 1e-9


def edit_at_random(hand, rng):
    editor = hand.editor

    def somewhere():
        spots = [*hand.tools.handles().values(), *(part.centre for part in hand.parts), *hand.design.ground]
        spread = rng.choice([0.01, 1, 1, 3, 150])
        return rng.choice([*spots, *[(rng.gauss(0, spread), rng.gauss(1, spread))] * (1 + len(spots) // 2)])

    roll = rng.random()
    if roll < 0.55 or not hand.parts:
        hand.tools.tool = tool = rng.choice([*get_args(Tool), "rod", "rod", "move", "move"])
        hand.tools.snapping.on = rng.random() < 0.7
        hand.drag(tool, *(somewhere() for _ in range(rng.randint(1, 4))))
    elif roll < 0.65:
        rng.choice([editor.undo, editor.undo, editor.redo, hand.tools.delete])()
    elif roll < 0.7:
        editor.apply(world_edits.set_goal, rng.choice(get_args(Goal)))
    else:
        editor.select(place := rng.randrange(len(hand.parts)))
        number = rng.choice([name for name in NUMBERS if name in numbers_of(hand.parts[place])])
        edits = [
            (part_edits.mirror,),
            (part_edits.duplicate,),
            (part_edits.set_joint, rng.choice(get_args(Joint))),
            (part_edits.switch, rng.choice(["motor", "spring", "thrust", "range"]), rng.random() < 0.6),
            (part_edits.set_value, "fragile", True),
            (part_edits.rename, rng.choice(["", "body", 'a "leg" é', "7", "Rod_1"])),
            (set_number, number, rng.choice(["0", "0.5", "-20", "40", "1e9", "nan", "x"])),
        ]
        editor.apply_to_selected(*rng.choice(edits))


@pytest.mark.parametrize("seed", range(8))
def test_random_edits_leave_a_legal_design_that_is_saved_and_can_be_undone(seed):
    rng = random.Random(seed)
    first = Draft.from_task(rng.choice(RIGS)) if seed % 2 else Draft(Design((), title="Test"))
    hand = Hand(first)
    for _ in range(120):
        edit_at_random(hand, rng)
        draft = hand.editor.draft
        read_back = Draft.from_text(draft.text)
        assert read_back == draft and read_back.changed() == draft
        if draft.parts and hand.editor.path:
            assert read_draft(hand.editor.path) == draft
        if not obstacle(draft.design):
            assert replace(task_of(draft).params.design, parts=()) == replace(draft.design, parts=())
    while hand.editor.can_undo:
        hand.editor.undo()
    assert hand.editor.draft == first
