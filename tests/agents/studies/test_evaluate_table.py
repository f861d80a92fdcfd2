"""A study's [evaluate] tables: every run's policy is scored over task settings, and the report shows the scores."""

import csv
import json
import re

import gymnasium
import numpy as np
import pytest

import upright
from upright.agents.studies import job
from upright.agents.studies import study as studies
from upright.agents.studies.plan import Plan
from upright.agents.studies.study import Incomplete, Study
from upright.agents.training.sweep import sweep
from upright.app.report.rows import rows_of
from upright.app.report.score_grids import grid_of_sweep, score_grids
from upright.app.report.sweep_figures import sweep_figure
from upright.sim.core.errors import UserError

BASE = {"tasks": "cartpole", "algorithms": "ppo", "runs": 3, "steps": 2000}
GRAVITY = {"gravity": [25.0, 5.0], "episodes": 4}
BOTH = {"gravity": [25.0, 9.8], "force": [10.0, 3.0, 6.0], "max_steps": 200, "episodes": 4}


@pytest.fixture(autouse=True)
def jobs_done(monkeypatch):
    """Jobs run in this process, which spares the start of a worker. It lists them."""
    done = []

    def here(jobs, _):
        for one in jobs:
            done.append(one)
            yield one, job.run_job(one)

    monkeypatch.setattr(studies, "on_this_machine", here)
    return done


def finished(folder, **values):
    study = Study.at(folder, Plan.parse(BASE | values))
    study.run()
    return study


def mean_in_gymnasium(policy, gravity, episodes):
    env = gymnasium.make("CartPole-v1")
    env.unwrapped.gravity = gravity
    total = 0.0
    for seed in range(episodes):
        obs, over = env.reset(seed=seed)[0], False
        while not over:
            obs, reward, terminated, truncated, _ = env.step(policy.act(obs))
            total += reward
            over = terminated or truncated
    return total / episodes


def test_every_seed_is_scored_as_gymnasium_scores_it(cli, tmp_path):
    plan = "\n".join(f"{key} = {json.dumps(value)}" for key, value in BASE.items())
    (tmp_path / "plan.toml").write_text(f"{plan}\n[evaluate]\ngravity = [25, 5]\nepisodes = 4")
    code, printed, _ = cli("study", tmp_path / "plan.toml", "--out", out := tmp_path / "out")
    assert code == 0
    rows = list(csv.DictReader((out / "robustness.csv").read_text().splitlines()))
    assert [(row["gravity"], row["run"]) for row in rows] == [(g, run) for g in ("25", "5") for run in "012"]
    for row in rows:
        policy = upright.load_policy(out / "runs" / f"0-{row['run']}.safetensors")
        assert float(row["score"]) == pytest.approx(mean_in_gymnasium(policy, float(row["gravity"]), 4))
    median = np.median([float(row["score"]) for row in rows[:3]])
    assert re.search(rf"^ *25 +{median:.0f} \(", printed, re.MULTILINE)
    assert "Greedy return over gravity" in (out / "report.html").read_text(encoding="utf-8")
    pdf = (out / "figures" / "robustness-1-of-task-1.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 468 " in pdf and b"/Type3" not in pdf  # 6.5 inches, in points


def test_a_table_added_later_trains_nothing_and_gives_the_same_scores(tmp_path, jobs_done):
    at_once = finished(tmp_path / "at once", evaluate=[GRAVITY, BOTH])
    finished(tmp_path / "later")
    finished(tmp_path / "later", evaluate=GRAVITY)
    jobs_done.clear()
    later = finished(tmp_path / "later", evaluate=[GRAVITY, BOTH])
    assert [(one.policy is not None, len(one.trials)) for one in jobs_done] == [(True, 6)] * 3
    for one, other in zip(at_once.results().arms[0].runs, later.results().arms[0].runs, strict=True):
        assert (one.swept, one.measures) == (other.swept, other.measures)
    assert not Study.open(tmp_path / "later").to_do


def test_figures_put_each_score_at_its_values_and_mark_the_training_point(tmp_path):
    study = finished(tmp_path / "out", runs=1, evaluate=[GRAVITY, BOTH])
    policy, rows = study.policy(0, 0), rows_of(study.results().arms)
    curve, training = sweep_figure(score_grids(rows, 0, "iqm")).axes[0].lines[:2]
    assert curve.get_xydata().tolist() == [[g, upright.evaluate(policy, 4, gravity=g).mean] for g in (5, 25)]
    assert training.get_xdata()[0] == 9.8

    panel = sweep_figure(score_grids(rows, 1, "iqm")).axes[0]
    expected = [
        [upright.evaluate(policy, 4, gravity=gravity, force=force, max_steps=200).mean for gravity in (9.8, 25)]
        for force in (3, 6, 10)
    ]
    assert panel.collections[0].get_array().tolist() == expected
    assert tuple(panel.patches[0].get_center()) == (0, 2)


def test_one_policys_sweep_is_drawn_over_settings_that_are_not_numbers():
    found = sweep(upright.load_policy("lander-ppo"), {"physics": ["compiled", "box2d"]}, episodes=2)
    panel = sweep_figure([grid_of_sweep(found)]).axes[0]
    assert [label.get_text() for label in panel.get_xticklabels()] == ["compiled", "box2d"]
    assert panel.lines[0].get_ydata().tolist() == found.means.tolist()


def test_a_value_that_the_environment_refuses_does_not_cost_the_run(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise ValueError("too heavy")

    monkeypatch.setattr("upright.agents.training.evaluation.evaluate", fail)
    with pytest.raises(Incomplete, match=r"gravity = 25.*too heavy"):
        finished(tmp_path / "out", runs=1, evaluate=GRAVITY)
    study = Study.open(tmp_path / "out")
    assert (study.to_train, study.to_sweep) == ([], [(0, 0)])
    assert sweep_figure(score_grids(rows_of(study.results().arms), 0, "iqm")).axes


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"gravty": [5, 10]}, "gravity"),
        ({"gravity": [5, 1e6]}, "less than or equal"),
        ({"gravity": 5}, "one or two settings"),
        ({"history": [1, 2]}, "fixed once a policy is trained"),
        ({"gravity": []}, "list of its values"),
        ({"gravity": [5], "episodes": 0}, "episodes"),
        ({"gravity": list(range(300)), "force": list(range(300))}, "limit"),
    ],
)
def test_a_bad_table_is_refused_before_any_training(tmp_path, table, cause):
    with pytest.raises(UserError, match=cause):
        Study.at(tmp_path / "out", Plan.parse(BASE | {"evaluate": table}))
    assert not (tmp_path / "out").exists()
