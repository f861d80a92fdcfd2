"""Studies: their repeatability, and their survival."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
from helpers import FORMAT_1, start, wait_until

from upright.agents.studies.plan import STUDIES, Plan, built_in_studies
from upright.agents.studies.results import StudyResults
from upright.agents.studies.study import Study
from upright.agents.training.config import stored_config
from upright.app.report import fonts
from upright.sim.core.errors import UserError

PLAN = """
tasks = "cartpole"
algorithms = ["cem", "actor-critic"]
preset = "textbook"
runs = 8
episodes = 120
settings = { max_steps = 100 }
"""
REPEATABLE = ("episodes.csv", "summary.csv", "runs.csv", "comparisons.csv")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "plan.toml").write_text(PLAN)
    child = start(
        "study",
        folder / "plan.toml",
        "--out",
        folder / "out",
        "--workers",
        1,
        env=os.environ | {"UPRIGHT_HOME": str(folder)},
    )
    assert "Report" in child.communicate()[0]
    return folder


def same_results(one, other):
    return all((one / name).read_bytes() == (other / name).read_bytes() for name in REPEATABLE)


@pytest.mark.slow
def test_a_study_folder(reference):
    rows = list(csv.DictReader((reference / "out" / "episodes.csv").read_text().splitlines()))
    assert len(rows) == 2 * 8 * 120 and {"task", "algorithm", "run", "episode", "return"} <= set(rows[0])
    last = [float(row["return"]) for row in rows if row["algorithm"] == "actor-critic" and int(row["episode"]) > 108]
    summary = list(csv.DictReader((reference / "out" / "summary.csv").read_text().splitlines()))
    assert float(summary[1]["final_mean"]) == pytest.approx(np.mean(last))
    page = (reference / "out" / "report.html").read_text(encoding="utf-8")
    assert "data:image/png" in page and "http:" not in page and "https:" not in page
    assert {path.suffix for path in (reference / "out" / "figures").iterdir()} == {".pdf", ".png", ".svg"}


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.slow
def test_after_ctrl_c_and_kill_9_no_worker_is_left_and_the_results_are_the_same(cli, reference, tmp_path):
    command = "study", reference / "plan.toml", "--out", tmp_path / "out", "--workers"
    for number in (signal.SIGINT, signal.SIGKILL):
        before, child = len(list(tmp_path.glob("out/runs/*.safetensors"))), start(*command, 2)
        wait_until(lambda before=before: len(list(tmp_path.glob("out/runs/*.safetensors"))) > before)
        workers = psutil.Process(child.pid).children()
        child.send_signal(number)
        child.communicate()  # the workers share its pipes, so this returns only once they are gone
        assert len(workers) >= 2 and child.returncode != 0
        wait_until(lambda workers=workers: all(gone(worker) for worker in workers), 10)
    assert cli(*command, 3)[0] == 0 and same_results(tmp_path / "out", reference / "out")


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker_gives_the_same_results(reference, tmp_path):
    def dask(*arguments):
        (own := tmp_path / f"machine {len(cluster)}").mkdir()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        loopback = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            tmp_path / "s.json",
        ]
        cluster.append(subprocess.Popen([sys.executable, "-m", "dask", *arguments, *loopback], cwd=own, **quiet))

    cluster = []
    try:
        dask("scheduler", "--port", "0")
        for _ in range(2):
            dask("worker", "--nthreads", "1", "--no-nanny")
        wait_until(lambda: (tmp_path / "s.json").exists() and (tmp_path / "s.json").read_text().endswith("}"))
        address = json.loads((tmp_path / "s.json").read_text())["address"]

        def kill_one_midway(done, total):
            if 3 <= done < total:
                cluster[1].kill()

        study = Study.at(tmp_path / "out", Plan.read(reference / "plan.toml"))
        study.run(scheduler=address, on_progress=kill_one_midway)
        assert cluster[1].wait(10) != 0
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    for arm, local in zip(study.results().arms, Study.open(reference / "out").results().arms, strict=True):
        assert [run.measures for run in arm.runs] == [run.measures for run in local.runs]


def test_a_different_study_is_refused(cli, reference):
    code, _, message = cli("study", reference / "plan.toml", "--out", reference / "out", "--runs", 1)
    assert code == 2 and "different study" in message and "runs" in message


def test_a_failed_run_is_counted_and_users_names_stay_text(cli, tmp_path):
    (tmp_path / "plan.toml").write_text(
        'title = "<script>alert(1)</script>"\ntasks = "cartpole"\nalgorithms = "dqn"\nruns = 2\nsteps = 2000\n'
        '[variants]\n"=1+1 $\\\\frac$ <b>" = {}\n'
        'wild = { optimiser = "sgd", learning_rate = 10, reward_scale = 1000 }\nvast = { hidden = [9999, 9999] }'
    )
    code, printed, _ = cli("study", tmp_path / "plan.toml", "--out", tmp_path / "out", "--workers", 1)
    summary = list(csv.DictReader((tmp_path / "out" / "summary.csv").read_text().splitlines()))
    assert code == 0 and "Diverged" in printed and "the limit is" in printed
    assert [(row["runs"], row["failed"]) for row in summary] == [("2", "0"), ("2", "2"), ("2", "2")]
    assert summary[0]["variant"].startswith("'=") and summary[2]["episodes_to_solve"] == "never"
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page and "$ &lt;b&gt;" in page


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"run": 3}, "'runs'"),
        ({"sweep": {"gama": [0.9]}}, "'gamma'"),
        ({"sweep": {"gamma": [0.9, 2]}}, "less than or equal to 1"),
        ({"sweep": {"gamma": list(np.linspace(0, 1, 500))}}, "the limit is 200"),
        ({"runs": 20_000, "episodes": 10**6}, "the limit is 50,000,000"),
        ({"algorithms": ["ppo", "PPO"]}, "twice"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_is_written(tmp_path, change, cause):
    with pytest.raises(UserError, match=cause):
        Study.at(tmp_path / "out", Plan.parse({"tasks": "cartpole", "algorithms": "ppo"} | change))
    assert not (tmp_path / "out").exists()


def test_the_built_in_studies_are_sound_and_both_papers_ship_in_full():
    arms = {name: len(plan.arms()) for name, plan in built_in_studies().items()}
    assert len(arms) == len(list(STUDIES.glob("*.toml")))
    assert min(arms.values()) >= 2
    assert (arms["cart-poles"], arms["landers"]) == (12, 10)
    for name, runs in (("cart-poles", 600), ("landers", 100)):
        results = StudyResults.load_summary(STUDIES / f"{name}.safetensors")
        assert results.finished == runs and results.plan == built_in_studies()[name]
        assert [stored_config(one.arm.config).to_dict() for one in results.arms] == [
            arm.config for arm in results.plan.arms()
        ]
        assert all(results.best_policy(one).algorithm == one.arm.algorithm for one in results.arms)


def small_study(cli, folder, text, *flags):
    folder.mkdir(exist_ok=True)
    (folder / "plan.toml").write_text(f'tasks = "cartpole"\n{text}', encoding="utf-8")
    result = cli("study", folder / "plan.toml", "--out", folder / "out", "--workers", 1, *flags)
    return (
        result[0],
        list(csv.DictReader((folder / "out" / "runs.csv").read_text(encoding="utf-8").splitlines())),
        result[2],
    )


def test_the_command_lines_budget_wins_over_the_files(cli, tmp_path):
    plan = 'algorithms = ["ppo", "a2c"]\nruns = 1\n[settings]\nSteps = 3000\n[settings.a2c]\nepisodes = 7'
    assert [row["episodes"] for row in small_study(cli, tmp_path, plan, "--episodes", 20)[1]] == ["20", "20"]
    with pytest.raises(UserError, match="compares budgets"):
        Plan.parse({"tasks": "cartpole", "algorithms": "ppo", "sweep": {"steps": [5, 9]}}).with_episodes(20)


@pytest.mark.filterwarnings("error")
def test_a_report_is_written_for_runs_without_an_episode_and_names_in_any_script(cli, tmp_path):
    plan = 'algorithms = ["ppo", "cem"]\nruns = 2\nsteps = 300\n[variants]\n"日本語" = {}\n"𝔸 \U000f0123" = {}'
    code, rows, _ = small_study(cli, tmp_path, plan)
    assert code == 0 and [row["episodes"] for row in rows if row["algorithm"] == "cem"] == ["0"] * 4
    assert "日本語" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_letter_that_the_usual_font_lacks_comes_from_another():
    assert len(fonts.families_for("a⟀")) == 2 and fonts.drawable("a⟀", "other") == "a⟀"  # Matplotlib ships STIX
    assert fonts.drawable("\U0010fff0", "other") == "other"


@pytest.mark.parametrize("foreign", ["other/out/runs/0-0", "mine/out/runs/0-1", FORMAT_1 / "study" / "runs" / "0-0"])
@pytest.mark.slow
def test_a_run_file_from_elsewhere_is_not_reported_as_the_studys_own(cli, tmp_path, foreign):
    plan = 'algorithms = "ppo"\nruns = 2\nsteps = 600'
    rows = small_study(cli, tmp_path / "mine", plan)[1]
    small_study(cli, tmp_path / "other", plan.replace("600", "900"))
    shutil.copy(tmp_path / f"{foreign}.safetensors", tmp_path / "mine" / "out" / "runs" / "0-0.safetensors")
    assert Study.open(tmp_path / "mine" / "out").results().finished == 1
    _, again, said = small_study(cli, tmp_path / "mine", plan)
    assert again == rows and "another run's" in said


def test_a_built_in_study_carries_on_as_it_began_after_it_is_revised(cli, tmp_path):
    earlier = built_in_studies()["lesson-clipping"].replace(look_for="", settings={"epochs": 2}, runs=1)
    Study.at(tmp_path / "out", earlier.with_episodes(5))
    assert cli("study", "lesson-clipping", "--runs", 1, "--episodes", 5, "--out", tmp_path / "out")[0] == 0
    assert Study.open(tmp_path / "out").read_run(0, 0)["policy"]["settings"]["epochs"] == 2


@pytest.mark.slow
def test_a_finished_study_extended_equals_one_begun_with_that_many_runs(cli, tmp_path):
    text = 'algorithms = "a2c"\nruns = 2\nsteps = 800'
    small_study(cli, tmp_path / "a", text)
    first = (tmp_path / "a" / "out" / "runs" / "0-0.safetensors").read_bytes()
    extended, whole = (small_study(cli, tmp_path / name, text, "--runs", 3)[1] for name in "ab")
    assert extended == whole and len(whole) == 3
    assert (tmp_path / "a" / "out" / "runs" / "0-0.safetensors").read_bytes() == first
    assert small_study(cli, tmp_path / "a", text)[:2] == (0, whole)
    assert small_study(cli, tmp_path / "a", text, "--runs", 2)[0] == 2


def test_a_study_reports_the_true_return_and_the_shaped_one_beside_it(cli, tmp_path):
    small_study(cli, tmp_path, 'algorithms = "a2c"\nruns = 1\nsteps = 800\n[sweep]\ncost_effort = [0, 0.25]')
    rows = list(csv.DictReader((tmp_path / "out" / "episodes.csv").read_text().splitlines()))
    shares = {(row["variant"], float(row["shaped_return"]) / float(row["return"])) for row in rows}
    assert shares == {("cost_effort=0", 1), ("cost_effort=0.25", 0.75)}


def test_runs_too_short_to_end_an_episode_lose_to_nobody(tmp_path):
    plan = Plan.parse({"tasks": "pendulum", "algorithms": ["reinforce", "ppo"], "runs": 1, "steps": 3000})
    (study := Study.at(tmp_path / "study", plan)).run(1)
    first, second = study.results().arms
    assert np.isnan(second.beats(first).value) and second.beats(first, "greedy").value in (0, 1)
