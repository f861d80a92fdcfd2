"""What holds for every sandbox."""

import numpy as np
import pytest

from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.episode import Episode


def sandbox(task, seed):
    return task.sandbox and task.sandbox(task, seed)


def test_other_environments_have_no_sandbox():
    assert sandbox(get_task("MountainCar-v0"), 0) is None


@pytest.mark.parametrize("name", [name for name, task in TASKS.items() if task.sandbox])
def test_left_alone_it_follows_the_task(name):
    world, episode = sandbox(TASKS[name], 5), Episode(TASKS[name], 5)
    assert np.array_equal(world.obs, episode.obs)
    space = TASKS[name].action_space
    for action in [[one] * space.size for one in (-0.3, 0.9, 0.6, 0)] if space.continuous else (0, 1, 1, 0):
        world.step(action)
        episode.step(action)
    assert world.obs.dtype == np.float32
    np.testing.assert_allclose(world.obs, episode.obs, atol=0 if "lander" in name else 0.06)
