"""`upright eval --sweep`."""

import csv
import json

import pytest

POLICY = "eval", "cartpole-ppo", "--episodes", 10, "--seed", 3


def test_each_value_scores_what_eval_gives_with_that_setting(cli):
    result = json.loads(cli(*POLICY, "--sweep", "Gravity=30, 9.8", "--set", "force=1", "--json")[1])
    alone = json.loads(cli(*POLICY, "--set", "gravity=30", "--set", "force=1", "--json")[1])
    assert [entry["value"] for entry in result["sweep"]] == [30, 9.8] and result["trained"] == {"gravity": 9.8}
    assert result["sweep"][0]["mean"] == alone["mean"] < result["sweep"][1]["mean"]


def test_two_settings_make_a_table_a_file_and_a_figure(cli, tmp_path):
    """The policy balances, so its score is the time limit, until its force is too weak."""
    both = *POLICY, "--sweep", "max_steps=50,200", "--sweep", "force=10,0.1"
    lines = [line.split() for line in cli(*both, "--out", tmp_path / "map.png")[1].splitlines()]
    assert lines[2] == ["max_steps", "force", "10", "force", "0.1"] and lines[4][:2] == ["200", "200.0"]
    assert float(lines[4][2]) < 100 and (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    entries = json.loads(cli(*both, "--out", tmp_path / "map.csv", "--json")[1])["sweep"]
    assert (entries[2]["value"], entries[2]["mean"]) == ([200, 10], 200)
    with (tmp_path / "map.csv").open() as file:
        assert list(csv.DictReader(file))[2] == {"max_steps": "200", "force": "10", "mean": "200", "std": "0"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--sweep", "gravity"], "KEY=V1,V2"),
        (["--sweep", "gravty=1,2"], "gravity"),
        (["--sweep", "gravity=1,heavy"], "heavy"),
        (["--sweep", "gravity=1,2", "--sweep", "GRAVITY=3"], "twice"),
        (["--sweep", "gravity=1,2", "--set", "gravity=3"], "twice"),
        (["--sweep", "gravity=1", "--sweep", "force=3", "--sweep", "track=3"], "one or two"),
        (["--sweep", "gravity=1", "--out", "map.gif"], ".png"),
        (["--out", "map.png"], "--sweep"),
    ],
)
def test_a_mistake_names_its_cause(cli, arguments, cause):
    code, _, error = cli(*POLICY, *arguments)
    assert code == 2 and cause in error
