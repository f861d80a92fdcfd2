"""A rig's scene, against the solver's own account of where its parts are."""

from itertools import pairwise

import numpy as np
import pytest

from upright.app.render.waves import LOOPS, WAVES
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.rigs.tasks import RIGS

each_rig = pytest.mark.parametrize("task", RIGS, ids=lambda task: task.name)


def flailing(task, steps):
    """An episode of random actions, and each of its scenes."""
    episode = Episode(task, 1)
    scenes = [episode.scene()]
    for action in np.random.default_rng(0).uniform(-1, 1, (steps, task.action_space.size)).tolist():
        if not episode.done:
            episode.step(action)
            scenes.append(episode.scene())
    return episode, scenes


@each_rig
def test_an_observation_gives_back_the_scene(task):
    episode, scenes = flailing(task, 15)
    true = scenes[-1]
    drawn = task.scene_of(task.params, episode.obs, episode.actions[-1])
    if task.is_race:  # it does not observe how far it has come
        drawn = drawn.moved(true.centre[0] - drawn.centre[0], 0)
    np.testing.assert_allclose(drawn.outline, true.outline, atol=1e-4)
    assert drawn.action == true.action


@each_rig
def test_a_mark_measures_the_number_that_it_stands_for(task):
    episode, scenes = flailing(task, 15)
    marks = task.marks(scenes[-1], episode.obs)
    assert len({mark.variable for mark in marks}) == len(marks) >= 4
    for mark in marks:
        value = episode.obs[mark.variable]
        if mark.kind == "distance":
            assert np.subtract(mark.end, mark.start).sum() == pytest.approx(value, abs=1e-4)
        elif mark.kind == "angle":
            is_cosine = task.observation_space.variables[mark.variable].name.endswith("cosine")
            assert (np.cos(mark.turn) if is_cosine else mark.turn) == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("hopper", {"soft motor", "step", "tumble"}), ("rocket", {"rumble", "crash"}), ("buggy", {"motor"})],
)
def test_its_sounds_exist(name, expected):
    _, scenes = flailing(TASKS[name], 200)
    steady = {sound for scene in scenes for sound in scene.steady_sounds}
    single = {sound for before, after in pairwise(scenes) for sound in after.sounds_since(before)}
    single.add(scenes[-1].failure_sound)
    assert steady <= set(LOOPS) and single <= set(WAVES) - set(LOOPS)
    assert expected <= steady | single
