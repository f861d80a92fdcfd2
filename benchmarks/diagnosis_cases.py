"""The broken and the healthy runs that diagnosis.py measures, and an environment of the kind that users write."""

import random
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from upright.agents.training.config import resolve


class Reach(gymnasium.Env):
    """Move a point to the middle of a line in 20 steps. Each step costs its distance, times `pay`."""

    observation_space = gymnasium.spaces.Box(-2, 2, (1,), np.float32)
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self, pay=1.0):
        self.pay = pay

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.uniform(-1, 1), 0
        return np.array([self.place], np.float32), {}

    def step(self, action):
        self.place = min(max(self.place + 0.1 * (action - 1), -2), 2)
        self.steps += 1
        return np.array([self.place], np.float32), -self.pay * abs(self.place), False, self.steps >= 20, {}


REACH = f"{__file__}:Reach"
# Each task and algorithm, with a budget of steps in which its tuned preset learns much.
PAIRS = [
    ("cartpole", "ppo", 40_000),
    ("cartpole", "dqn", 30_000),
    ("cartpole", "a2c", 50_000),
    ("cartpole", "reinforce", 60_000),
    ("cartpole", "q-learning", 60_000),
    ("cartpole", "actor-critic", 40_000),
    ("cartpole", "double-dqn", 30_000),
    ("two-poles", "ppo", 80_000),
    ("two-poles", "a2c", 120_000),
    ("two-poles", "cem", 80_000),
    ("jointed-pole", "reinforce", 100_000),
    ("jointed-pole", "double-dqn", 60_000),
    ("pendulum", "sac", 25_000),
    ("pendulum", "td3", 25_000),
    ("pendulum", "ppo", 120_000),
    ("pendulum", "reinforce", 300_000),
    ("lander-fixed", "ppo", 100_000),
    ("cliff", "q-learning", 10_000),
    ("cliff", "dqn", 25_000),
    ("windy", "sarsa", 15_000),
    ("windy", "dqn", 20_000),
    ("maze", "dyna-q", 5000),
    ("maze", "q-learning", 10_000),
    ("maze", "a2c", 80_000),
    ("lake", "q-learning", 100_000),
    ("lake", "double-dqn", 30_000),
    ("rover", "ppo", 30_000),
    ("bandit", "q-learning", 2000),
]
NEAR_THE_PAD = {"weight_distance": 5, "weight_speed": 0, "weight_tilt": 0, "weight_legs": 0, "weight_ending": 0}
# Task, algorithm, steps, the fault's name, its settings, and the settings of the same run when it is sound.
OTHER_FAULTS = [
    ("lander", "dqn", 60_000, "no target network", {"learning_rate": 0.2, "target_network": False}, {}),
    ("lander", "ppo", 60_000, "paid for nearing the pad", NEAR_THE_PAD, {}),
    ("lander-fixed", "ppo", 100_000, "paid for nearing the pad", NEAR_THE_PAD, {}),
    ("lander-fixed", "ppo", 100_000, "paid for burning fuel", {"weight_fuel": -10}, {}),
    ("lander-fixed", "ppo", 100_000, "paid for crashing", {"weight_ending": -5}, {}),
    ("lander-fixed", "dqn", 80_000, "paid for tilting", {"weight_tilt": -5}, {}),
    ("buggy", "ppo", 60_000, "rate / 100", {"learning_rate": 3e-5}, {}),
    ("buggy", "ppo", 60_000, "rate x 50", {"learning_rate": 0.15}, {}),
    (REACH, "dqn", 8000, "pays millions", {"pay": 1e6}, {"pay": 1e6, "reward_scale": 1e-4}),
    (REACH, "dqn", 8000, "pays thousandths", {"pay": 1e-4}, {"pay": 1e-4, "reward_scale": 1000}),
    (REACH, "ppo", 10_000, "rate / 300", {"learning_rate": 1e-5}, {}),
    (REACH, "a2c", 10_000, "pays thousandths", {"pay": 1e-4}, {"pay": 1e-4, "reward_scale": 1000}),
    # Here the preset itself fails.
    ("cliff", "ppo", 100_000, "the preset", {}, {"entropy_bonus": 0.2, "reward_scale": 0.01}),
    ("maze", "dqn", 30_000, "the preset", {}, {"explore_steps": 90_000, "epsilon_end": 0.3}),
    ("maze", "cem", 300_000, "the preset", {}, {"start_deviation": 3, "population": 500}),
    ("lake", "reinforce", 200_000, "the preset", {}, {"entropy_bonus": 0.1}),
]
# Sound runs that are slow, or noisy, or stop long before they could solve their tasks.
SLOW = [
    ("lander", "ppo", 40_000, {}),
    ("lander", "dqn", 50_000, {}),
    ("lander-fixed", "a2c", 300_000, {}),
    ("lander-fixed", "reinforce", 200_000, {}),
    ("lander-fixed", "q-learning", 200_000, {}),
    ("lander-fixed", "double-dqn", 120_000, {}),
    ("lander-throttle", "sac", 50_000, {}),
    ("swing-up", "ppo", 600_000, {}),
    ("swing-up", "sac", 80_000, {}),
    ("double-swing-up", "ppo", 300_000, {}),
    ("hopper", "ppo", 120_000, {}),
    ("rocket", "ppo", 120_000, {}),
    ("crawler", "ppo", 100_000, {}),
    ("pendulum", "a2c", 600_000, {}),
    ("jointed-pole", "a2c", 300_000, {}),
    ("two-poles", "dqn", 150_000, {}),
    ("two-poles", "q-actor-critic", 200_000, {}),
    ("cartpole", "monte-carlo", 200_000, {}),
    ("cartpole", "ppo", 60_000, {"preset": "textbook"}),
    ("cartpole", "reinforce", 100_000, {"preset": "textbook"}),
    ("cliff", "sarsa", 15_000, {}),
    ("cliff", "q-learning", 15_000, {"preset": "textbook"}),
    ("cliff", "monte-carlo", 200_000, {}),
    ("maze", "value-iteration", 10_000, {}),
    ("lake", "policy-iteration", 10_000, {}),
    ("lake", "a2c", 200_000, {}),
    ("bandit", "ppo", 20_000, {}),
    (REACH, "ppo", 20_000, {}),
    (REACH, "dqn", 10_000, {}),
    (REACH, "ppo", 20_000, {"pay": 100}),
]


class Case(NamedTuple):
    task: str
    algorithm: str
    label: str
    settings: dict[str, Any]
    sound: dict[str, Any] | None = None  # for a broken run, the settings that are known to work

    @property
    def name(self):
        return f"{self.task.rpartition(':')[2]} {self.algorithm}, {self.label}"

    def config(self, settings=None):
        return resolve(self.task, self.algorithm, self.settings if settings is None else settings)


def _faults(s):
    """Ways to break a run whose settings are `s`. An algorithm gets those whose settings it has."""
    rate, is_table = s.get("learning_rate", 0), "tilings" in s
    found = {
        "rate / 100": {"learning_rate": max(rate / 100, 1e-4 if is_table else 1e-6)},
        "short discount": {"gamma": 0.5},
        "no exploration": {"epsilon_start": 0, "epsilon_end": 0} | ({"start_value": 0, "ucb": 0} if is_table else {}),
        "narrow actions": {"action_deviation": 0.01, "entropy_bonus": 0},
        "no noise": {"exploration": 0, "warmup_steps": 0},
        "narrow search": {"start_deviation": 0.001, "added_variance": 0},
        "no clip": {"clipping": False, "epochs": 30},
        "tiny memory": {"memory": 100},
        "no target network": {"target_network": False, "learning_rate": 10 * rate},
    }
    if not is_table:
        found |= {"rate x 30": {"learning_rate": 30 * rate}, "huge rewards": {"reward_scale": 1000}}
        found |= {"tiny rewards": {"reward_scale": 1e-4}}
    return {label: values for label, values in found.items() if values.keys() <= s.keys()}


def _sound_changes(s):
    """Settings that differ from the preset, and that a practitioner would call reasonable."""
    rate = s.get("learning_rate", 0)
    found = {
        "half the rate": {"learning_rate": max(rate / 2, 1e-4)},
        "a third of the reward scale": {"reward_scale": s.get("reward_scale", 0) / 3},
        "another network": {"hidden": [48, 48], "learning_rate": rate * 0.7},
        "no entropy bonus": {"entropy_bonus": 0},
        "less epsilon": {"epsilon_end": 0.01},
    }
    return {label: values for label, values in found.items() if values.keys() <= s.keys()}


def _bold_changes(s):
    """Settings that are far from the preset. A run with one counts as healthy only if it solves its task."""
    rate, scale = s.get("learning_rate", 0), s.get("reward_scale", 0)
    found = {
        "a tenth of the rate": {"learning_rate": max(rate / 10, 1e-4)},
        "ten times the reward scale": {"reward_scale": 10 * scale},
        "a tenth of the reward scale": {"reward_scale": scale / 10},
        "gamma 0.9": {"gamma": 0.9},
    }
    if "hidden" in s:
        found["three times the rate"] = {"learning_rate": 3 * rate}
    return {label: values for label, values in found.items() if values.keys() <= s.keys()}


def _every_case():
    broken, healthy, bold = [], [], []
    for task, algorithm, steps in PAIRS:
        config, budget = resolve(task, algorithm), {"steps": steps}
        s = config.settings.model_dump()
        for label, values in _faults(s).items():
            if label != "narrow actions" or config.task.action_space.continuous:
                broken.append(Case(task, algorithm, label, budget | values, budget))
        changes = _sound_changes(s) | {"the preset": {}, "twice the steps": {"steps": 2 * steps}}
        changes["a quarter of the steps"] = {"steps": steps // 4}
        healthy += [Case(task, algorithm, label, budget | values) for label, values in changes.items()]
        bold += [Case(task, algorithm, label, budget | values) for label, values in _bold_changes(s).items()]
    for task, algorithm, steps, label, values, sound in OTHER_FAULTS:
        broken.append(Case(task, algorithm, label, {"steps": steps} | values, {"steps": steps} | sound))
    for task, algorithm, steps, values in SLOW:
        healthy.append(Case(task, algorithm, f"{steps} steps {values or ''}".strip(), {"steps": steps} | values))
    return broken, healthy, bold


def half(held_out):
    """The broken, the healthy and the bold cases of one half. Each case has a seed of its own."""
    halves = []
    for cases in _every_case():
        random.Random(0).shuffle(cases)
        seeded = [case._replace(settings=case.settings | {"seed": seed}) for seed, case in enumerate(cases)]
        halves.append(sorted(seeded[int(held_out) :: 2], key=lambda case: case.name))
    return halves
