"""No run is lost: checkpoints, kills, interrupts, full disks and second copies."""

import contextlib
import errno
import json
import os
import random
import re
import signal
import subprocess
import sys
import time

import pytest
from helpers import (
    CONTINUOUS,
    DISCRETE,
    TABULAR,
    able_to_learn,
    finished,
    new_run,
    pairs,
    same_weights,
    start,
    wait_until,
)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import upright
from upright.agents.algorithms.catalogue import BUILT_IN
from upright.agents.files import library
from upright.agents.files.run_status import read_status
from upright.agents.training.past_run import PastRun, episodes_csv
from upright.agents.training.run_folder import RunFolder
from upright.agents.training.train import train_to_end
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError

SENSING = {"sensor_noise": 0.05, "delay": 2, "hide": "speeds", "history": 3}
IMPERFECT = SENSING | {"vary": 0.2, "pushes": 1}
CASES = [
    *((*pair, {}) for pair in pairs("jointed-pole")),
    ("pendulum", "sac", {"engine": "torch", "steps": 1000, "warmup_steps": 300}),
    ("double-swing-up", "td3", {"warmup_steps": 500}),
    ("lander-throttle", "sac", {"max_steps": 120, "steps": 3000, "warmup_steps": 500}),
    ("MountainCarContinuous-v0", "ppo", {"max_steps": 20, "steps": 2500}),
    *(("cartpole", name, {"engine": "torch", "steps": 2500}) for name in ("ppo", "double-dqn")),
    ("cartpole", "a2c", {"physics": "pymunk", "steps": 1500}),
    ("lander", "dqn", {"wind": 5, "max_steps": 120, "steps": 3000}),
    ("Acrobot-v1", "ppo", {"max_steps": 20, "steps": 2500}),
    ("cartpole", "dqn", IMPERFECT | {"steps": 2500}),
    ("pendulum", "ppo", IMPERFECT),
    ("cartpole", "ppo", {"curiosity": 0.5, "hold_steps": 3500, "history": 2}),
    ("maze", "double-dqn", {"curiosity": 0.5, "hold_steps": 2000, "steps": 3000}),
    *(("pendulum", name, {"hold_steps": 1500, "warmup_steps": 500, "steps": 2000}) for name in ("sac", "td3")),
    ("Acrobot-v1", "ppo", SENSING | {"max_steps": 20, "steps": 2500}),
]


@pytest.mark.parametrize(("task", "algorithm", "settings"), CASES)
def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path, task, algorithm, settings):
    settings = {"steps": 6000, "max_steps": 50, "eval_every": 1000} | settings
    whole, rng = finished(task, algorithm, **settings), random.Random(0)
    folder = RunFolder.create(new_run(task, algorithm, **settings), tmp_path / "run")
    for _ in range(3):
        folder.run.advance(steps=settings["steps"] // 4)
        for _ in range(rng.randrange(30)):  # on into a minibatch or an exam
            folder.run.advance(seconds=0)
        folder.save()
        folder.close()
        folder = RunFolder.resume(tmp_path / "run")
    train_to_end(folder)
    assert same_weights(whole.last(), upright.load_policy(tmp_path / "run" / "last.safetensors"))
    assert same_weights(whole.best, upright.load_policy(tmp_path / "run"))
    assert (tmp_path / "run" / "episodes.csv").read_text() == episodes_csv(whole.episodes, False)
    remembered = PastRun.read(tmp_path / "run").history.snapshots
    assert all(same_weights(a.policy, b.policy) for a, b in zip(remembered, whole.history.snapshots, strict=True))


# The real command, but saving all the time, so that most kills land in the middle of a save.
BUSY_SAVER = (
    "import upright.agents.training.run_folder as f; f.FIRST_SAVE_SECONDS = f.LONGEST_SAVE_SECONDS = 0\n"
    "advance = f.RunFolder.advance; f.RunFolder.advance = lambda self, *_: advance(self, 1, 600)\n"
    "from upright.app.cli.main import main; main()"
)


def steps_saved(folder):
    with contextlib.suppress(FileNotFoundError):
        return json.loads((folder / "status.json").read_text())["steps"]
    return -1


@pytest.mark.parametrize("algorithm", [*dict.fromkeys([*DISCRETE, *CONTINUOUS, *TABULAR])])
@pytest.mark.slow
def test_kill_9_at_random_moments(cli, tmp_path, algorithm):
    task = next(name for name in ("two-poles", "pendulum", "lake") if algorithm in able_to_learn(name))
    steps = 20_000 if task == "pendulum" else 40_000
    out, rng = tmp_path / "run", random.Random(algorithm)
    for arguments in (["train", task, algorithm, "--steps", str(steps), "--out", out], ["resume", out]):
        before = max(0, steps_saved(out))
        with subprocess.Popen([sys.executable, "-P", "-c", BUSY_SAVER, *arguments], stderr=subprocess.DEVNULL) as child:
            wait_until(lambda before=before: steps_saved(out) > before or child.poll() is not None)
            time.sleep(rng.uniform(0, 0.08))
            child.kill()
    assert 0 < steps_saved(out) < steps
    assert cli("resume", out)[0] == 0
    whole = finished(task, algorithm, steps=steps)
    assert same_weights(whole.last(), upright.load_policy(out / "last.safetensors"))
    assert (out / "episodes.csv").read_text() == episodes_csv(whole.episodes, False)
    assert not list(out.rglob("*.part"))


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
@pytest.mark.slow
def test_ctrl_c_saves_and_says_how_to_go_on(tmp_path):
    child = start("train", "cartpole", "dqn", "--steps", "1e9", "--out", tmp_path / "run")
    wait_until(lambda: steps_saved(tmp_path / "run") > 0)
    with pytest.raises(UserError, match="Another copy"):
        RunFolder.resume(tmp_path / "run")
    before = steps_saved(tmp_path / "run")
    child.send_signal(signal.SIGINT)
    assert "upright resume" in child.communicate()[1] and child.returncode == 130
    status = read_status(tmp_path / "run")
    assert status.state == "stopped"
    with contextlib.closing(RunFolder.resume(tmp_path / "run")) as folder:
        assert folder.run.steps == status.steps >= before


def test_a_finished_run_can_be_given_more_steps(cli, tmp_path):
    cli("train", "cartpole", "a2c", "--steps", 1600, "--out", tmp_path / "run")
    assert "has finished" in cli("resume", tmp_path / "run")[2]
    assert json.loads(cli("resume", tmp_path / "run", "--steps", 1600, "--json")[1])["steps"] == 3200
    assert same_weights(
        finished("cartpole", "a2c", steps=3200).last(), upright.load_policy(tmp_path / "run" / "last.safetensors")
    )


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_refuses_gives_a_message_and_spares_the_earlier_files(tmp_path, monkeypatch, number):
    def refuse(_):
        raise OSError(number, os.strerror(number))

    def contents():
        return {
            path: path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file() and path.name != ".lock"
        }

    folder = RunFolder.create(new_run(steps=3000), tmp_path / "run")
    before = contents()
    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(UserError, match=os.strerror(number)):
        train_to_end(folder)
    assert contents() == before


def test_runs_begun_in_the_same_second_get_folders_of_their_own():
    folders = [RunFolder.create(new_run()) for _ in range(3)]
    assert len({folder.path for folder in folders}) == 3
    assert library.Scanner().scan().crashed_run is None
    for folder in folders:
        folder.close()  # without a last save, as in a crash
    assert library.Scanner().scan().crashed_run is not None


def test_clearing_checkpoints_spares_unfinished_runs_and_all_policies(cli):
    upright.train("cartpole", "dqn", steps=2000)
    with contextlib.closing(RunFolder.create(new_run())) as stopped:
        stopped.save(active=False)
    used, checkpoints = library.Scanner().scan().disk_use
    freed = library.clear_checkpoints()
    assert 0 < freed < checkpoints and library.Scanner().scan().disk_use == (used - freed, checkpoints - freed)
    assert not any(entry.problem for entry in library.entries("run"))
    assert sorted(cli("resume", folder, "--steps", 10)[0] for folder in library.run_folders()) == [0, 2]


@pytest.mark.parametrize("algorithm", ["ppo", "reinforce"])
def test_tensorboard_gets_every_episode(tmp_path, algorithm):
    run = upright.train("cartpole", algorithm, steps=3000, out=tmp_path / "run", tensorboard=True)
    events = EventAccumulator(str(tmp_path / "run" / "tensorboard")).Reload()
    assert [event.value for event in events.Scalars("episode/return")] == run.episodes["return"].tolist()
    assert {"evaluation/score", "learning/entropy"} <= set(events.Tags()["scalars"])


@pytest.mark.parametrize("algorithm", BUILT_IN, ids=lambda one: one.name)
def test_a_built_in_algorithm_declares_every_key_of_its_checkpoint(algorithm):
    task = next(name for name in ("cartpole", "pendulum", "lake") if not algorithm.unsupported_reason(TASKS[name]))
    budget = {"steps": 60, "max_steps": 20} if algorithm.looks_ahead else {"steps": 2500}  # planning is slow
    run = finished(task, algorithm.name, **budget)
    assert set(run.learner.checkpointed()) <= set(algorithm.declared_keys().values())


def test_a_living_cost_edited_in_a_runs_config_is_a_recorded_change(tmp_path):
    run = new_run("rover", "q-learning", steps=4000)
    run.advance(steps=1000)
    RunFolder.create(run, tmp_path / "run").close()
    config = tmp_path / "run" / "config.toml"
    config.write_text(re.sub(r"living_cost = .*", "living_cost = 0.25", config.read_text()))
    with contextlib.closing(RunFolder.resume(tmp_path / "run")) as kept:
        kept.run.advance()
        assert [(change.name, change.value) for change in kept.run.config.changes] == [("living_cost", 0.25)]
