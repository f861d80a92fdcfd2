"""The carts' sandbox: pulls, crates and sliders."""

import math

import numpy as np
import pytest

from upright.sim.carts.rig import COAST
from upright.sim.carts.sandbox import CRATE_SIDE, MAX_CRATES
from upright.sim.carts.scene import RAIL_DEPTH
from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.errors import UserError

CARTS = ["cartpole", "two-poles", "jointed-pole"]


def sandbox(task, seed):
    return task.sandbox and task.sandbox(task, seed)


def run(world, steps, action=COAST):
    for _ in range(steps):
        world.step(action)


def balance(world, steps):
    for _ in range(steps):
        world.step(int(world.obs @ [1.0, 2.0, 30.0, 8.0] > 0))


def tip(world):
    scene = world.scene()
    return scene.x + math.sin(scene.angles[0]), math.cos(scene.angles[0])


def test_it_has_no_time_limit():
    world = sandbox(TASKS["cartpole"], 0)
    balance(world, 700)
    assert not world.fallen


@pytest.mark.parametrize(("pull", "falls"), [(0.2, False), (1.5, True)])
def test_an_agent_resists_a_gentle_pull_but_not_a_hard_one(pull, falls):
    world = sandbox(TASKS["cartpole"], 0)
    balance(world, 50)
    x, y = tip(world)
    assert world.grab(x, y)
    world.drag(x + pull, y)
    balance(world, 40)
    held, mouse = world.tether()
    assert held == pytest.approx(tip(world), abs=0.01) and mouse == (x + pull, y)
    world.release()
    balance(world, 150)
    assert world.fallen == falls and world.tether() is None


def test_the_cart_can_be_thrown_but_not_off_the_rail():
    world = sandbox(TASKS["cartpole"], 0)
    assert not world.grab(1.5, 1.0)
    assert world.grab(0.2, -0.15)
    world.drag(50, 0)
    run(world, 150)
    assert world.fallen and 2.4 < world.scene().x < 2.53


def test_the_short_pole_can_be_picked_in_front_of_the_long_one():
    world = sandbox(get_task("two-poles", {"gravity": 0}), 0)
    assert world.grab(world.scene().x, 0.08)
    world.drag(0.5, 0.08)
    run(world, 5)
    assert world.scene().angles[1] > 0.1 > abs(world.scene().angles[0])


def test_crates_rest_on_the_rail_ride_the_cart_and_knock_poles():
    world = sandbox(TASKS["cartpole"], 0)
    world.drop(1.9, 1.0)
    world.drop(world.scene().x + 0.18, 0.15)
    balance(world, 15)
    assert world.scene().crates[1].pose.y == pytest.approx(CRATE_SIDE / 2, abs=0.02)
    world.drop(tip(world)[0] + 0.09, 1.6)
    run(world, 150)
    assert world.scene().crates[0].pose.y == pytest.approx(CRATE_SIDE / 2 - RAIL_DEPTH, abs=0.01)

    weightless = sandbox(get_task("cartpole", {"gravity": 0}), 0)
    weightless.drop(-0.6, 0.8)
    assert weightless.grab(-0.6, 0.8)
    weightless.drag(0.6, 0.8)
    run(weightless, 15)
    assert weightless.scene().angles[0] > 0.3


def test_crates_are_bounded_and_the_fallen_ones_go():
    world = sandbox(TASKS["cartpole"], 0)
    world.drop(5, 0)
    assert world.grab(5, 0)
    for index in range(30):
        world.drop(6 + index, 0)
    assert len(world.scene().crates) == MAX_CRATES and world.tether() is None
    run(world, 100)
    assert not world.scene().crates


@pytest.mark.parametrize("name", CARTS)
def test_sliders_keep_the_motion_the_crates_and_the_hold(name):
    world, twin = sandbox(TASKS[name], 1), sandbox(TASKS[name], 1)
    for one in (world, twin):
        one.drop(1.5, 1.0)
        run(one, 2, 1)
        assert one.grab(one.scene().x, 0.4)
    for slider in world.sliders:
        world.set(slider, getattr(world.params, slider))
    run(world, 3, 0)
    run(twin, 3, 0)
    np.testing.assert_allclose(world.obs, twin.obs, atol=0.02)
    assert world.scene().crates[0].pose == pytest.approx(twin.scene().crates[0].pose)
    angles = world.scene().angles
    world.set("pole_length", 1.7)
    assert world.scene().angles == angles and world.tether()[0][1] > 0.6
    world.restart()
    assert world.scene().lengths[0] == 1.7 and not world.scene().crates and world.tether() is None


@pytest.mark.parametrize("name", CARTS)
@pytest.mark.parametrize("seed", range(3))
def test_rough_play_at_the_sliders_ends_stays_sane(name, seed):
    world, rng = sandbox(TASKS[name], seed), np.random.default_rng(seed)
    bounds = {one.name: (one.low, one.high) for one in world.params.declared()}
    for _ in range(30):
        slider = str(rng.choice(world.sliders))
        world.set(slider, float(rng.choice(bounds[slider])))
        world.drop(world.scene().x + rng.normal(0, 0.2), rng.uniform(0, 1))
        world.grab(world.scene().x, rng.uniform(-0.2, 0.1))
        world.drag(*rng.uniform(-4, 4, 2))
        run(world, 15, int(rng.integers(3)))
        assert np.isfinite(world.obs).all() and abs(world.obs[0]) < 2.7


def test_bad_sliders_are_refused():
    world = sandbox(TASKS["cartpole"], 0)
    for name, value in [("track", 3), ("gravity", -1), ("gravity", math.nan)]:
        with pytest.raises(UserError, match=name):
            world.set(name, value)
