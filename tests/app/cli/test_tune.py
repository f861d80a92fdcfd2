"""`upright tune` and `upright.tune`. These searches end when their few values are used up, and not by the clock."""

import csv
import json
import shutil
import tomllib

import pytest
from helpers import ROOT, start, wait_until

import upright
from upright.agents.algorithms.q_learning import QLearning
from upright.agents.search.record import Record

SMALL = ["cliff", "q-learning", "--by", "steps", "--seconds", 600, "--steps", 40_000, "--workers", 1]


@pytest.mark.slow
def test_a_rate_that_cannot_learn_is_mended_and_train_takes_the_result(cli, tmp_path):
    (tmp_path / "slow.toml").write_text("learning_rate = 0.001")
    command = "tune", *SMALL, "--config", tmp_path / "slow.toml", "--out", tmp_path / "s", "--json"
    code, out, _ = cli(*command, "--search", "learning-rate=0.002,0.5")
    result = json.loads(out)
    assert (code, result["verdict"], result["settings"]) == (0, "better", {"learning_rate": 0.5})
    assert (result["confirmation"]["winner"]["solved"], result["confirmation"]["start"]["solved"]) == (30, 0)
    assert "better than your starting settings" in (tmp_path / "s" / "report.html").read_text(encoding="utf-8")
    with (tmp_path / "s" / "trials.csv").open() as file:
        assert next(csv.DictReader(file))["learning_rate"] == "0.5"
    assert json.loads(cli("train", "cliff", "q-learning", "--config", result["config"], "--json")[1])["solved"]

    assert json.loads(cli(*command, "--search", "learning_rate=0.5,0.002")[1]) == result  # it is not run again
    code, _, error = cli(*command, "--search", "learning_rate=0.002,0.9")
    assert code == 2 and "the settings to search" in error


def test_a_winner_that_is_no_better_leaves_the_preset_in_best_toml(plugins_undone):
    class Mine(QLearning):
        """The workers cannot import this class, as they could not one from a notebook."""

    options = {"by": "steps", "seconds": 600, "workers": 1, "steps": 20_000}
    found = upright.tune("cliff", Mine, search={"learning_rate": [0.001, 0.002]}, **options)
    preset = found.results.plan.start
    assert (found.verdict, found.best) == ("no better", preset) and found.to_pandas().trial[0] == 0
    assert tomllib.loads(found.config.read_text(encoding="utf-8"))["settings"].items() >= preset.items()
    for text in (repr(found), found._repr_html_(), found.report.read_text(), found.config.read_text()):
        assert "The winner is no better than the preset" in text


@pytest.mark.slow
def test_a_killed_search_keeps_its_runs_and_carries_on(cli, tmp_path):
    command = "tune", *SMALL, "--search", "learning_rate=0.001:0.1", "--out", tmp_path / "s"
    with start(*command) as process:
        wait_until(lambda: (tmp_path / "s" / "search.json").exists() and Record.read(tmp_path / "s").run_count)
        process.kill()
    before = Record.read(tmp_path / "s")
    assert not before.finished and cli(*command)[0] == 0
    after = Record.read(tmp_path / "s")
    assert after.finished and after.spent > before.spent and (tmp_path / "s" / "best.toml").exists()
    for old, new in zip(before.trials, after.trials, strict=False):
        assert (new.settings, new.runs[: len(old.runs)]) == (old.settings, old.runs)


def test_a_stored_search_resumes(cli, tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "format-1" / "search", tmp_path / "s")
    before = Record.read(folder)
    code, out, _ = cli("resume", folder)
    assert code == 0 and not before.finished and "On 30 fresh seeds" in out
    assert Record.read(folder).trials[0].runs[0] == before.trials[0].runs[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--seconds", "0"], "seconds"),
        (["--by", "luck"], "luck"),
        (["--search", "lerning_rate"], "learning_rate"),
        (["--search", "gravity"], "algorithm's own settings"),
        (["--search", "gamma=0.9"], "from 2 to"),
        (["--search", "gamma=0.9:7"], "gamma"),
        (["--search", "hidden=8:64"], "no range"),
        (["--search", "gamma", "--search", "Gamma"], "twice"),
        (["--search", "gamma", "--set", "gamma=0.9"], "both fixed and searched"),
    ],
)
def test_a_mistake_is_refused_before_a_folder_is_made(cli, tmp_path, arguments, cause):
    code, _, error = cli("tune", "cartpole", "ppo", "--out", tmp_path / "s", *arguments)
    assert code == 2 and cause in error and not (tmp_path / "s").exists()


def test_a_folder_of_other_things_or_a_damaged_search_is_refused(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "is not a search" in cli("tune", "cartpole", "ppo", "--out", tmp_path)[2]
    (tmp_path / "search.json").write_text('{"format": 1, "trials": 3}')
    code, _, error = cli("tune", "cartpole", "ppo", "--out", tmp_path)
    assert code == 2 and "search.json" in error
