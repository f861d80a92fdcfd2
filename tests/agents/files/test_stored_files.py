"""Stored files: what ships, what earlier releases wrote, and what is wrong with bad ones."""

import contextlib
import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import safetensors
from helpers import DISCRETE, ROOT, finished, same_weights, shipped
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import upright
from upright.agents.files import library
from upright.agents.files.replay import load_replay
from upright.agents.support.disk import SAVED_MODELS
from upright.agents.support.tensor_tree import pack
from upright.agents.training.evaluation import evaluate
from upright.sim.catalogue import get_task
from upright.sim.core.errors import UserError

FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
GOOD = upright.load_policy(FIXTURES / "runs" / "ppo").state()
SWINGER = upright.load_policy(FIXTURES.with_name("format-2") / "runs" / "sac").state()
CARTS = ["cartpole", "two-poles", "jointed-pole"]
PAPERS = ["cem", "reinforce", "actor-critic", "q-actor-critic", "a2c", "q-learning", "dqn", "double-dqn", "ppo"]
SHIPPED = [*CARTS, "lander", "lander-fixed"]


@pytest.mark.parametrize("algorithm", DISCRETE)
def test_a_policy_survives_its_file(tmp_path, algorithm):
    policy = finished("two-poles", algorithm, steps=1500, gravity=7, seed=3).best
    policy.save(path := tmp_path / "a.safetensors")
    again = upright.load_policy(path)
    assert same_weights(policy, again) and again.settings == policy.settings and again.task.params.gravity == 7
    with safetensors.safe_open(path, "numpy") as file:
        found = file.metadata()
    assert [found[key] for key in ("format", "task", "algorithm", "seed")] == ["3", "two-poles", algorithm, "3"]
    assert float(found["score"]) == policy.score


def test_a_policy_ships_for_every_pair_within_10_mb():
    wanted = {(task, algorithm) for task in SHIPPED for algorithm in PAPERS} | {(task, "lqr") for task in CARTS}
    assert {(entry.task, entry.algorithm) for entry in library.entries("shipped")} >= wanted
    assert sum(path.stat().st_size for path in SAVED_MODELS.iterdir()) < 10_000_000


@pytest.mark.parametrize("task", SHIPPED)
def test_shipped_scores_are_true(task):
    for entry in library.entries("shipped"):
        if entry.task == task:
            scores = evaluate(upright.load_policy(entry.path), 400 if task in CARTS else 12, seed=5000)
            assert scores.mean == pytest.approx(
                entry.score, abs=15 if task in CARTS else 60 if task == "lander" else 25
            ), entry.name
    assert library.best_shipped(task).score >= (500 if task in CARTS else 280 if task == "lander" else 200)


@pytest.mark.parametrize(
    ("task", "mark", "leeway"),
    [("pendulum", -150, 30), ("swing-up", 870, 10), ("double-swing-up", 850, 30), ("lander-throttle", 280, 60)],
)
def test_shipped_continuous_policies_reach_their_marks(task, mark, leeway):
    entries = [entry for entry in library.entries("shipped") if entry.task == task]
    assert {"ppo", "sac"} <= {entry.algorithm for entry in entries} and library.best_shipped(task).score >= mark
    for entry in entries:
        policy = upright.load_policy(entry.path)
        scores = evaluate(policy, 4 if entry.algorithm == "mpc" else 200 if policy.task.batched else 12, seed=5000)
        assert scores.mean == pytest.approx(entry.score, abs=leeway), entry.name


@pytest.mark.parametrize("task", CARTS)
def test_the_best_cart_policy_and_lqr_hold_in_pymunk(task):
    for policy in (upright.load_policy(library.best_shipped(task).path), shipped(f"{task}-lqr")):
        assert evaluate(policy, 10, task=get_task(task, {"physics": "pymunk"})).mean >= 475


BAD_POLICIES = {
    "empty": b"",
    "cut off": pack(GOOD, "policy", 1)[:-9],
    "pickle": pickle.dumps({"weights": [1, 2]}),
    "not a safetensors": b"hello there, this is text",
    "not an Upright policy": safetensors.numpy.save({"w": np.zeros(3)}),
    "newer Upright": pack(GOOD, "policy", 4),
    "NaN": pack(GOOD | {"scale": GOOD["scale"] * np.nan}, "policy", 1),
    "scaling has shape": pack(GOOD | {"scale": GOOD["scale"][:3]}, "policy", 1),
    "wrong shape for lander": pack(GOOD | {"task": "lander", "task_settings": {}}, "policy", 1),
    "bounds do not match": pack(SWINGER | {"bounds": None}, "policy", 2),
    "other bounds": pack(SWINGER | {"bounds": SWINGER["bounds"] / 2}, "policy", 2),
    "lowest action is above": pack(SWINGER | {"bounds": -SWINGER["bounds"]}, "policy", 2),
    "not continuous, unlike those of pendulum": pack(GOOD | {"task": "pendulum", "task_settings": {}}, "policy", 2),
    "'actor' is missing": pack({key: value for key, value in GOOD.items() if key != "actor"}, "policy", 1),
}


@pytest.mark.parametrize("cause", BAD_POLICIES)
def test_a_bad_policy_is_refused_by_name(tmp_path, cause):
    (tmp_path / "x.safetensors").write_bytes(BAD_POLICIES[cause])
    with pytest.raises(UserError) as refusal:
        upright.load_policy(tmp_path / "x.safetensors")
    assert cause in str(refusal.value).replace(str(tmp_path), "")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.integers(0, 1500), st.binary(min_size=1, max_size=2))
def test_a_damaged_policy_loads_or_gives_a_message(tmp_path, at, damage):
    data = pack(GOOD, "policy", 1)
    (tmp_path / "x.safetensors").write_bytes(data[:at] + damage + data[at + len(damage) :])
    with contextlib.suppress(UserError):
        assert upright.load_policy(tmp_path / "x.safetensors").act(np.zeros(4)) in (0, 1)


def test_a_policy_whose_actions_are_numbered_unlike_its_tasks_is_refused(tmp_path):
    (tmp_path / "x.safetensors").write_bytes(pack(GOOD | {"first_action": 3}, "policy", 1))
    with pytest.raises(UserError, match="numbered from 3"):
        upright.load_policy(tmp_path / "x.safetensors")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(5 * 2**20)
    with pytest.raises(UserError, match="the limit is 4 MB"):
        load_replay(tmp_path / "huge.json")


MINIMAL = {"format": 1, "task": "lander", "seed": 7, "actions": [0, 2, 2], "score": -3.5}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_smallest_replay_is_valid(tmp_path, encoding):
    (tmp_path / "r.json").write_text(json.dumps(MINIMAL | {"note": "é"}, indent=1), encoding=encoding, newline="\r\n")
    assert load_replay(tmp_path / "r.json").episode().actions == [0, 2, 2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 9}, "newer Upright"),
        ({"actions": [0, 4]}, "no action 4"),
        ({"actions": [0] * 900}, "its episode ends after"),
        ({"actions": [0, 1.0]}, "step 2, lander takes a whole number as its action, not 1.0"),
        ({"actions": [[0.5, 0.5]]}, "whole number"),
        ({"actions": [True]}, "whole number"),
        (
            {"task": "pendulum", "actions": [[1], [float("nan")]]},
            "step 2, pendulum takes its torque from -2 to 2, not nan",
        ),
        ({"task": "pendulum", "actions": [[-2.01]]}, "from -2 to 2, not -2.01"),
        ({"task": "pendulum", "actions": [[10**400]]}, "from -2 to 2"),
        ({"task": "pendulum", "actions": [[0.1, 0.2]]}, "a list of 1 number"),
        ({"task": "pendulum"}, "a list of 1 number as its action, not 0"),
        ({"task": "swing-up", "actions": [["0.5"]]}, "a list of 1 number"),
        ({"task": "swing-up", "actions": [[[0.5]]]}, "a list of 1 number"),
        ({"task": "lander-throttle", "actions": [[0, None]]}, "a list of 2 numbers"),
        ({"task": "lander-throttle", "actions": [[0, float("inf")]]}, "side engines from -1 to 1, not inf"),
        ({"seed": -1}, "seed"),
        ({"task": "landr"}, "'lander'"),
        ({"task": "trap:Trap-v0"}, "--import trap"),
    ],
)
def test_a_bad_replay_is_refused_by_name(tmp_path, change, cause):
    (tmp_path / "r.json").write_text(json.dumps(MINIMAL | change))
    with pytest.raises(UserError, match=cause):
        load_replay(tmp_path / "r.json").episode()


def test_one_bad_file_never_hides_the_rest(home):
    good = library.keep_policy(shipped("cartpole-ppo"), "good")
    for number, data in enumerate(BAD_POLICIES.values()):
        good.with_stem(f"bad {number}").write_bytes(data)
    (home / "runs" / "hollow").mkdir(parents=True)
    listed = {entry.name: entry for entry in library.entries("policy")}
    assert len(listed) == len(BAD_POLICIES) + 1 and listed["good"].task == "cartpole" and listed["bad 0"].problem
    assert library.entries("run")[0].problem


def test_names_never_overwrite_or_leave_the_library(home):
    first, second = (library.keep_policy(replace(shipped("cartpole-ppo"), seed=n), "../mine: v1.5") for n in (1, 2))
    assert first != second and first.parent == second.parent == home / "policies"
    entry = next(entry for entry in library.entries("policy") if entry.path == second)
    with pytest.raises(UserError, match="already called"):
        library.rename(entry, first.stem)
    assert upright.load_policy(library.rename(entry, "Écureuil 2.0")).seed == 2
    with pytest.raises(UserError, match="cannot be renamed"):
        library.rename(library.entries("shipped")[0], "mine")
