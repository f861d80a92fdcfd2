"""Derived numbers give a creature that stands, moves and learns, at any size."""

import numpy as np
import pytest
from creatures import BODY, CAR, FOUR_JOINTS, TWO_LEGS, drawn
from helpers import finished, played

from upright.app.model.workshop import part_edits, world_edits
from upright.app.model.workshop.draft import Draft
from upright.app.model.workshop.rig_tasks import task_of
from upright.app.model.workshop.sizing import set_by_hand, sized
from upright.sim.rigs.tasks import RIGS


@pytest.mark.parametrize("size", [1, 0.1, 20])
@pytest.mark.parametrize("shape", [TWO_LEGS, FOUR_JOINTS, CAR])
def test_a_creature_stands_by_itself(shape, size):
    draft = drawn(*shape, size=size)
    task = task_of(draft).configured({"max_steps": 300})
    scene = played(task, 0, lambda _: np.zeros(task.action_space.size)).scene()
    assert not scene.touching[0]
    assert scene.centre[1] > 0.8 * draft.design.centre_of_mass[1]


@pytest.mark.parametrize(("shape", "size"), [(TWO_LEGS, 1), (FOUR_JOINTS, 0.2), (CAR, 5)])
def test_an_untouched_creature_learns_to_run(shape, size):
    run = finished(task_of(drawn(*shape, size=size)), "ppo", steps=200_000)
    assert run.best.score > 5 * size


def test_only_a_body_that_stands_on_legs_must_stay_off_the_ground_until_the_user_says():
    shapes = TWO_LEGS, FOUR_JOINTS, CAR, TWO_LEGS[:2], (BODY, (0, (0.4, 0.5), (1, 0.5)))
    assert [drawn(*shape).parts[0].fragile for shape in shapes] == [True, True, False, False, False]
    allowed = part_edits.set_value(drawn(*TWO_LEGS), 0, "fragile", False)
    assert not part_edits.duplicate(allowed, 1).parts[0].fragile


def test_strengths_scale_as_they_do_between_similar_animals():
    """In a plane, mass goes as length squared, and so the torque that bears it as length cubed."""
    small, large = (drawn(*TWO_LEGS, size=size).parts[1] for size in (1, 10))
    assert large.radius / small.radius == pytest.approx(10, rel=0.02)
    assert large.mass / small.mass == pytest.approx(100, rel=0.02)
    assert large.motor / small.motor == pytest.approx(1000, rel=0.02)


def test_thrusters_lift_twice_the_weight():
    draft = world_edits.set_goal(drawn((None, (0, 0), (0, 1))), "land")
    rocket = part_edits.switch(draft, 0, "thrust", True)
    assert rocket.parts[0].thrust == pytest.approx(2 * 9.81 * rocket.design.mass, rel=0.01)
    assert rocket.parts[0].one_way


def test_a_number_follows_the_design_until_it_is_set_and_again_when_let_go():
    draft = part_edits.set_value(drawn(*TWO_LEGS), 1, "motor", 7.0)
    heavier = part_edits.set_value(draft, 0, "mass", 2 * draft.parts[0].mass)
    assert heavier.parts[1].motor == 7 and heavier.parts[2].motor > 1.5 * draft.parts[2].motor
    assert Draft.from_text(heavier.text).kept == {("rod 1", "motor"), ("body", "mass")}
    assert part_edits.derive_again(heavier, 1, "motor").parts[1].motor == heavier.parts[2].motor


def test_a_new_leg_suits_a_very_heavy_body():
    draft = part_edits.set_value(drawn(*TWO_LEGS), 0, "mass", 5000.0)
    assert draft.parts[1].mass > 100


@pytest.mark.parametrize("task", RIGS, ids=lambda task: task.name)
def test_a_files_own_numbers_are_left_alone(task):
    design = task.params.design
    assert sized(design, set_by_hand(design)) == design
