"""Sensor noise, delay, varied constants and pushes, held against Gymnasium and against the plain tasks."""

import gymnasium
import numpy as np
import pytest
from helpers import NEEDS_BOX2D

import upright
from upright.agents.files.replay import Replay
from upright.sim.catalogue import TASKS, get_task, is_standard
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError
from upright.sim.core.worlds import Worlds

CHANGING = {"sensor_noise": 0.1, "delay": 2, "vary": 0.3, "pushes": 1}
KINDS = [
    ("cartpole", {}),
    ("jointed-pole", {"physics": "pymunk"}),
    ("pendulum", {}),
    ("double-swing-up", {}),
    ("lander-throttle", {}),
    pytest.param("lander", {"physics": "box2d"}, marks=NEEDS_BOX2D),
    ("hopper", {}),
]


def random_actions(task, count):
    space = task.action_space.as_gymnasium()
    space.seed(0)
    return [space.sample() for _ in range(count)]


def observations(task, seed, actions):
    episode = Episode(task, seed)
    seen = [episode.obs]
    for action in actions:
        if not episode.done:
            episode.step(action)
            seen.append(episode.obs)
    return np.array(seen)


def test_a_perfect_world_is_not_wrapped_and_is_stored_as_before():
    task = get_task("cartpole", {"delay": 0, "hide": "none"})
    assert type(task.physics(1)).__name__ == "BalancingCarts" and task.input_layout is None and is_standard(task)
    assert not task.params.model_dump(mode="json").keys() & {*CHANGING, "hide", "history"}
    assert task.configured({"delay": 3}).params.model_dump(mode="json")["delay"] == 3


@pytest.mark.parametrize(("name", "settings"), [*KINDS, ("Acrobot-v1", {})])
def test_a_delay_is_the_plain_task_with_idle_actions_first(name, settings):
    plain = get_task(name, settings)
    actions = random_actions(plain, 20)
    late = observations(plain.configured({"delay": 3}), 5, actions)
    assert np.array_equal(late, observations(plain, 5, [plain.action_space.idle] * 3 + actions[:-3]))


@pytest.mark.parametrize("name", ["lander", "hopper", "MountainCar-v0"])
def test_sensor_noise_is_a_share_of_each_spread_and_leaves_the_motion_and_contacts_alone(name):
    plain = get_task(name)
    noisy = plain.configured({"sensor_noise": 0.2})
    actions = random_actions(plain, 50)
    errors = np.vstack([observations(noisy, seed, actions) - observations(plain, seed, actions) for seed in range(20)])
    variables = plain.measured_space.variables
    wanted = [0 if one.name.endswith(("down", "touching")) else 0.2 * one.spread for one in variables]
    np.testing.assert_allclose(errors.std(0), wanted, rtol=0.15)
    assert abs(np.corrcoef(errors[1:, 0], errors[:-1, 0])[0, 1]) < 0.15


def test_a_varied_cart_is_gymnasiums_with_the_drawn_constants():
    task = get_task("cartpole", {"vary": 0.5})
    drawn = [Episode(task, seed).physics.disturbance(0).factors for seed in range(100)]
    factors = np.array([list(one.values()) for one in drawn])
    assert 0.5 <= factors.min() < 0.52 and 1.48 < factors.max() <= 1.5
    assert np.abs(np.corrcoef(factors.T) - np.eye(5)).max() < 0.3

    env = gymnasium.make("CartPole-v1").unwrapped
    env.length *= drawn[7]["pole_length"]
    env.masspole *= drawn[7]["pole_mass"]
    env.masscart *= drawn[7]["cart_mass"]
    env.gravity *= drawn[7]["gravity"]
    env.force_mag *= drawn[7]["force"]
    env.total_mass, env.polemass_length = env.masspole + env.masscart, env.masspole * env.length
    actions = [0, 1, 1, 0, 0, 1]
    theirs = [env.reset(seed=7)[0], *(env.step(action)[0] for action in actions)]
    np.testing.assert_allclose(observations(task, 7, actions), theirs, atol=1e-6)
    assert Episode(task, 7).scene().lengths == pytest.approx([2 * env.length])


@pytest.mark.parametrize(("name", "settings"), KINDS)
def test_each_varied_constant_moves_the_physics_as_in_a_plain_task(name, settings):
    plain = get_task(name, settings)
    task, actions = plain.configured({"vary": 0.3}), random_actions(plain, 12)
    factors = Episode(task, 2).physics.disturbance(0).factors
    wanted = observations(plain.with_factors(factors), 2, actions)
    np.testing.assert_allclose(observations(task, 2, actions), wanted, atol=1e-4)
    usual = observations(plain, 2, actions)
    for constant in factors:
        assert not np.array_equal(observations(plain.with_factors({constant: 1.3}), 2, actions), usual), constant


@pytest.mark.parametrize(("name", "settings"), [*KINDS, ("acrobot", {}), ("rocket", {})])
def test_a_shove_moves_the_body_the_way_that_it_is_drawn(name, settings):
    plain = get_task(name, settings)
    task = plain.configured({"pushes": 1})
    for seed in range(200):
        episode = Episode(task, seed, [plain.action_space.idle])
        if abs(push := episode.physics.disturbance(0).push) > task.usual_push / 4:
            break
    episode.step(plain.action_space.idle)
    moved = episode.scene().shoved_at[0] - Episode(plain, seed, episode.actions).scene().shoved_at[0]
    assert moved * push > 0


def test_shoves_come_about_once_a_second():
    episode = Episode(get_task("pendulum", {"pushes": 2, "max_steps": 4000}), 0)
    pushes = []
    while not episode.done:
        episode.step([0.0])
        pushes.append(episode.physics.disturbance(0).push)
    assert 160 < np.count_nonzero(pushes) < 230  # in 200 seconds
    assert -0.66 <= min(pushes) < -0.6 and 0.6 < max(pushes) <= 0.66


@NEEDS_BOX2D
def test_a_seed_gives_the_same_imperfections_in_both_of_the_landers_physics():
    task = get_task("lander", CHANGING | {"gravity": 20, "wind": 10})
    actions = random_actions(task, 35)
    np.testing.assert_allclose(observations(task, 4, actions), observations(task.judged, 4, actions), atol=0.03)


@pytest.mark.parametrize(("name", "settings"), [("lander", CHANGING), ("hopper", CHANGING | {"vary": 0})])
def test_the_simulator_gymnasium_and_a_replay_repeat_an_episode(name, settings):
    task = get_task(name, settings)
    actions = random_actions(task, 30)
    wanted = observations(task, 9, actions)
    sim = upright.simulator(name, **settings)
    states = sim.reset([8, 9, 10])
    env = gymnasium.make(f"upright/{name.title()}-v0", **dict(task.params))
    assert np.array_equal(env.reset(seed=9)[0], wanted[0])
    for action, obs in zip(actions, wanted[1:], strict=False):
        states, *_ = sim.step(states, [action] * 3)
        assert np.array_equal(sim.observe(states)[1], obs) and np.array_equal(env.step(action)[0], obs)
    stored = Replay.of(Episode(task, 9, actions[: len(wanted) - 1])).model_dump_json()
    assert np.array_equal(Replay.model_validate_json(stored).episode().obs, wanted[-1])


def test_a_designed_reward_is_of_the_true_state_and_the_action_that_took_effect():
    shaped = {"weight_effort": 3, "weight_angle": 0.5}
    actions = [[2.0], [-1.0], [0.5], [1.0]]

    def rewards(settings, torques):
        worlds = Worlds(get_task("pendulum", settings), 1, 0, np.zeros(3), np.ones(3), 1.0)
        sim = upright.simulator("pendulum", **settings)
        states, found = sim.reset([0]), []
        for torque in torques:
            states, reward, _ = sim.step(states, [torque])
            assert worlds.step(np.array([torque]) / 2).rewards == pytest.approx(reward)
            found.append(reward[0])
        return found

    assert rewards(shaped | {"sensor_noise": 1, "delay": 1}, actions) == rewards(shaped, [[0.0], *actions[:-1]])


def test_the_fixed_lander_keeps_its_start_but_needs_many_episodes_under_noise():
    task = get_task("lander-fixed", {"sensor_noise": 0.1})
    assert not task.deterministic and get_task("lander-fixed", {"delay": 1}).deterministic
    assert np.array_equal(Episode(task, 1).physics.exact_obs[0], Episode(TASKS["lander-fixed"], 2).obs)


def test_an_environments_own_delay_keeps_its_name():
    class Late(gymnasium.Env):
        observation_space, action_space = gymnasium.spaces.Box(-99, 99, (2,)), gymnasium.spaces.Discrete(2)

        def __init__(self, delay=0):
            self.delay = delay

        def reset(self, seed=None, options=None):
            return np.zeros(2, np.float32), {}

        def step(self, action):
            return np.array([self.delay, action], np.float32), 0.0, False, False, {}

    task = get_task(Late, {"delay": 70, "delay_": 1, "max_steps": 5})
    assert observations(task, 0, [1, 1]).tolist() == [[0, 0], [70, 0], [70, 1]]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("lake", {"sensor_noise": 0.1}, "measured numbers"),
        ("Blackjack-v1", {"history": 2}, "measured numbers"),
        ("Acrobot-v1", {"vary": 0.1}, "access to the physics"),
        ("cartpole", {"hide": "pole angel"}, "pole angle"),
        ("pendulum", {"hide": "Angle, SPEEDS"}, "would see nothing"),
        ("cartpole", {"obs_noise": 0.1}, "Did you mean 'sensor_noise'"),
        ("cartpole", {"history": 0}, "history"),
    ],
)
def test_a_mistake_is_named(name, settings, message):
    with pytest.raises(UserError, match=message):
        get_task(name, settings)
