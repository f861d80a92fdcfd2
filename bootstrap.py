"""Makes a checkout's environment on first use, and runs a module inside it. Needs only the standard library."""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
LONGEST_ON_WINDOWS = 55  # a path stops at 260 characters, and torch's deepest file takes 195 more than the checkout's


def environment_for(root: Path, windows: bool) -> Path:
    """`.venv` in the checkout, unless that lies too deep."""
    if windows and len(str(root)) > LONGEST_ON_WINDOWS:
        return Path(os.environ["LOCALAPPDATA"], "Upright", hashlib.sha256(os.fsencode(root)).hexdigest()[:6])
    return root / ".venv"


VENV = environment_for(ROOT, os.name == "nt")
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def pip_install(python: "str | Path", *arguments: str) -> "list[str]":
    """The command that installs tested versions, from wheels alone."""
    options = ["--disable-pip-version-check", "--only-binary", ":all:", "-c", str(ROOT / "constraints.txt")]
    return [str(python), "-m", "pip", "install", "--no-compile", *options, *arguments]


def requirements(*extras: str) -> "list[str]":
    """torch is most of the download and seldom used, so it waits until it is needed, or an extra brings it."""
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    found = [one for one in project["dependencies"] if not one.startswith("torch")]
    for one in (one for extra in extras for one in project["optional-dependencies"][extra]):
        own = re.fullmatch(r"upright\[(.*)]", one)
        found += requirements(*own[1].split(",")) if own else [one]
    return list(dict.fromkeys(found))


def _fingerprint(extra: str) -> str:
    """Changes with anything that calls for a new install: the dependencies, their versions, or a moved checkout."""
    files = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    return hashlib.sha256(files + os.fsencode(ROOT) + extra.encode()).hexdigest()


def ensure(*extras: str) -> None:
    """Install unless a finished install has left its mark."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this file runs before anything has checked the version
        sys.exit(f"Upright needs Python 3.11 or newer; this is {sys.version.split()[0]}.")
    marks, unfinished = VENV / "upright-installed", VENV / "upright-unfinished"
    done = marks.read_text().split() if marks.exists() and PYTHON.exists() else []
    wanted = {_fingerprint(extra) for extra in ("", *extras)}
    if wanted <= set(done) and not unfinished.exists():
        return
    print(f"Setting up Upright in {VENV}. This happens once.", file=sys.stderr, flush=True)
    if unfinished.exists():  # pip may have stopped halfway through a package, and would not notice
        print("The last set-up did not finish; starting it again.", file=sys.stderr, flush=True)
        for item in set(VENV.iterdir()) - {unfinished}:
            shutil.rmtree(item) if item.is_dir() and not item.is_symlink() else item.unlink()
        done = []
    VENV.mkdir(parents=True, exist_ok=True)
    unfinished.touch()
    commands = [
        [sys.executable, "-m", "venv", str(VENV)],
        pip_install(PYTHON, "pip>=24.1", "setuptools>=77", *requirements(*extras)),  # that pip reports its progress
        pip_install(PYTHON, "--no-deps", "--no-build-isolation", "-e", "."),
    ]
    try:
        for command in commands[bool(done) :]:
            subprocess.run(command, check=True, cwd=ROOT, stdout=sys.stderr)
    except (subprocess.CalledProcessError, KeyboardInterrupt):
        sys.exit("The set-up did not finish; any cause is above. Start again to complete it.")
    marks.write_text("\n".join(wanted.union(done)))
    unfinished.unlink()


def run(arguments: "list[str]", *extras: str, folder: "Path | None" = None) -> int:
    """Run `python -m ARGUMENTS` in the environment, and return its exit code."""
    ensure(*extras)
    with subprocess.Popen([str(PYTHON), "-P", "-m", *arguments], cwd=folder) as child:
        signal.signal(signal.SIGINT, lambda *_: None)  # the terminal gives Ctrl-C to the child too, which saves first
        for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
            signal.signal(getattr(signal, name), lambda number, _: child.send_signal(number))
        return child.wait()
