"""The lander's sandbox: gusts, sliders and crashes."""

from upright.sim.carts.rig import COAST
from upright.sim.catalogue import TASKS
from upright.sim.lander.sandbox import MAX_GUST


def sandbox(task, seed):
    return task.sandbox and task.sandbox(task, seed)


def run(world, steps, action=COAST):
    for _ in range(steps):
        world.step(action)


def test_a_drag_blows_the_lander_along_and_dies_away():
    world, calm = sandbox(TASKS["lander"], 0), sandbox(TASKS["lander"], 0)
    assert world.grab(15, 5)
    world.drag(-50, 5)
    run(world, 20, 0)
    run(calm, 20, 0)
    assert -MAX_GUST <= world.scene().wind < -30 and world.obs[2] < calm.obs[2] - 0.3
    assert world.tether() == ((15, 5), (-50, 5))
    world.release()
    run(world, 80, 0)
    assert world.scene().wind == 0


def test_the_landers_sliders_act_at_once_and_outlast_a_restart():
    world, plain = sandbox(TASKS["lander-fixed"], 0), sandbox(TASKS["lander-fixed"], 0)
    for name, value in [("gravity", 1), ("wind", 20), ("turbulence", 2)]:
        world.set(name, value)
    run(plain, 30, 0)
    for _ in range(2):
        run(world, 30, 0)
        assert world.obs[3] > plain.obs[3] + 0.5 and world.scene().wind and abs(world.obs[5] - plain.obs[5]) > 0.01
        world.restart()


def test_a_crash_breaks_the_lander_until_the_restart():
    world = sandbox(TASKS["lander"], 0)
    ground = world.scene().ground
    run(world, 150, 0)
    world.set("gravity", 3)
    assert world.fallen and world.scene().pieces
    world.restart()
    assert not world.fallen and not world.scene().pieces and world.scene().ground != ground
