"""The `upright` command. Each command imports what it needs when it runs, so that all of them start quickly."""

import argparse
import atexit
import gc
import io
import sys
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from upright import __version__
from upright.agents.plugins import load_installed_plugins, load_plugin, plugins_fault
from upright.agents.support.extras import TORCH_OFFER, install_torch, torch_would_mend
from upright.agents.support.interrupts import on_interrupt
from upright.sim.core.errors import UserError, plain_words, show_plainly
from upright.sim.external.adapter import close_all
from upright.sim.external.imports import import_user_module

from . import (
    collecting,
    copying,
    course,
    diagnosis,
    film,
    import_export,
    listing,
    scoring,
    study,
    training,
    tuning,
    window,
)
from .common import progress_bar, results_alone, say

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
COMMANDS: dict[str, Callable[..., None]] = {
    "gui": window.gui,
    "train": training.train,
    "resume": training.resume,
    "fork": training.fork,
    "diagnose": diagnosis.diagnose,
    "eval": scoring.evaluate,
    "list": listing.list_all,
    "copy": copying.copy,
    "study": study.study,
    "tune": tuning.tune,
    "teach": training.teach,
    "collect": collecting.collect,
    "record": film.record,
    "import": import_export.import_model,
    "export": import_export.export,
    "exercise": course.exercise,
    "check": course.check,
    "gradebook": course.gradebook,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    # `main` takes these two from anywhere on the line; they are declared here for the help page.
    plugin: Annotated[list[Path] | None, typer.Option(help="A file with your own algorithm or network.")] = None,
    module: Annotated[list[str] | None, typer.Option("--import", help="Your environment's module or .py file.")] = None,
) -> None:
    """See, feel and study reinforcement learning. With no command, opens the window."""
    if version:
        print(__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        window.gui()


def _interrupt() -> None:
    """Every way of stopping a command unwinds it as Ctrl-C does, so that no draft or worker is left behind."""
    raise KeyboardInterrupt


def _offer_torch() -> bool:
    """Only someone at a terminal can agree to a download."""
    if not (sys.stdin.isatty() and typer.confirm(f"{TORCH_OFFER} Install it now?", err=True)):
        return False
    with progress_bar("PyTorch") as show:
        install_torch(show)
    return True


def _run(user_code: argparse.Namespace, arguments: list[str]) -> None:
    for path in user_code.plugin:
        load_plugin(path)
    for module in user_code.modules:
        import_user_module(module)
    app(arguments, prog_name="upright")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows cannot carry γ, nor every user's names
    parser = argparse.ArgumentParser("upright", add_help=False, allow_abbrev=False)
    parser.add_argument("--plugin", action="append", default=[])
    parser.add_argument("--import", action="append", default=[], dest="modules")
    gc.set_threshold(50_000)  # importing and compiling make millions of objects, and next to no garbage
    atexit.register(gc.freeze)  # a last search for garbage among all that numba imports takes a tenth of a short run
    user_code, arguments = parser.parse_known_args()
    try:
        as_json = "--json" in arguments and "--help" not in arguments
        with on_interrupt(_interrupt), warnings.catch_warnings(), results_alone() if as_json else nullcontext():
            warnings.showwarning = show_plainly
            for problem in load_installed_plugins():
                say(problem)
            try:
                _run(user_code, arguments)
            except UserError as error:
                if not (torch_would_mend(error) and _offer_torch()):
                    raise
                _run(user_code, arguments)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)
    except (UserError, OSError) as error:
        say(f"upright: {plain_words(error)}")
        sys.exit(2)
    except Exception as error:
        if (fault := plugins_fault(error)) is None:
            raise
        say(f"upright: {fault}")
        sys.exit(2)
    finally:
        close_all()
