"""A diagnosis from the command line and from Python, and the trial of its fix."""

import json
import math
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, shipped

import upright
from upright.agents.studies.fix_trial import FixTrial, fix_plan
from upright.agents.training.config import resolve

FAULTY = Path(__file__).with_name("faulty_environments.py")
FIXTURES = ROOT / "tests" / "fixtures"
TOO_FAST = "cartpole", "dqn", "--steps", 10_000, "--set", "learning_rate=0.5"


def test_train_and_diagnose_say_the_same(cli, tmp_path):
    _, text, _ = cli("train", *TOO_FAST, "--out", tmp_path / "run")
    code, out, _ = cli("diagnose", tmp_path / "run", "--json")
    first = json.loads(out)["findings"][0]
    assert (code, first["kind"], first["try"]) == (0, "rate-too-high", {"learning_rate": 0.005})
    assert first["evidence"] == {"curve": "dead units", "first_step": 5000, "last_step": 10_000}
    assert f"{first['message']}\n  Try: --set learning_rate=0.005\n" in text
    assert upright.diagnose(tmp_path / "run")[0].to_dict() == first


def test_a_stored_run_is_diagnosed_without_its_environments_code(cli, tmp_path):
    source = Path(shutil.copy(FAULTY, tmp_path / "gone.py"))
    run = upright.train(f"{source}:Blind", "ppo", steps=600, out=tmp_path / "run")
    source.unlink()
    _, out, _ = cli("diagnose", tmp_path / "run", "--json")
    assert [one["kind"] for one in json.loads(out)["findings"]] == ["constant-observation"]
    assert upright.diagnose(run) == upright.diagnose(str(tmp_path / "run"))


@pytest.mark.parametrize("run", ["format-1/runs/dqn", "format-2/runs/shaped-fork", "format-3/runs/dyna-q"])
def test_a_sound_run_from_an_earlier_release_has_no_fault(cli, tmp_path, run):
    folder = shutil.copytree(FIXTURES / run, tmp_path / "run")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    code, out, _ = cli("diagnose", folder)
    assert (code, out.startswith("No fault was found")) == (0, True)
    assert before == {path: path.read_bytes() for path in before}


def test_exploded_values_are_found_in_a_run_from_an_earlier_release(cli):
    """Release 0.2 trained it, with `lander dqn --set learning_rate=0.2 --set target_network=false`."""
    _, out, _ = cli("diagnose", FIXTURES / "exploded-run", "--json")
    first = json.loads(out)["findings"][0]
    assert (first["kind"], first["try"]["target_network"]) == ("values-exploded", True)


def test_mistakes_are_refused(cli, tmp_path):
    upright.train("cartpole", "ppo", steps=500, out=tmp_path / "run")
    upright.train("cartpole", "ppo", steps=500, out=tmp_path / "started", start=shipped("cartpole-ppo"))
    for arguments, words in [
        ([tmp_path / "nowhere"], "there is no such folder"),
        ([tmp_path], "it is not a run folder"),
        ([tmp_path / "run", "--set", "gamma=0.9"], "needs --try"),
        ([tmp_path / "run", "--try", "--set", "gama=0.9"], "Did you mean 'gamma'"),
        ([tmp_path / "run", "--try", "--set", "gamma=0.98"], "already has those settings"),
        ([tmp_path / "run", "--try", "--set", "seed=7"], "chooses new seeds"),
        ([tmp_path / "started", "--try", "--set", "gamma=0.9"], "began from a policy"),
    ]:
        code, _, error = cli("diagnose", *arguments)
        assert (code, words in error) == (2, True), error
    with pytest.raises(upright.UserError, match="This is a Policy"):
        upright.diagnose(shipped("cartpole-ppo"))


@pytest.mark.parametrize(
    ("original", "fixed", "verdict"),
    [
        ((10, 11, 12, 13, 14), (400, 450, 480, 500, 500), "helped"),
        ((400, 450, 480, 500, 500), (10, 11, 12, 13, 14), "hurt"),
        ((10, 500, 12, 500, 14), (500, 11, 500, 13, 500), "unclear"),
        ((10, 10, 10, 10, 10), (11, 11, 11, 11, 11), "unclear"),  # every seed is better, by nothing that matters
        ((math.nan,) * 5, (20, 30, 40, 50, 60), "helped"),
    ],
)
def test_the_verdict(original, fixed, verdict):
    trial = FixTrial(original, fixed, solved_score=475)
    assert trial.verdict == verdict
    assert json.loads(json.dumps(trial.to_dict(), allow_nan=False))["verdict"] == verdict


def test_the_two_rows_of_a_trial_differ_only_by_the_fix():
    config = resolve("cartpole", "ppo", {"gravity": 5, "epochs": 2, "episodes": 300, "until_solved": True})
    original, fixed = (arm.config for arm in fix_plan(config, {"gamma": 0.9}).arms())
    assert fixed == original | {"settings": original["settings"] | {"gamma": 0.9}}
    assert (original["task_settings"]["gravity"], original["settings"]["epochs"], original["episodes"]) == (5, 2, 300)


def test_trying_the_fix_shows_that_it_helps(cli, tmp_path):
    cli("train", "cliff", "q-learning", "--steps", 8000, "--set", "learning_rate=0.005", "--out", tmp_path / "run")
    code, out, _ = cli("diagnose", tmp_path / "run", "--try", "--json")
    trial = json.loads(out)["trial"]
    assert (code, trial["verdict"]) == (0, "helped")
    assert trial["fixed"] == [-13] * 5  # the shortest path along the cliff


@pytest.mark.slow
def test_a_harmful_change_of_your_own_is_reported_as_such():
    run = upright.train("cliff", "q-learning", steps=8000)
    with pytest.raises(upright.UserError, match="no setting to try"):
        upright.try_fix(run)
    assert upright.try_fix(run, {"learning_rate": 0.005}).verdict == "hurt"
