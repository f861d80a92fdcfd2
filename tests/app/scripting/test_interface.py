"""A script can do what the command line does, and gets the same results."""

import csv
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import EXAMPLES, ROOT, same_weights, scripted_landing
from PIL import Image

import upright
from upright.agents.algorithms.dqn import Dqn
from upright.agents.support.disk import home, write_atomically
from upright.app.scripting.display import bundle

SHORT = {"steps": 3000, "eval_every": 1000}


def test_every_function_that_the_docs_list_exists():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    listed = re.findall(r"`(\w+)\(", page[page.index("| Command") : page.index("## Training")])
    assert len(listed) > 10 and all(callable(getattr(upright, name)) for name in listed)


def test_a_policy_is_evaluated_by_name_and_in_other_settings_as_the_command_does_it(cli):
    _, printed, _ = cli("eval", "cartpole-ppo", "--set", "gravity=30", "--set", "delay=9", "--episodes", 5, "--json")
    scores = upright.evaluate("cartpole-ppo", 5, gravity=30, delay=9)
    assert scores.returns == json.loads(printed)["returns"] != upright.evaluate("cartpole-ppo", 5).returns


def test_a_class_trains_as_the_algorithm_that_it_derives_from(plugins_undone):
    class MyLearner(Dqn):
        pass

    run = upright.train("cartpole", MyLearner, steps=1500)
    assert run.algorithm == "my-learner" and Dqn.name == "dqn"
    assert same_weights(run.last(), upright.train("cartpole", "dqn", steps=1500).last())


def test_a_script_uses_the_plugins_folder_and_each_saved_edit(plugins_undone):
    plugin = home("plugins", "wide.py")
    text = (EXAMPLES / "wide_ppo.py").read_text(encoding="utf-8")
    train = upright.train

    def width_after_saving(text):
        write_atomically(plugin, text)
        return train("cartpole", "wide-ppo", steps=64).config_values["settings"]["hidden"][0]

    assert width_after_saving(text) == 128
    assert width_after_saving(text.replace("128", "24")) == 24
    with pytest.warns(UserWarning, match="last working version"):
        assert width_after_saving(text + "1 +") == 24


def test_a_callback_sees_each_evaluation_and_changes_nothing():
    seen = []
    run = upright.train("cartpole", "ppo", callback=lambda run: seen.append(run.steps), **SHORT)
    assert seen == run.evaluations["step"].tolist() and len(seen) > 2
    assert same_weights(run.last(), upright.train("cartpole", "ppo", **SHORT).last())


def test_a_run_that_a_callback_stops_or_breaks_resumes_as_if_it_had_not(tmp_path):
    whole = upright.train("cartpole", "ppo", **SHORT)
    stopped = upright.train("cartpole", "ppo", callback=lambda run: run.evaluations["step"][-1] < 1000, **SHORT)
    assert (stopped.steps, stopped.outcome) == (whole.evaluations["step"][1], None)

    def broken(run):
        if run.steps:
            raise OSError("no log file")

    with pytest.raises(OSError, match="no log file"):
        upright.train("cartpole", "ppo", out=tmp_path / "run", callback=broken, **SHORT)
    for source in (stopped, tmp_path / "run"):
        assert same_weights(upright.resume(source).last(), whole.last())


def test_a_loaded_run_is_like_the_one_that_train_returned_even_without_its_class(plugins_undone):
    from upright.agents.algorithms.catalogue import ALGORITHMS

    run = upright.train("cartpole", type("Gone", (Dqn,), {}), episodes=40, seed=3)
    del ALGORITHMS["gone"]
    loaded = upright.load_run(run.folder)
    for name in ("algorithm", "task_name", "seed", "steps", "solved", "verdict", "outcome"):
        assert getattr(loaded, name) == getattr(run, name)
    assert repr(loaded) == repr(run) and len(loaded.episodes) == 40
    assert same_weights(loaded.best, run.best) and same_weights(loaded.last(), run.last())
    assert upright.diagnose(loaded) == loaded.findings
    for table in ("episodes", "evaluations", "readings"):
        assert loaded.to_pandas(table).equals(run.to_pandas(table))
    written = list(csv.DictReader((run.folder / "episodes.csv").read_text().splitlines()))
    assert loaded.to_pandas()["return"].tolist() == [float(row["return"]) for row in written]
    assert "gone on Cart-pole" in bundle(loaded)["text/html"]


def test_forks_and_settings_files_give_what_the_commands_give(cli, tmp_path):
    run = upright.train("cartpole", "ppo", gamma=0.9, **SHORT)
    assert same_weights(upright.train("cartpole", "ppo", config=run.folder / "config.toml").last(), run.last())
    cli("fork", run.folder, "--at", 1000, "--set", "learning_rate=0.01", "--out", tmp_path / "fork")
    branch = upright.fork(run, 1000, learning_rate=0.01)
    assert same_weights(branch.last(), upright.load_run(tmp_path / "fork").last())
    assert not same_weights(branch.last(), run.last())
    assert upright.resume(branch, steps=500).steps >= branch.steps + 500


def test_teaching_and_going_on_from_the_policy_give_what_the_commands_give(cli, tmp_path):
    (tmp_path / "flight.json").write_text(scripted_landing(0).model_dump_json())
    cli("teach", tmp_path / "flight.json", "--out", file := tmp_path / "taught.safetensors")
    taught = upright.teach(tmp_path / "*.json")
    assert same_weights(taught, upright.load_policy(file))
    cli(
        "train",
        "lander",
        "ppo",
        "--start",
        file,
        "--steps",
        3000,
        "--set",
        "physics=compiled",
        "--out",
        tmp_path / "run",
    )
    run = upright.train("lander", "ppo", start=taught, steps=3000, physics="compiled")
    assert same_weights(run.last(), upright.load_run(tmp_path / "run").last())


def test_an_imported_table_of_the_true_values_takes_the_shortest_path(tmp_path):
    np.save(tmp_path / "q.npy", upright.load_policy("cliff-value-iteration").action_values(np.arange(48)[:, None]))
    assert upright.import_model(tmp_path / "q.npy", "cliff").score == -13


def test_a_script_is_told_of_importings_keywords_and_not_of_the_commands_flags(tmp_path):
    np.save(tmp_path / "q.npy", np.zeros((48, 4)))
    with pytest.raises(upright.UserError, match=r"^rewards_only=True is for"):
        upright.import_model(tmp_path / "q.npy", "cliff", rewards_only=True)


def test_a_run_stands_for_its_best_policy_and_a_sweep_holds_other_settings():
    run = upright.train("cartpole", "ppo", **SHORT)
    each = [upright.evaluate(run.best, 3, gravity=gravity, delay=5).mean for gravity in (5, 25)]
    assert upright.sweep(run, {"gravity": [5, 25]}, 3, delay=5).means.tolist() == each
    assert upright.evaluate(run, 3, gravity=5).mean != each[0]
    with pytest.raises(upright.UserError, match="'gravity' is swept"):
        upright.sweep(run, {"gravity": [5, 25]}, Gravity=9)


def test_a_film_plays_the_task_with_the_settings_given(tmp_path):
    film = upright.record("cartpole-ppo", tmp_path / "short.gif", width=160, max_steps=20)
    with Image.open(film.path) as gif:
        assert gif.size == (160, 90) and 5 < gif.n_frames <= 20 * 0.02 * 25 + 24


def test_a_plot_averages_a_list_names_what_differs_and_draws_a_monitor(tmp_path):
    runs = [upright.train("cartpole", "ppo", seed=seed, gamma=gamma, **SHORT) for seed, gamma in enumerate((0.9, 0.99))]
    (tmp_path / "monitor.csv").write_text("#{}\nr,l,t\n10,10,0.1\n30,30,0.2\n")
    figure = upright.plot(runs[0], runs[1].folder, {"theirs": tmp_path / "monitor.csv"})
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == ["PPO: gamma = 0.9", "PPO: gamma = 0.99", "theirs"]
    assert figure.axes[0].lines[2].get_xydata()[[0, -1]].tolist() == [[10, 10], [40, 30]]
    (mean,) = upright.plot(runs, curve="greedy", statistic="mean").axes[0].lines
    assert mean.get_ydata()[-1] == pytest.approx(np.mean([run.evaluations["score"][-1] for run in runs]))
    figure.savefig(tmp_path / "figure.pdf")
    assert b"/Type3" not in (tmp_path / "figure.pdf").read_bytes()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: upright.train("cartpole", dict), "derives from Learner"),
        (lambda: upright.train("cartpole", "ppo", callback=3), "is a function"),
        (lambda: upright.load_run("nowhere"), "no such folder"),
        (lambda: upright.evaluate(3), "Give a policy"),
        (lambda: upright.study(tasks="cartpole", algorithms="ppo", rnus=3), "runs"),
        (lambda: upright.study(tasks=lambda: None, algorithms="ppo"), "top level"),
        (lambda: upright.plot(3), "can be plotted"),
        (lambda: upright.export("cartpole-ppo", "policy.txt"), "must end in"),
    ],
)
def test_a_mistake_is_named(call, cause):
    with pytest.raises(upright.UserError, match=cause):
        call()


SCRIPT = """
import gymnasium, upright
from upright.agents.algorithms.ppo import Ppo

class Tagged(Ppo):
    title = "<b>Mine</b>"
    def diagnostics(self):
        return {"tag": %s}

def short_pole():
    return gymnasium.make("CartPole-v1", max_episode_steps=30)

print("started")
upright.study(out="out", tasks=short_pole, algorithms=Tagged, runs=%d, steps=1500, workers=1)
"""


@pytest.mark.slow
def test_a_scripts_own_classes_reach_the_workers_and_an_edit_to_one_is_refused(tmp_path):
    def run(tag, runs):
        (tmp_path / "project.py").write_text(SCRIPT % (tag, runs))
        return subprocess.run([sys.executable, "project.py"], cwd=tmp_path, capture_output=True, text=True)

    assert (first := run(7.0, 1)).stdout == "started\n", first.stderr
    assert first.returncode == 0, first.stderr
    assert re.search("Tagged.* has changed", run(8.0, 2).stderr)
    assert (second := run(7.0, 2)).returncode == 0, second.stderr
    assert "<b>Mine" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")

    study = upright.load_study(tmp_path / "out")
    assert [run.algorithm for run in study.runs] == ["tagged"] * 2
    assert (
        [run.seed for run in study.runs]
        == [run.best.seed for run in study.runs]
        == study.to_pandas("runs")["seed"].tolist()
    )
    assert set(study.to_pandas("readings").query("reading == 'tag'")["value"]) == {7.0}
    assert study.runs[0].best.act([0.0, 0.0, 0.1, 0.0]) in (0, 1)
    assert "tagged" in bundle(study)["text/html"] and "tagged" in bundle(study.runs[0])["text/html"]
