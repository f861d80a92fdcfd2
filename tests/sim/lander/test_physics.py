"""The Box2D lander against Gymnasium's."""

import gymnasium
import numpy as np
import pytest
from helpers import NEEDS_BOX2D, played, scripted_landing, scripted_pilot

from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.episode import Episode


@pytest.mark.parametrize("wind", [{}, {"wind": 12.0, "turbulence": 1.2, "gravity": 6.0}])
@pytest.mark.parametrize("seed", range(4))
@NEEDS_BOX2D
def test_lander_equals_gymnasium_bit_for_bit(seed, wind):
    options = {"enable_wind": True, "wind_power": 12.0, "turbulence_power": 1.2, "gravity": -6.0} if wind else {}
    env, episode = gymnasium.make("LunarLander-v3", **options), Episode(get_task("lander", wind).judged, seed)
    actions = scripted_landing(seed).actions if seed % 2 else np.random.default_rng(seed).integers(4, size=300).tolist()
    assert np.array_equal(env.reset(seed=seed)[0], episode.obs)
    for action in actions:
        obs, reward, terminated, truncated, _ = env.step(action)
        assert episode.step(action) == reward
        assert np.array_equal(episode.obs, obs)
        assert episode.done == (terminated or truncated)
        if episode.done:
            break


def test_the_fixed_lander_ignores_its_seed_and_has_relief():
    one, other = (Episode(TASKS["lander-fixed"], seed, [2, 1, 0, 3] * 10) for seed in (1, 2))
    assert one.rewards == other.rewards
    assert np.ptp([y for _, y in one.scene().ground]) > 1
    assert Episode(TASKS["lander"], 1, [2] * 5).rewards != Episode(TASKS["lander"], 2, [2] * 5).rewards


@NEEDS_BOX2D
@pytest.mark.parametrize(
    ("task", "env_id"), [("lander", "LunarLander-v3"), ("lander-throttle", "LunarLanderContinuous-v3")]
)
def test_the_scripted_pilot_of_these_tests_is_gymnasiums(task, env_id):
    env, throttled = gymnasium.make(env_id), "throttle" in task
    from gymnasium.envs.box2d.lunar_lander import heuristic

    theirs = played(task, 2, lambda obs: heuristic(env, obs.astype(float)))
    assert played(task, 2, lambda obs: scripted_pilot(obs, throttled)).score == pytest.approx(theirs.score)
