"""Other systems' conditions, simulated."""

import ctypes
import re
import shlex
import time
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
from driver import opened
from helpers import ROOT, finished, new_run, scripted_landing
from PySide6.QtWidgets import QLabel, QWidget

from upright import bootstrap
from upright.agents.files import library
from upright.agents.studies import workers
from upright.agents.studies.job import Job
from upright.agents.support import systems
from upright.agents.support.disk import file_name
from upright.agents.training.run_folder import RunFolder
from upright.agents.training.train import train_to_end
from upright.app.gui.services.worker import Worker
from upright.app.gui.shell import display

TORCHS_DEEPEST = 171  # characters below site-packages


@pytest.mark.parametrize("length", [20, 55, 56, 120])
def test_windows_paths_stay_under_260_characters(monkeypatch, length):
    monkeypatch.setenv("LOCALAPPDATA", "C:/Users/Firstname.Lastname/AppData/Local")
    root = Path("C:/" + "d" * (length - 3))
    packages = PureWindowsPath(bootstrap.environment_for(root, windows=True), "Lib", "site-packages")
    assert len(str(packages)) + 1 + TORCHS_DEEPEST < 260
    assert bootstrap.environment_for(root, windows=False) == root / ".venv"
    assert bootstrap.environment_for(root, True) != bootstrap.environment_for(root / "other", True)


def test_a_table_open_in_a_spreadsheet_stops_no_run(monkeypatch, tmp_path):
    folder, replace = RunFolder.create(new_run(steps=4000), tmp_path / "run"), Path.replace

    def held(draft, target):
        if target.name == "episodes.csv":
            raise PermissionError(13, "The file is being used by another process")
        return replace(draft, target)

    with monkeypatch.context() as spreadsheet:
        spreadsheet.setattr(Path, "replace", held)
        train_to_end(folder, warn=pytest.fail)
    whole = (tmp_path / "run" / "episodes.newer.csv").read_text()
    assert folder.run.outcome and len(whole.splitlines()) == 1 + len(folder.run.episodes)
    train_to_end(RunFolder.resume(tmp_path / "run"))
    assert (tmp_path / "run" / "episodes.csv").read_text() == whole and not list(tmp_path.rglob("*.newer.csv"))


def test_short_runs_are_timed_finely_where_cpu_time_is_coarse(monkeypatch):
    fine = time.thread_time
    monkeypatch.setattr(time, "thread_time", lambda: fine() // 0.0156 * 0.0156)
    monkeypatch.setattr(systems, "PLATFORM", "win32")
    seconds = finished(steps=2000).episodes["seconds"]
    assert seconds[0] > 0 and len(np.unique(seconds)) > len(seconds) / 2


@pytest.mark.parametrize(
    ("python", "begins"),
    [
        (r"C:\up\.venv\python.exe", r"C:\up\.venv\python.exe -m"),
        (r"C:\My Files\python.exe", r'& "C:\My Files\python.exe" -m'),
    ],
)
def test_the_install_command_can_be_pasted_into_powershell(monkeypatch, python, begins):
    monkeypatch.setattr(systems, "PLATFORM", "win32")
    monkeypatch.setattr("sys.executable", python)
    assert systems.pip_command("upright[onnx]") == f'{begins} pip install "upright[onnx]"'


def test_teach_expands_a_pattern_that_the_shell_left_alone(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("upright.agents.training.teach.SOLVED_EPISODES", 2)
    replays = {"a.json": scripted_landing(1), "b[1].json": scripted_landing(2)}
    for name, replay in replays.items():
        Path(name).write_text(replay.model_dump_json())
    assert (
        f"from {sum(len(one.actions) for one in replays.values()):,} of"
        in cli("teach", "*.json", "--out", "all.safetensors")[1]
    )
    assert f"from {len(replays['b[1].json'].actions)} of" in cli("teach", "b[1].json", "--out", "one.safetensors")[1]
    assert cli("teach", "*.none", "--out", "none.safetensors")[0] == 2


def test_a_study_never_waits_on_more_handles_than_windows_allows(monkeypatch):
    class Worker:
        def __init__(self, work):
            self.line = self

        send = stop = lambda *_: None
        recv = staticmethod(lambda: b"result")

    def wait(lines, _):
        if len(lines) > 63:
            raise ValueError("need at most 63 handles")
        return lines

    monkeypatch.setattr(workers, "_Worker", Worker)
    monkeypatch.setattr(workers, "wait", wait)
    done = filter(None, workers.on_this_machine([Job(0, run, {}, (), ()) for run in range(300)], 256))
    assert sorted(job.run for job, _ in done) == list(range(300))


@pytest.mark.parametrize(
    "name", ["CON", "nul", "Aux.v2", "COM1", "lpt9 .x", "prn.", "COM¹", "CONOUT$", "a" * 79 + " b"]
)
def test_no_file_is_given_a_name_that_windows_refuses(name):
    made = file_name(name)
    assert not PureWindowsPath(made + ".safetensors").is_reserved() and made == made.rstrip(" .")
    assert library.keep_policy(new_run().policy(), name).stem == made and file_name("console 1") == "console 1"


def test_background_work_has_stack_enough_to_compile_on_a_mac(qapp):
    assert Worker(print, print).stackSize() >= 16 * 2**20  # what Python gives its own threads there


def test_on_a_mac_every_hint_says_cmd(qtbot, monkeypatch):
    monkeypatch.setattr(systems, "PLATFORM", "darwin")
    with opened(qtbot, mode="play") as ui:
        for mode in ("train", "watch", "compare"):
            ui.window.set_mode(mode)
        words = [one.toolTip() for one in ui.window.findChildren(QWidget)]
        words += [one.text() for one in ui.window.findChildren(QLabel)]
    assert sum("Cmd" in one for one in words) > 5 and not [one for one in words if "Ctrl" in one]


@pytest.mark.parametrize(("library", "package"), [("libEGL.so.1", "libegl1"), ("libxcb-icccm.so.4", "libxcb-icccm4")])
def test_a_bare_linux_is_told_what_to_install(cli, monkeypatch, library, package):
    def load(name):
        if name == library:
            raise OSError(f"{name}: cannot open shared object file")

    monkeypatch.setattr(ctypes, "CDLL", load)
    monkeypatch.setattr(display, "sys", type("Linux", (), {"platform": "linux"}))
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setenv("DISPLAY", ":99")
    code, _, message = cli("gui")
    assert code == 2 and message.endswith(f"lacks {library}. On Debian or Ubuntu: sudo apt install {package}\n")


def test_the_documented_dask_workers_are_a_process_for_each_core(monkeypatch):
    from click.testing import CliRunner
    from distributed.cli import dask_worker

    made = []

    class Nanny:
        def __init__(self, *_, nthreads, **__):
            made.append(nthreads)
            if len(made) == 32:
                raise SystemExit

    monkeypatch.setattr(dask_worker, "CPU_COUNT", 32)
    monkeypatch.setattr(dask_worker, "Nanny", Nanny)
    monkeypatch.setattr("gc.set_threshold", lambda *_: None)
    line = re.search(r"^dask worker (.*)", (ROOT / "docs" / "studies.md").read_text(encoding="utf-8"), re.MULTILINE)[1]
    CliRunner().invoke(dask_worker.main, shlex.split(line))
    assert made == [1] * 32
