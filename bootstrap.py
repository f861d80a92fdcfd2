"""Makes `.venv` in a checkout on first use, and runs a module inside it. Needs only the standard library."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _fingerprint(extra: str) -> str:
    """Changes with anything that calls for a new install: the dependencies, their versions, or a moved checkout."""
    files = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    return hashlib.sha256(files + os.fsencode(ROOT) + extra.encode()).hexdigest()


def ensure(*extras: str) -> None:
    """Install unless a finished install has left its mark."""
    marks, unfinished = VENV / "upright-installed", VENV / "upright-unfinished"
    done = marks.read_text().split() if marks.exists() and PYTHON.exists() else []
    wanted = {_fingerprint(extra) for extra in ("", *extras)}
    if wanted <= set(done) and not unfinished.exists():
        return
    print(f"Setting up Upright in {VENV}. This happens once, and takes a few minutes.", file=sys.stderr, flush=True)
    if unfinished.exists():  # pip may have stopped halfway through a package, and would not notice
        print("The last set-up did not finish; starting it again.", file=sys.stderr, flush=True)
        for item in set(VENV.iterdir()) - {unfinished}:
            shutil.rmtree(item) if item.is_dir() and not item.is_symlink() else item.unlink()
        done = []
    VENV.mkdir(exist_ok=True)
    unfinished.touch()
    target = f".[{','.join(extras)}]" if extras else "."
    try:
        if not done:
            subprocess.run([sys.executable, "-m", "venv", str(VENV)], check=True, stdout=sys.stderr)
        pip = [
            str(PYTHON),
            "-m",
            "pip",
            "install",
            "--disable-pip-version-check",
            "-c",
            "constraints.txt",
            "-e",
            target,
        ]
        subprocess.run(pip, check=True, cwd=ROOT, stdout=sys.stderr)
    except (subprocess.CalledProcessError, KeyboardInterrupt):
        sys.exit("The set-up did not finish; any cause is above. Start again to complete it.")
    marks.write_text("\n".join(wanted.union(done)))
    unfinished.unlink()


def run(arguments: "list[str]", *extras: str, folder: "Path | None" = None) -> int:
    """Run `python -m ARGUMENTS` in the environment, and return its exit code."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this file runs before anything has checked the version
        sys.exit(f"Upright needs Python 3.11 or newer; this is {sys.version.split()[0]}.")
    ensure(*extras)
    with subprocess.Popen([str(PYTHON), "-P", "-m", *arguments], cwd=folder) as child:
        signal.signal(signal.SIGINT, lambda *_: None)  # the terminal gives Ctrl-C to the child too, which saves first
        for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
            signal.signal(getattr(signal, name), lambda number, _: child.send_signal(number))
        return child.wait()
