"""The tasks against Gymnasium, against pymunk, and against the conservation of energy."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import played, scripted_landing

from upright.agents.policies.lqr import lqr_policy
from upright.sim.carts.rig import COAST
from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError
from upright.sim.core.worlds import Worlds, first_seed

CARTS = ["cartpole", "two-poles", "jointed-pole"]


@pytest.mark.parametrize("seed", range(5))
def test_cartpole_follows_gymnasium_step_for_step(seed):
    env, rng, balance = gymnasium.make("CartPole-v1"), np.random.default_rng(seed), lqr_policy(TASKS["cartpole"])
    episode = Episode(TASKS["cartpole"], seed)
    assert np.array_equal(env.reset(seed=seed)[0], episode.obs)
    while not episode.done:
        action = balance.act(episode.obs) if len(episode.actions) < 60 else int(rng.integers(2))
        obs, reward, terminated, truncated, _ = env.step(action)
        assert episode.step(action) == reward
        np.testing.assert_allclose(episode.obs, obs, atol=1e-6)
        assert episode.done == (terminated or truncated)


@pytest.mark.parametrize("wind", [{}, {"wind": 12.0, "turbulence": 1.2, "gravity": 6.0}])
@pytest.mark.parametrize("seed", range(4))
def test_lander_equals_gymnasium_bit_for_bit(seed, wind):
    options = {"enable_wind": True, "wind_power": 12.0, "turbulence_power": 1.2, "gravity": -6.0} if wind else {}
    env, episode = gymnasium.make("LunarLander-v3", **options), Episode(get_task("lander", wind), seed)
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


def energy(rig, state):
    """Worked out from the bodies' positions and speeds, apart from the equations of motion."""
    total, base, lift = rig.cart_mass * state[1] ** 2 / 2, np.array([state[1], 0.0]), 0.0
    for (length, mass), angle, spin in zip(rig.rods, state[2::2], state[3::2], strict=True):
        swing = spin * length * np.array([np.cos(angle), -np.sin(angle)])
        total += mass * (np.sum((base + swing / 2) ** 2) / 2 + length**2 * spin**2 / 24)
        total += mass * rig.gravity * (lift + length / 2 * np.cos(angle))
        if rig.jointed:
            base, lift = base + swing, lift + length * np.cos(angle)
    return total


@pytest.mark.parametrize("name", CARTS[1:])
@pytest.mark.parametrize("params", [{}, {"pole_mass": 0.7, "second_mass": 0.4, "second_length": 0.8, "gravity": 5}])
def test_a_coasting_rig_conserves_energy(name, params):
    task = get_task(name, params)
    physics = task.physics(1)
    physics.place(0, np.array([0, 0.3, 0.4, 0.0, -0.3, 0.5]))
    energies, angles = [], []
    for _ in range(150):
        energies.append(energy(task.params, physics.states[0]))
        angles.append(abs(physics.states[0, 2]))
        physics.step(np.array([COAST]), np.ones(1, bool))
    assert max(angles) > 3  # it really swung
    assert np.ptp(energies[:10]) < 1e-5 * energies[0]
    assert np.ptp(energies) < 5e-3 * energies[0]  # RK4's own error, once the rods whip round


@pytest.mark.parametrize("name", CARTS)
def test_pymunk_agrees_with_the_equations(name):
    exact, balance = Episode(TASKS[name], 3), lqr_policy(TASKS[name])
    rigid = Episode(get_task(name, {"physics": "pymunk"}), 3)
    for _ in range(12):
        action = balance.act(exact.obs)
        exact.step(action), rigid.step(action)
    np.testing.assert_allclose(rigid.obs[::2], exact.obs[::2], atol=0.012)
    assert not np.array_equal(rigid.obs, exact.obs)


@pytest.mark.parametrize("name", ["CartPole", "TwoPoles", "JointedPole", "LanderFixed"])
def test_registered_environments_pass_check_env(name):
    env = gymnasium.make(f"upright/{name}-v0")
    check_env(env.unwrapped, skip_render_check=True)
    assert env.spec.max_episode_steps in (500, 1000)


@pytest.mark.parametrize("name", [*TASKS, "Acrobot-v1"])
def test_rewinding_is_exact_to_the_end(name):
    episode = played(name, 5, lambda obs: 0)  # a lander falls onto the ground
    again = episode.rewound(len(episode.actions) - 3)
    for action in episode.actions[-3:]:
        again.step(action)
    assert again.done and again.rewards == episode.rewards and np.array_equal(again.obs, episode.obs)
    assert again.ending() == episode.ending() and not episode.ending()[0]


@pytest.mark.parametrize("name", TASKS)
def test_every_setting_of_a_task_matters(name):
    def timeline(params):
        episode = Episode(get_task(name, params), 1)
        while not episode.done:
            episode.step(1 if name in CARTS else 2)
        return episode.obs.tolist(), len(episode.actions)

    base = {"fail_angle": 90, "track": 0.6} if name in CARTS else {}
    for one in TASKS[name].params.declared():
        if one.kind is float and one.name != "track":
            assert timeline(base | {one.name: one.default * 0.7 or 1.0}) != timeline(base), one.name


def test_worlds_tell_a_time_limit_from_a_failure_and_keep_the_final_observation():
    ones = np.ones(4, np.float32)
    for limit, failed in ((3, False), (500, True)):
        task, log = get_task("cartpole", {"max_steps": limit}), []
        worlds = Worlds(task, 1, 7, 0 * ones, ones, 0.5)
        worlds.on_episode = log.append
        while not (step := worlds.step(np.array([1]))).ended[0]:
            pass
        alone = Episode(task, 7, [1] * log[0].length)
        assert (step.terminated[0], step.truncated[0], step.rewards[0]) == (failed, not failed, 0.5)
        assert np.array_equal(step.next_obs[0], alone.obs) and log[0].score == alone.score
        assert np.array_equal(worlds.obs[0], Episode(task, 8).obs)


def test_no_evaluation_start_is_a_training_start():
    starts = sorted(first_seed(seed, evaluation) for seed in range(3) for evaluation in (False, True))
    assert min(np.diff([0, *starts])) >= 2**32


@pytest.mark.parametrize(
    ("name", "cause"), [("Pendulum-v1", "discrete actions"), ("FrozenLake-v1", "vector"), ("Acrobat-v1", "Acrobot-v1")]
)
def test_other_spaces_are_refused(name, cause):
    with pytest.raises(UserError, match=cause):
        get_task(name)


@pytest.mark.parametrize("name", TASKS)
def test_a_rewards_parts_add_up_to_it(name):
    task, rng = TASKS[name], np.random.default_rng(0)
    episode = Episode(task, 3)
    while not episode.done:
        obs, action = episode.obs, int(rng.integers(task.action_space.size))
        reward = episode.step(action)
        parts = task.reward_parts(obs, action, reward, episode.obs, bool(episode.physics.terminated[0]))
        assert sum(parts.values()) == pytest.approx(reward, abs=1e-3)
