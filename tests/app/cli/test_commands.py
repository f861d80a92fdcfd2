"""The commands, their JSON, and what they say to a mistake."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import nullcontext

import pytest
from creatures import CAR, drawn
from helpers import DISCRETE, UPRIGHT, same_weights, scripted_landing, shipped, start, wait_until
from PIL import Image

import upright
from upright.agents.files import library
from upright.agents.files.replay import Replay, save_replay
from upright.agents.training.run_folder import RunFolder
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode

LONG = "x" * 300


def test_train_then_eval(cli, tmp_path):
    out = tmp_path / "mon entraînement"
    code, printed, _ = cli("train", "CartPole-v1", "PPO", "--until-solved", "--steps", "1e5", "--out", out, "--json")
    result = json.loads(printed)
    assert code == 0 and result["solved"] and result["score"] >= 475 and result["train_seconds"] > 0
    assert {"config.toml", "episodes.csv", "best.safetensors", "last.safetensors", "checkpoint.safetensors"} <= {
        path.name for path in out.iterdir()
    }
    rows = list(csv.DictReader((out / "episodes.csv").read_text().splitlines()))
    assert len(rows) == result["episodes"] and int(rows[-1]["step"]) <= result["steps"]
    scores = json.loads(cli("eval", result["policy"], "--episodes", 7, "--seed", 3, "--json")[1])
    assert len(scores["returns"]) == 7 and scores["mean"] == pytest.approx(sum(scores["returns"]) / 7)
    assert upright.load_policy(result["policy"]).act([0, 0, 0.15, 1.5]) == 1


def test_a_runs_config_repeats_it(cli, tmp_path):
    cli(
        "train",
        "two-poles",
        "dqn",
        "--steps",
        3000,
        "--seed",
        4,
        "--set",
        "gravity=5",
        "--set",
        "hidden=8,8",
        "--out",
        tmp_path / "a",
    )
    cli("train", "two-poles", "dqn", "--config", tmp_path / "a" / "config.toml", "--out", tmp_path / "b")
    first, second = (upright.load_policy(tmp_path / name / "last.safetensors") for name in "ab")
    assert same_weights(first, second) and second.task.params.gravity == 5 and second.seed == 4


def test_an_existing_folder_is_never_overwritten(cli, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("keep")
    code, _, message = cli("train", "cartpole", "ppo", "--out", tmp_path / "mine")
    assert code == 2 and "already exists" in message
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train cartpole ppo --set lr", "KEY=VALUE"),
        ("train cartpole ppo --steps 5 --episodes 5", "not both"),
        ("train cartpole ppo --preset textbok", "'textbook'"),
        ("train cartpole ppo --config missing.toml", "no such file"),
        ("train Pendulum-v1 dqn", "are continuous"),
        ("train cartpole dqn --set optimiser=sgd --set learning_rate=10 --set reward_scale=1000", "diverged"),
        ("train cartpole dqn --start cartpole-ppo", "DQN cannot start"),
        ("train pendulum ppo --start pendulum-sac", "from SAC"),
        ("train lander ppo --start cartpole-ppo", "for the task 'cartpole'"),
        ("eval missing.safetensors", "no such file"),
        ("eval ./lander/ppo", "no such file"),
        ("eval lander/ppo", "no such file"),
        ("eval ./lander-ppo", "no such file"),
        ("eval lander.ppo", "no such file"),
        ("eval lander\\ppo", "no such file"),
        ("export ../lander/ppo --out a.pt", "no such file"),
        ("train lander ppo --start lander/ppo", "no such file"),
        ("study ./cart/poles --out here", "no such file"),
        (f"eval {LONG}", "too long"),
        (f"gui {LONG}", "too long"),
        (f"resume {LONG}", "too long"),
        (f"export cartpole-ppo --out {LONG}.pt", "too long"),
        (f"train cartpole ppo --out {LONG}", "too long"),
        (f"study {LONG}.toml --out here", "too long"),
        (f"study {LONG} --out here", "Unknown study"),
        (f"study lesson-baseline --out {LONG}", "too long"),
        ("eval cartpole-ppo --episodes 0", "episodes"),
        ("resume .", "not a run folder"),
        ("record cartpole-ppo --out film.avi", ".gif or .mp4"),
        ("study cart-pols --out here", "'cart-poles'"),
        ("gui --mode wach", "'watch'"),
        ("gui cartpole-ppo --task lander", "is for the task cartpole"),
    ],
    ids=lambda text: text[:50],
)
def test_a_mistake_exits_2_with_one_message(cli, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, printed, message = cli(*arguments.split())
    assert (code, printed) == (2, "") and cause in message and "Traceback" not in message


def test_list_names_everything(cli):
    code, printed, _ = cli("list")
    assert code == 0 and all(name in printed for name in [*TASKS, *DISCRETE, "cart-poles", "lander-ppo"])
    assert "elite_share" in cli("list", "CEM")[1]


def test_output_survives_a_narrow_encoding():
    printed = subprocess.run(
        [*UPRIGHT, "list", "dqn"], env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True
    )
    assert printed.returncode == 0 and b"explore_steps" in printed.stdout


def test_with_no_display_only_the_window_complains(tmp_path):
    bare = {
        key: value for key, value in os.environ.items() if key not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    subprocess.run(
        [*UPRIGHT, "record", "lander-ppo", "--width", "160", "--out", tmp_path / "a.gif"], env=bare, check=True
    )
    with Image.open(tmp_path / "a.gif") as film:
        assert film.n_frames > 20
    if sys.platform == "linux":
        refusal = subprocess.run(UPRIGHT, env=bare, capture_output=True, text=True)
        assert refusal.returncode == 2 and "no display" in refusal.stderr


def test_training_and_playing_need_neither_torch_nor_qt():
    script = (
        "import sys, upright\n"
        "upright.train('cartpole', 'dqn', steps=1500).best.act([0] * 4)\n"
        "assert not {'torch', 'PySide6', 'pygame'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-P", "-c", script], check=True)


def test_a_run_folder_films_as_a_montage_and_a_replay_as_itself(cli, tmp_path):
    cli("train", "cartpole", "ppo", "--steps", 6000, "--set", "max_steps=40", "--out", tmp_path / "run")
    replay = save_replay(Replay.of(Episode(TASKS["cartpole"], 1, [1, 2, 1])))
    montage = json.loads(cli("record", tmp_path / "run", "--width", 160, "--out", tmp_path / "a.mp4", "--json")[1])
    steps = [clip["step"] for clip in montage["clips"]]
    assert steps[0] == 0 and steps == sorted(steps)
    assert montage["clips"][-1]["score"] == 40
    assert 0 < montage["solved_step"] <= 6000
    itself = json.loads(cli("record", replay, "--width", 160, "--out", tmp_path / "b.gif", "--json")[1])
    assert itself == {"clips": [{"step": None, "score": 3}], "solved_step": None}
    assert (tmp_path / "a.mp4").read_bytes()[4:8] == b"ftyp" and (tmp_path / "b.gif").read_bytes()[:3] == b"GIF"


@pytest.mark.slow
def test_twenty_demonstrations_teach_a_landing_that_ppo_does_not_forget(cli, tmp_path, home):
    for seed in range(20):
        save_replay(scripted_landing(seed))
    taught = json.loads(cli("teach", home / "replays", "--out", tmp_path / "base.safetensors", "--json")[1])
    assert taught["before"] < 0 and taught["after"] >= 200
    cli("train", "lander", "ppo", "--start", taught["policy"], "--steps", 20_000, "--out", tmp_path / "run")
    assert json.loads(cli("eval", tmp_path / "run" / "last.safetensors", "--episodes", 30, "--json")[1])["mean"] > 180


def test_output_names_the_policy_that_a_name_stood_for(cli):
    assert "cartpole-ppo.safetensors" in cli("eval", "Cartpole PPO", "--episodes", 1)[1]
    mine = library.keep_policy(shipped("cartpole-dqn"), "cartpole ppo")
    assert json.loads(cli("eval", "cartpole ppo", "--episodes", 1, "--json")[1])["policy"] == str(mine)
    assert "could be 'cartpole ppo' or 'cartpole-ppo'" in cli("eval", "cartpole_ppo")[2]


def test_a_task_with_one_start_says_so(cli):
    assert "only one start" in cli("eval", "lander-fixed-ppo")[1]


def unprivileged(*arguments, **options):
    """Root may enter any folder, unless it gives that right up."""
    drop = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    return subprocess.run([*drop, *map(str, arguments)], capture_output=True, text=True, **options)


NEEDS_PERMISSIONS = pytest.mark.skipif(not shutil.which("setpriv"), reason="needs Linux file permissions")


@NEEDS_PERMISSIONS
@pytest.mark.slow
def test_a_closed_folder_gives_a_message_and_stops_only_what_needs_it(tmp_path):
    (closed := tmp_path / "closed").mkdir(0)
    env = os.environ | {"UPRIGHT_HOME": str(closed / "home")}
    for arguments in (
        ["eval", closed],
        ["eval", closed / "a.safetensors"],
        ["resume", closed],
        ["train", "cartpole", "ppo"],
    ):
        result = unprivileged(*UPRIGHT, *arguments, env=env)
        assert result.returncode == 2 and "Permission denied" in result.stderr and "Traceback" not in result.stderr
    for arguments in (["--version"], ["list"], ["eval", "cartpole-ppo"]):
        assert unprivileged(*UPRIGHT, *arguments, env=env).returncode == 0
    closed.chmod(0o700)


@NEEDS_PERMISSIONS
def test_kernels_work_where_nothing_is_writable(tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "mine.py").write_text("from upright.sim.core.arrays import kernel\n@kernel()\ndef double(x): return 2 * x")
    site.chmod(0o500)
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"HOME": str(site), "XDG_CACHE_HOME": str(site)}
    assert unprivileged(sys.executable, "-c", "import mine; print(mine.double(21))", cwd=site, env=env).stdout == "42\n"
    site.chmod(0o700)


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_ctrl_c_during_the_imports_is_quiet():
    for module in ("numpy", "typer", "numba"):
        child = start("train", "cartpole", "ppo", "--steps", "1e9", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        next(line for line in child.stderr if f" {module}." in line)
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.communicate()[1] and child.returncode == 130


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_stopped_recording_leaves_no_draft(tmp_path, name):
    child = start("record", "lander-ppo", "--width", 1920, "--out", tmp_path / "films" / "a.gif")
    wait_until(lambda: list(tmp_path.glob("films/.*")))
    child.send_signal(getattr(signal, name))
    assert "Traceback" not in child.communicate()[1] and not list((tmp_path / "films").iterdir())


def test_the_progress_note_counts_an_evaluations_episodes(cli, tmp_path, monkeypatch):
    notes = []
    advance = RunFolder.advance
    monkeypatch.setattr(RunFolder, "advance", lambda folder, _, steps: advance(folder, 0, steps))  # the least slices
    monkeypatch.setattr(
        "upright.app.cli.training.progress_bar", lambda _: nullcontext(lambda share, note: notes.append(note))
    )
    assert cli("train", "lander", "ppo", "--steps", 2000, "--out", tmp_path / "run")[0] == 0
    counts = {found[1] for note in notes if (found := re.search(r": (\d+) of 100 episodes", note))}
    assert len(counts) > 1


def test_list_gives_the_settings_of_a_task_in_a_file(cli, tmp_path):
    (tmp_path / "car.RIG").write_text(drawn(*CAR).text)
    (tmp_path / "moat.grid").write_text("S.G")
    assert "friction" in cli("list", tmp_path / "car.RIG")[1]
    assert "layout" in cli("list", tmp_path / "moat.grid")[1]
    (tmp_path / "car.RIG").write_text("\ngoal = 'fly'")
    code, _, message = cli("list", tmp_path / "car.RIG")
    assert code == 2 and "on line 2" in message


@pytest.mark.parametrize("line", ["", "solved = 10\n"])
def test_until_solved_says_when_a_rig_can_never_be_solved(cli, tmp_path, line):
    (tmp_path / "car.rig").write_text(line + drawn(*CAR).text)
    code, _, message = cli("train", tmp_path / "car.rig", "ppo", "--until-solved", "--steps", "64")
    assert code == 0 and ("has no solved line" in message) == (not line)
