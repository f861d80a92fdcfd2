"""Stable-Baselines3's monitor files, as it really writes them, read and drawn beside a study's rows."""

import shutil

import gymnasium
import numpy as np
import pytest

from upright.agents.studies.monitor import read_monitor
from upright.agents.studies.plan import Plan
from upright.agents.studies.study import Study
from upright.app.report.figures import curve_figure
from upright.sim.core.errors import UserError

monitor = pytest.importorskip("stable_baselines3.common.monitor")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Two runs of a constant torque, each with two environments that take turns."""
    folder = tmp_path_factory.mktemp("logs")
    for run in range(2):
        (folder / f"seed-{run}").mkdir()
        envs = [monitor.Monitor(gymnasium.make("Pendulum-v1"), str(folder / f"seed-{run}" / str(n))) for n in range(2)]
        for episode in range(8):
            env = envs[episode % 2]
            env.reset(seed=10 * run + episode)
            while not env.step(np.ones(1, np.float32))[3]:
                pass
        for env in envs:
            env.close()
    return folder


def test_a_folder_is_read_as_stable_baselines_reads_it(logs):
    theirs, ours = monitor.load_results(str(logs / "seed-0")), read_monitor(logs / "seed-0")
    assert ours.returns == pytest.approx(theirs["r"].tolist()) and ours.lengths.tolist() == theirs["l"].tolist()


@pytest.mark.parametrize(
    "saved_again",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.partition("\n")[2].upper() + "\n,,\n",
    ],
)
def test_a_file_that_a_spreadsheet_saved_gives_the_same_episodes(logs, tmp_path, saved_again):
    original = logs / "seed-0" / "0.monitor.csv"
    (tmp_path / "saved.csv").write_bytes(saved_again(original.read_text()).encode())
    assert np.array_equal(read_monitor(tmp_path / "saved.csv"), read_monitor(original))


@pytest.mark.parametrize(
    ("text", "cause"), [("a,b\n1,2", "headings r, l and t"), ("r,l,t\n", "No episode"), ("r,l,t\n#N/A,5,1", "line 2")]
)
def test_a_file_that_is_no_monitor_is_refused(tmp_path, text, cause):
    (tmp_path / "monitor.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_monitor(tmp_path / "monitor.csv")


def test_a_study_draws_them_and_keeps_them_when_the_logs_are_gone(logs, tmp_path):
    shutil.copytree(logs, tmp_path / "logs")
    (tmp_path / "plan.toml").write_text('tasks = "pendulum"\nalgorithms = "sac"\n[monitors]\nSB3 = "logs/seed-*"')
    Study.at(tmp_path / "out", Plan.read(tmp_path / "plan.toml"))
    shutil.rmtree(tmp_path / "logs")
    figure = curve_figure(Study.open(tmp_path / "out").results(), "return", "steps", "mean")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["SB3"]
    returns = np.mean([monitor.load_results(str(logs / f"seed-{run}"))["r"] for run in range(2)], axis=0)
    ends = figure.axes[0].lines[0].get_xydata()[[0, -1]]
    assert ends == pytest.approx(np.array([[200, returns[0]], [1600, returns[-1]]]))
