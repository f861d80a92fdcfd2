"""What holds for every task."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import played

from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError
from upright.sim.core.rewards import Transitions

CARTS = ["cartpole", "two-poles", "jointed-pole"]


@pytest.mark.parametrize(
    "name",
    ["CartPole", "TwoPoles", "JointedPole", "LanderFixed", "Pendulum", "SwingUp", "DoubleSwingUp", "LanderThrottle"],
)
def test_registered_environments_pass_check_env(name):
    env = gymnasium.make(f"upright/{name}-v0")
    check_env(env.unwrapped, skip_render_check=True)
    assert env.spec.max_episode_steps in (200, 500, 1000)


@pytest.mark.parametrize("name", [*TASKS, "Acrobot-v1"])
def test_rewinding_is_exact_to_the_end(name):
    episode = played(
        name, 5, lambda obs: 0 if name in CARTS else get_task(name).action_space.idle
    )  # a lander falls onto the ground
    again = episode.rewound(len(episode.actions) - 3)
    for action in episode.actions[-3:]:
        again.step(action)
    assert again.done and again.rewards == episode.rewards and np.array_equal(again.obs, episode.obs)
    assert again.ending() == episode.ending() and (name == "rover" or not episode.ending()[0])  # it slips its way there


@pytest.mark.parametrize("name", [name for name in TASKS if not TASKS[name].finite])
def test_every_setting_moves_the_physics_but_those_of_the_reward(name):
    space = TASKS[name].action_space

    def timeline(params):
        episode = Episode(get_task(name, params), 1)
        while not episode.done:
            episode.step([0.7] * space.size if space.continuous else 1 if name in CARTS else 2)
        return episode.obs.tolist(), len(episode.actions)

    base = {"fail_angle": 90, "track": 0.6} if name in CARTS else {}
    left_out = ("track", "friction") if name in ("acrobot", "triple-swing-up") else ("track",)  # those have no ground
    for one in TASKS[name].params.declared():
        if one.kind is float and one.name not in left_out and not one.imperfect:
            assert (timeline(base | {one.name: one.default * 0.7 or 1.0}) == timeline(base)) == one.reward, one.name


@pytest.mark.parametrize(("name", "cause"), [("CartPole-v9", "Unknown"), ("Acrobat-v1", "Acrobot-v1")])
def test_other_spaces_are_refused(name, cause):
    with pytest.raises(UserError, match=cause):
        get_task(name)


@pytest.mark.parametrize("name", TASKS)
def test_a_rewards_parts_add_up_to_it(name):
    task = TASKS[name]
    (space := task.action_space.as_gymnasium()).seed(0)
    episode = Episode(task, 3)
    while not episode.done:
        obs, action = episode.obs, space.sample()
        reward = episode.step(action)
        step = Transitions(
            obs[None], np.array([action]), np.array([reward]), episode.obs[None], episode.physics.terminated
        )
        assert sum(task.reward_parts(task.params, step).values()) == pytest.approx(reward, abs=1e-3)
