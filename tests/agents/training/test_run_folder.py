"""A run's folder in careless hands: edited, mixed up, deleted, damaged, and on a full disk."""

import contextlib
import errno
import json
import os
import shutil
import signal
import tempfile
import tomllib

import numpy as np
import pytest
from helpers import finished, new_run, same_weights, shipped, start, wait_until

import upright
from upright.agents.files import library
from upright.agents.files.run_status import SNAPSHOT_BYTES, read_status
from upright.agents.training.past_run import PastRun
from upright.agents.training.run_folder import RunFolder
from upright.agents.training.train import train_to_end
from upright.sim.core.errors import UserError

DIVERGES = {
    "seed": 1, "steps": 100_000, "eval_every": 1000, "optimiser": "sgd", "activation": "relu", "learning_rate": 0.1,
    "critic_speed": 0.5,
    "changes": [{"tick": 2500, "step": 40_000, "name": "learning_rate", "value": 10.0}],
}  # fmt: skip


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


def stopped(out, after=3000, algorithm="ppo", **settings):
    with contextlib.closing(RunFolder.create(new_run("cartpole", algorithm, **settings), out)) as folder:
        folder.run.advance(steps=after)
        folder.save(active=False)
    return folder.run


def edit(out, old, new):
    text = (out / "config.toml").read_text()
    assert old in text
    (out / "config.toml").write_text(text.replace(old, new))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def full_disk(monkeypatch, *folders):
    """Writes fail from now on, in these folders or everywhere."""
    replace = os.replace

    def refuse(draft, target):
        if not folders or any(str(target).startswith(str(folder)) for folder in folders):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(draft, target)

    monkeypatch.setattr(os, "replace", refuse)


def test_resuming_a_diverged_run_loses_nothing(cli, out):
    run = upright.train("cartpole", "a2c", out=out, **DIVERGES)
    snapshots = contents(out / "snapshots")
    assert run.outcome == "diverged" and run.best.score >= 475 and len(snapshots) > 2
    code, printed, said = cli("resume", out, "--steps", 1000, "--json")
    assert code == 0 and json.loads(printed)["score"] == run.best.score and "diverged at step" in said
    assert same_weights(upright.load_policy(out), run.best) and contents(out / "snapshots").keys() >= snapshots.keys()
    assert len(PastRun.read(out / "diverged").history.snapshots) == len(snapshots)
    assert cli("resume", out)[0] == 0 and upright.load_policy(out).score >= run.best.score


def test_a_best_that_is_newer_than_the_checkpoint_stands(cli, out):
    stopped(out, after=100, steps=60_000)
    early = (out / "checkpoint.safetensors").read_bytes()
    cli("resume", out)
    best = upright.load_policy(out)
    (out / "checkpoint.safetensors").write_bytes(early)
    assert json.loads(cli("resume", out, "--steps", 500, "--json")[1])["solved"]
    assert best.score >= 475 and same_weights(upright.load_policy(out), best)


def test_a_few_more_steps_leave_a_long_runs_budget_alone(cli, out):
    stopped(out, after=3200, steps=50_000_000)
    assert json.loads(cli("resume", out, "--steps", 1600, "--json")[1])["steps"] == 4800
    assert read_status(out).state == "stopped" and PastRun.read(out).config.options.steps == 50_000_000


def test_edits_to_the_config_take_effect_and_are_recorded(cli, out):
    run = stopped(out, steps=50_000)
    edit(out, "learning_rate = 0.012", "learning_rate = 0.001"), edit(out, "steps = 50000\n", "steps = 8000\n")
    assert cli("resume", out)[0] == 0
    run.change("learning_rate", 0.001), run.extend(8000 - run.steps), run.advance()
    assert same_weights(run.last(), upright.load_policy(out / "last.safetensors"))
    assert PastRun.read(out).config == run.config


def test_an_edit_made_while_it_trains_is_not_written_over(out):
    with contextlib.closing(RunFolder.create(new_run(steps=50_000), out)) as folder:
        edit(out, "steps = 50000\n", "steps = 70000\n")
        folder.run.advance(steps=500), folder.save()
    assert tomllib.loads((out / "config.toml").read_text())["steps"] == 70_000


@pytest.mark.parametrize(("old", "new"), [("gravity = 9.8", "gravity = 5.0"), ("worlds = 32", "worlds = 8")])
def test_an_edit_that_cannot_take_effect_is_refused_and_kept(cli, out, old, new):
    stopped(out), edit(out, old, new)
    before = contents(out)
    code, _, said = cli("resume", out)
    assert code == 2 and new.replace(" = ", " is ") in said and contents(out) == before


@pytest.mark.parametrize(
    "other", [{"algorithm": "a2c"}, {"seed": 5}, {"learning_rate": 0.001}, {"after": 0, "seed": 5}]
)
def test_another_runs_checkpoint_is_refused(cli, out, tmp_path, other):
    stopped(out), stopped(tmp_path / "other", **other)
    shutil.copy(tmp_path / "other" / "checkpoint.safetensors", out)
    before = contents(out)
    code, _, said = cli("resume", out)
    assert code == 2 and "another run" in said and contents(out) == before


def test_a_damaged_snapshot_and_the_users_own_files_are_left_alone(cli, out):
    stopped(out, after=9000, steps=40_000, eval_every=200)
    first = out / "snapshots" / "0.safetensors"
    for name in ("mine", "7"):
        shutil.copy(first, first.with_stem(name))
    first.write_bytes(first.read_bytes()[:-20])
    assert cli("resume", out)[0] == 0 and first.with_stem("mine").exists() and first.with_stem("7").exists()
    assert len(list(first.parent.iterdir())) == len(PastRun.read(out).history.snapshots) + 3


def test_a_folder_deleted_during_training_is_made_again_whole(out):
    folder = RunFolder.create(new_run(steps=60_000), out)
    folder.run.advance(steps=59_000), folder.save()
    shutil.rmtree(out), folder.save()
    with pytest.raises(UserError, match="Another copy"):
        RunFolder.resume(out)
    train_to_end(folder)
    assert same_weights(upright.load_policy(out), folder.run.best) and PastRun.read(out).config == folder.run.config
    assert len(PastRun.read(out).history.snapshots) == len(folder.run.history.snapshots)


def test_a_run_never_writes_over_one_that_has_taken_its_folder(out):
    folder = RunFolder.create(new_run(steps=3000), out)
    shutil.rmtree(out), stopped(out, algorithm="a2c")
    before = contents(out)
    with pytest.raises(UserError, match=r"another run.*saved in"):
        train_to_end(folder)
    assert contents(out) == before and upright.load_policy(library.run_folders()[0]).algorithm == "ppo"


def test_a_failed_first_save_leaves_the_name_free(cli, out, monkeypatch):
    with monkeypatch.context() as patch:
        full_disk(patch)
        assert cli("train", "cartpole", "ppo", "--steps", 500, "--out", out)[0] == 2
    assert cli("train", "cartpole", "ppo", "--steps", 500, "--out", out)[0] == 0


@pytest.mark.parametrize("home_is_full", [False, True])
def test_a_run_whose_disk_fills_is_saved_elsewhere(out, home, tmp_path, monkeypatch, home_is_full):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr("upright.agents.training.run_folder.FIRST_SAVE_SECONDS", 0)
    folder, warnings = RunFolder.create(new_run(steps=3000), out), []
    full_disk(monkeypatch, out, *[home] * home_is_full)
    with pytest.raises(UserError, match=r"No space.*saved in"):
        train_to_end(folder, lambda _: None, warn=warnings.append)
    assert folder.path.parent == (tmp_path / "temporary" if home_is_full else home / "runs")
    assert read_status(folder.path).state == "budget" and len(library.run_folders()) == (not home_is_full)
    assert same_weights(upright.load_policy(folder.path / "last.safetensors"), finished(steps=3000).last())


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX terminal")
def test_closing_the_terminal_saves_the_run(out):
    near, far = os.openpty()
    child = start("train", "cartpole", "dqn", "--steps", "1e9", "--out", out, stdout=far, stderr=far)
    wait_until(lambda: (out / "status.json").exists() and b"episodes" in os.read(near, 10_000))
    os.close(far), os.close(near), child.send_signal(signal.SIGHUP)
    child.wait(60)
    assert read_status(out).state == "stopped" and read_status(out).steps > 0


def test_the_config_of_a_run_that_went_on_from_a_policy_repeats_it(cli, out, tmp_path):
    cli("train", "cartpole", "ppo", "--start", "cartpole-ppo", "--steps", 2000, "--out", out)
    moved = out.rename(tmp_path / "moved")
    assert cli("train", "cartpole", "ppo", "--config", moved / "config.toml", "--out", out)[0] == 0
    assert same_weights(*(upright.load_policy(folder / "last.safetensors") for folder in (out, moved)))
    shutil.copy(out / "config.toml", tmp_path)
    code, _, said = cli("train", "cartpole", "ppo", "--config", tmp_path / "config.toml")
    assert code == 2 and "start.safetensors" in said


def test_a_runs_config_cannot_be_relabelled_as_another_preset(cli, out):
    stopped(out, steps=3000)
    for flag in (["--preset", "textbook"], ["--set", "preset=textbook"]):
        code, _, said = cli("train", "cartpole", "ppo", "--config", out / "config.toml", *flag)
        assert code == 2 and "whole 'tuned' run" in said


def test_snapshots_of_a_large_table_keep_to_their_budget(out):
    run = upright.train("cartpole", "q-learning", out=out, table_size=2**20, steps=5000, eval_every=250)
    sizes = [path.stat().st_size for path in (out / "snapshots").iterdir()]
    assert len(run.history.evaluations.rows) > 10 and len(sizes) >= 2 and sum(sizes) <= SNAPSHOT_BYTES
    assert np.array_equal([one.step for one in run.history.snapshots][:: len(sizes) - 1], [0, run.steps])


def test_clearing_trims_snapshots_that_are_over_the_budget():
    upright.train("cartpole", "q-learning", table_size=2**20, steps=300)
    snapshots = library.run_folders()[0] / "snapshots"
    for name in (*range(1, 20), "mine"):
        os.link(snapshots / "0.safetensors", snapshots / f"{name}.safetensors")
    library.clear_checkpoints()
    names = {path.stem for path in snapshots.iterdir()}
    assert len(names) == 6 and {"0", "320", "mine"} <= names


def test_another_runs_best_is_not_taken_for_this_ones(cli, out):
    stopped(out, gravity=20)
    shipped("cartpole-ppo").save(out / "best.safetensors")
    assert json.loads(cli("resume", out, "--steps", 32, "--json")[1])["score"] < 400
