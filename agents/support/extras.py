"""Heavy packages that only some commands need, torch among them: a checkout installs that when it is first wanted."""

import importlib
import re
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from upright import bootstrap
from upright.sim.core.errors import Unavailable

from .systems import pip_command

TORCH_OFFER = (
    "This needs PyTorch, which is not installed yet. It takes under 1 GB, or on Linux several, with its CUDA libraries."
)


def lacking(package: str, requirement: str) -> Unavailable:
    if getattr(sys, "frozen", False):
        return Unavailable(f"This needs '{package}', which the ready-made app leaves out. Run Upright from its source.")
    return Unavailable(f"This needs the package '{package}'. Install it with: {pip_command(requirement)}")


def require(module: str, extra: str = "") -> Any:
    """Import an optional package, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise lacking(package, f"upright[{extra}]" if extra else package) from error


def require_for_export(path: Path) -> None:
    """ONNX's extra is asked for first, so that torch is not fetched in vain."""
    for package in ("onnx", "onnxruntime", "onnxscript") if path.suffix.lower() == ".onnx" else ():
        if find_spec(package) is None:
            raise lacking(package, "upright[onnx]")
    require("torch")


def torch_would_mend(error: BaseException | None) -> bool:
    """Whether it came of a missing torch, in an environment that is Upright's own to add to."""
    if isinstance(error, ModuleNotFoundError) and error.name == "torch":
        return Path(sys.prefix).resolve() == bootstrap.VENV.resolve()
    return error is not None and torch_would_mend(error.__cause__)


def install_torch(report: Callable[[float, str], None]) -> None:
    """`report` gets the share of the file in hand, and what is going on. It may raise, to stop a download."""
    command, said, doing = (
        bootstrap.pip_install(sys.executable, "--progress-bar", "raw", "torch"),
        [],
        "Asking for torch",
    )
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as pip:
        try:
            for line in pip.stdout or ():
                if line.startswith("Installing"):  # half a package would be worse than none, so this is never cut short
                    report(1.0, "Unpacking")
                    said += pip.communicate()[0].splitlines()
                    break
                if file := re.match(r"\s*Downloading (?:\S*/)?([^-/]+)\S* (\(.*\))", line):
                    doing = f"Downloading {file[1]} {file[2]}"
                sizes = re.match(r"Progress (\d+) of ([1-9]\d*)", line)
                report(int(sizes[1]) / int(sizes[2]) if sizes else 0.0, doing)
                said.append(line.strip())
        except BaseException:
            pip.kill()
            raise
    importlib.invalidate_caches()
    if pip.returncode:
        cause = next((line for line in said if line.startswith("ERROR")), said[-1] if said else "nothing")
        raise Unavailable(
            f"PyTorch could not be installed. Check the network and the disk, or try {pip_command('torch')}\n"
            f"pip said: {cause[:400]}"
        )
