"""The commands, their JSON, and what they say to a mistake."""

import csv
import json
import os
import subprocess
import sys

import pytest
from helpers import NINE, UPRIGHT, same_weights, scripted_landing
from PIL import Image

import upright
from upright.agents.files.replay import Replay, save_replay
from upright.sim.catalogue import TASKS
from upright.sim.episode import Episode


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
        ("train Pendulum-v1 ppo", "discrete"),
        ("train cartpole dqn --set optimiser=sgd --set learning_rate=10 --set reward_scale=1000", "diverged"),
        ("train cartpole dqn --start cartpole-ppo", "softmax"),
        ("train lander ppo --start cartpole-ppo", "for the task 'cartpole'"),
        ("eval missing.safetensors", "no such file"),
        ("eval cartpole-ppo --episodes 0", "episodes"),
        ("resume .", "not a run folder"),
        ("record cartpole-ppo --out film.avi", ".gif or .mp4"),
        ("study cart-pols --out here", "'cart-poles'"),
        ("gui --mode wach", "'watch'"),
        ("gui cartpole-ppo --task lander", "is for the task cartpole"),
    ],
)
def test_a_mistake_exits_2_with_one_message(cli, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, printed, message = cli(*arguments.split())
    assert (code, printed) == (2, "") and cause in message and "Traceback" not in message


def test_list_names_everything(cli):
    code, printed, _ = cli("list")
    assert code == 0 and all(name in printed for name in [*TASKS, *NINE, "cart-poles", "lander-ppo"])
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
    assert cli("record", tmp_path / "run", "--width", 160, "--out", tmp_path / "a.mp4")[0] == 0
    assert cli("record", replay, "--width", 160, "--out", tmp_path / "b.gif")[0] == 0
    assert (tmp_path / "a.mp4").read_bytes()[4:8] == b"ftyp" and (tmp_path / "b.gif").read_bytes()[:3] == b"GIF"


def test_twenty_demonstrations_teach_a_landing_that_ppo_does_not_forget(cli, tmp_path, home):
    for seed in range(20):
        save_replay(scripted_landing(seed))
    taught = json.loads(cli("teach", home / "replays", "--out", tmp_path / "pupil.safetensors", "--json")[1])
    assert taught["before"] < 0 and taught["after"] >= 200
    cli("train", "lander", "ppo", "--start", taught["policy"], "--steps", 20_000, "--out", tmp_path / "run")
    assert json.loads(cli("eval", tmp_path / "run" / "last.safetensors", "--episodes", 30, "--json")[1])["mean"] > 180
