"""Runs named by what differs."""

import tomllib

from helpers import FORMAT_1

from upright.agents.files.run_names import Described, differences
from upright.agents.training.config import resolve, stored_config


def names(*runs):
    return differences([Described.of(config.to_dict()) for config in runs])


def ppo(preset=None, **values):
    return resolve("cartpole", "ppo", values, preset=preset)


def test_a_few_settings_are_all_named_with_the_seed_last():
    assert names(ppo(learning_rate=0.002), ppo(seed=3, learning_rate=0.01, steps=5)) == [
        "learning rate 0.002, seed 0",
        "learning rate 0.01, seed 3",
    ]
    assert names(ppo(), ppo("textbook"), resolve("cartpole", "dqn")) == ["ppo, tuned", "ppo, textbook", "dqn"]
    assert names(ppo(steps=10), ppo(steps=20)) == ["steps 10", "steps 20"]


def test_among_many_only_the_unusual_ones_are():
    runs = ppo(), ppo(clipping=False), ppo(hidden="8,8"), ppo(gravity=3), ppo(cost_angle=1, seed=2)
    assert names(*runs) == ["", "clipping off", "hidden 8×8", "gravity 3", "cost angle 1, seed 2"]


def test_a_fork_is_named_by_its_change():
    changes = [{"tick": 5, "step": 5000, "name": "learning_rate", "value": 0.01}]
    assert names(ppo(), ppo(changes=changes)) == ["", "learning rate 0.01 from step 5,000"]


def test_settings_that_an_earlier_release_lacked_set_nothing_apart():
    old = tomllib.loads((FORMAT_1 / "runs" / "ppo" / "config.toml").read_text())
    assert differences([Described.of(old), Described.of(stored_config(old).to_dict())]) == ["", ""]


def test_a_changed_design_is_named_without_the_discount_that_follows_from_it():
    def named(*runs):
        shared = {"task": "mine (rig)", "algorithm": "ppo", "preset": "tuned"}
        configs = [shared | {"task_settings": {"rig": rig}, "settings": {"gamma": gamma}} for rig, gamma in runs]
        return differences(list(map(Described.of, configs)))

    first, second = named(("small\n", 0.98), ("large\n", 0.99))
    assert first != second and first.startswith("design #") and "gamma" not in first + second
    assert named(("small\n", 0.98), ("small\n", 0.9)) == ["gamma 0.98", "gamma 0.9"]
