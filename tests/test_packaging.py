"""The wheel, and the set-up that a fresh clone does for itself."""

import io
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from driver import choose, opened
from helpers import ROOT, shipped
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from upright import bootstrap
from upright.agents.support import extras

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
        calls.append("upright" if "-e" in command else command[2])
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
    assert calls == ["venv", "pip", "venv", "pip", "upright"] and not (venv / "half a package").exists()
    assert "Setting up" in capsys.readouterr().err
    bootstrap.ensure("test"), bootstrap.ensure()
    assert calls[5:] == ["pip", "upright"]


def test_constraints_are_plain_pins():
    pins = [
        line.partition(";")[0].strip()
        for line in (ROOT / "constraints.txt").read_text().splitlines()
        if line[:1].isalpha()
    ]
    assert len(pins) > 50 and all(pin.count("==") == 1 and not set(pin) & set("+/@ ") for pin in pins)


def dependencies():
    return list(map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))


def test_every_dependency_is_imported():
    source = "".join(path.read_text(encoding="utf-8") for folder in SHIPPED for path in (ROOT / folder).rglob("*.py"))
    modules = {*re.findall(r"^ *(?:import|from) (\w+)", source, re.MULTILINE)}
    used = {canonicalize_name(name) for module in modules for name in packages_distributions().get(module, ())}
    assert {canonicalize_name(one.name) for one in dependencies()} - used == {"box2d"}  # Gymnasium imports that


@pytest.mark.parametrize(
    ("python", "system", "machine", "has_wheel"),
    [
        ("3.13", "linux", "x86_64", True), ("3.11", "win32", "AMD64", True), ("3.12", "darwin", "arm64", True),
        ("3.14", "linux", "x86_64", False), ("3.12", "linux", "aarch64", False), ("3.13", "win32", "ARM64", False),
    ],
)  # fmt: skip
def test_box2d_is_asked_for_only_where_it_has_a_wheel(python, system, machine, has_wheel):
    marker = next(one.marker for one in dependencies() if one.name == "Box2D")
    assert marker.evaluate({"python_version": python, "sys_platform": system, "platform_machine": machine}) == has_wheel


def test_a_first_start_leaves_out_torch_and_builds_nothing():
    first = {Requirement(one).name for one in bootstrap.requirements()}
    assert {one.name for one in dependencies()} - first == {"torch"}
    assert {"pytest", "onnx", "ruff"} <= {Requirement(one).name for one in bootstrap.requirements("dev")}
    assert "--only-binary :all:" in " ".join(bootstrap.pip_install("python"))


@pytest.fixture
def torch_to_come(monkeypatch):
    """torch is missing until a stand-in for pip has run. Returns a list to set that program's exit code in."""
    import torch

    exit_code, lines = [0], "  Downloading torch-2.whl (9 MB)\\nProgress 3 of 9\\nInstalling collected packages: torch"

    def pip(*_):
        if not exit_code[0]:
            monkeypatch.setitem(sys.modules, "torch", torch)
        return [sys.executable, "-c", f"print('{lines}'); print('ERROR: no network'); exit({exit_code[0]})"]

    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(bootstrap, "VENV", Path(sys.prefix))
    monkeypatch.setattr(bootstrap, "pip_install", pip)
    return exit_code


@pytest.mark.parametrize("line", ["export cartpole-ppo --out p.pt", "train cartpole ppo --engine torch --steps 600"])
def test_the_command_line_asks_before_it_installs_torch_and_then_goes_on(
    cli, torch_to_come, monkeypatch, tmp_path, line
):
    def typing(answer, terminal=True):
        monkeypatch.setattr("sys.stdin", type("Keys", (io.StringIO,), {"isatty": lambda _: terminal})(answer))
        return cli(*line.split())

    monkeypatch.chdir(tmp_path)
    for code, _, message in (typing("y\n", terminal=False), typing("n\n")):
        assert code == 2 and '-m pip install "torch"' in message
    torch_to_come[0] = 1
    assert "could not be installed" in (message := typing("y\n")[2]) and "no network" in message
    torch_to_come[0] = 0
    assert typing("y\n")[0] == 0


def test_installing_torch_reports_each_download(torch_to_come):
    seen = []
    extras.install_torch(lambda *report: seen.append(report))
    assert seen[1:] == [(pytest.approx(1 / 3), "Downloading torch (9 MB)"), (1.0, "Unpacking")]


def test_the_window_offers_torch_and_then_finishes_the_export(qtbot, torch_to_come, tmp_path):
    with opened(qtbot, mode="watch") as ui:
        ui.page.show_policy(shipped("cartpole-ppo"), "it")
        ui.window.files.export_policy()
        choose(ui, tmp_path / "p.pt")
        ui.until(lambda: [one.windowTitle() for one in ui.dialogs()] == ["Install PyTorch?"])
        ui.answer("Install it")
        ui.until((tmp_path / "p.pt").exists)
