"""Dragging and shoving a rig."""

import math

import numpy as np
import pytest

from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.rigs.tasks import RIGS, opened_rig, settings_in

ROD = """
ground = false
gravity = 0
start_noise = 0
[[part]]
from = [0, 0]
to = [0, 2]
radius = 0.001
mass = 3
thrust = 1
"""


def sandbox_of(task, **settings):
    task = task.configured({"start_noise": 0} | settings)
    return task.sandbox(task, 0)


def wait(world, seconds, action=0.0):
    for _ in range(round(seconds / 0.02)):
        world.step([action] * len(world.design.actuators))


@pytest.mark.parametrize("task", RIGS, ids=lambda task: task.name)
def test_untouched_it_is_exactly_the_task(task):
    world = task.sandbox(task, 3)
    episode = Episode(task, 3)
    for action in np.random.default_rng(0).uniform(-1, 1, (12, task.action_space.size)).tolist():
        world.step(action)
        episode.step(action)
    assert np.array_equal(world.obs, episode.obs)


@pytest.mark.parametrize("name", ["walker", "crawler", "buggy", "rocket"])
def test_any_part_can_be_lifted_to_the_mouse(name):
    for place in range(len(TASKS[name].params.design.parts)):
        world = sandbox_of(TASKS[name])
        x, y = world.scene().ends(place)[1]
        assert world.grab(x, y) and world.scene().held
        world.drag(x + 1, y + 3)
        wait(world, 2)
        assert math.dist(*world.tether()) < 0.02 * world.design.size
        world.release()
        height = world.scene().centre[1]
        wait(world, 0.6)
        assert world.tether() is None and world.scene().centre[1] < height - 0.3


def test_empty_air_holds_nothing_and_a_hinge_is_not_pulled_off_its_mount():
    world = sandbox_of(TASKS["acrobot"])
    assert not world.grab(1.5, 1.5)
    assert world.grab(0, 0.5)
    world.drag(50, 2.5)
    wait(world, 3)
    assert world.scene().ends(0)[0] == pytest.approx((0, 2.5))
    assert world.tether()[0] == pytest.approx((2, 2.5), abs=0.3)


def test_a_shove_moves_a_free_rod_as_mechanics_says():
    """An impulse m v, a distance d from the middle, gives a speed of v and a spin of 12 v d / L²."""
    world = sandbox_of(opened_rig("rod", settings_in(ROD)))
    world.aim(0, 1.5)
    world.shove(0.1, 0)
    wait(world, 0.02)
    before = world.scene()
    wait(world, 0.1)
    after = world.scene()
    assert after.velocity == pytest.approx((0.1, 0), abs=1e-3)
    assert (before.poses[0].angle - after.poses[0].angle) / 0.1 == pytest.approx(12 * 0.1 * 0.5 / 4, rel=0.02)


def test_a_slider_changes_gravity_in_mid_air():
    world = sandbox_of(TASKS["rocket"])
    wait(world, 0.2)
    world.set("gravity", 1.0)
    wait(world, 0.2)
    assert world.scene().velocity[1] == pytest.approx(-0.2 * 9.81 - 0.2 * 1.0, rel=1e-3)


def test_a_fallen_rig_goes_limp_and_a_landed_one_stays_landed():
    hopper = sandbox_of(TASKS["hopper"])
    wait(hopper, 3, action=1.0)
    assert hopper.fallen and hopper.failed and hopper.scene().action == ()
    rocket = sandbox_of(TASKS["rocket"])
    rocket.grab(-2, 10.5)
    for step in range(201):
        rocket.drag(-2 + step / 100, 10.5 - 8.15 * step / 200)
        wait(rocket, 0.02)
    wait(rocket, 0.5)
    rocket.release()
    wait(rocket, 2)
    assert rocket.fallen and not rocket.failed and not rocket.scene().failed


def test_a_rig_that_cannot_fall_is_not_offered_for_toppling():
    assert opened_rig("rod", settings_in(ROD)).hardest_shove == 0
    assert all(task.hardest_shove > 0 for task in RIGS)
