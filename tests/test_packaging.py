"""The wheel, and the set-up that a fresh clone does for itself."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from helpers import ROOT

from upright import bootstrap

SHIPPED = ("agents", "app", "sim", "assets", "saved_models")


def test_the_wheel_holds_everything_and_works_outside_the_checkout(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info")
    )
    subprocess.run(
        [sys.executable, "-P", "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = set(wheel.namelist())
    files = [path for folder in SHIPPED for path in (source / folder).rglob("*") if path.is_file()]
    assert {f"upright/{path.relative_to(source).as_posix()}" for path in files} <= names
    assert {name.split("/")[0].partition("-")[0] for name in names} == {"upright"}
    script = "import upright.app.cli.main as m, sys; print(m.__file__); sys.argv[1:] = ['list']; m.main()"
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.run(
        [sys.executable, "-P", "-c", script], env=env, cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert printed.startswith(str(tmp_path / "site")) and "lander-ppo" in printed and "cart-poles" in printed


def test_an_interrupted_set_up_is_finished_by_the_next_start(tmp_path, monkeypatch, capsys):
    venv, calls, interrupt = tmp_path / ".venv", [], [True]

    def pretend(command, **_):
        calls.append(command[2])
        (venv / "python").touch()
        if command[2] == "pip" and interrupt and interrupt.pop():
            (venv / "half a package").touch()
            raise KeyboardInterrupt

    monkeypatch.setattr(bootstrap, "VENV", venv)
    monkeypatch.setattr(bootstrap, "PYTHON", venv / "python")
    monkeypatch.setattr(subprocess, "run", pretend)
    with pytest.raises(SystemExit, match="Start again"):
        bootstrap.ensure()
    bootstrap.ensure(), bootstrap.ensure()
    assert calls == ["venv", "pip"] * 2 and not (venv / "half a package").exists()
    assert "Setting up" in capsys.readouterr().err
    bootstrap.ensure("test"), bootstrap.ensure()
    assert calls[4:] == ["pip"]


def test_constraints_are_plain_pins():
    pins = [
        line.partition(";")[0].strip()
        for line in (ROOT / "constraints.txt").read_text().splitlines()
        if line[:1].isalpha()
    ]
    assert len(pins) > 50 and all(pin.count("==") == 1 and not set(pin) & set("+/@ ") for pin in pins)
