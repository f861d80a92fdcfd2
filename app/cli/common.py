"""What the commands share: options, progress bars and results."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from upright.agents.policies.policy import Policy
from upright.agents.support.disk import writing
from upright.agents.support.progress import progress_bar as progress_bar
from upright.sim.core.errors import UserError
from upright.sim.core.task import judged_by, score_text

Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Assignments = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting.")]
PolicyName = Annotated[str, typer.Argument(metavar="POLICY", help="A policy file, a run folder or a name from 'list'.")]
_RESULTS: list[TextIO] = []


def assigned(assignments: list[str] | None) -> dict[str, str]:
    """The KEY=VALUE pairs of `--set`, as a dictionary."""
    pairs = [assignment.partition("=") for assignment in assignments or []]
    for key, equals, _ in pairs:
        if not equals:
            raise UserError(f"--set needs KEY=VALUE, not '{key}'.")
    return {key.strip(): value for key, _, value in pairs}


def check_new(path: Path, *suffixes: str) -> None:
    """Refuse an output file that has another suffix, or that exists already."""
    if path.suffix.lower() not in suffixes:
        raise UserError(f"The file to write must end in {' or '.join(suffixes)}, not '{path.name}'.")
    with writing(path):
        if path.exists():
            raise UserError(f"{path} already exists. Choose another name, or remove it first.")


def say(words: str) -> None:
    """Print to standard error, unless the terminal has been closed."""
    with contextlib.suppress(OSError):
        print(words, file=sys.stderr)


def counted(episodes: int) -> str:
    return "one episode" if episodes == 1 else f"{episodes:,} episodes"


def standing_of(policy: Policy) -> str:
    """A policy's score, with how it was measured."""
    over = f" over {counted(policy.score_episodes)}" if policy.score_episodes else ""
    return f"{score_text(policy.score or 0, 1)}{over}{judged_by(policy.judge)}"


def report(as_json: bool, result: dict[str, Any], words: str) -> None:
    """Print a command's result, as JSON or in words."""
    print(json.dumps(result) if as_json else words, file=_RESULTS[-1] if _RESULTS else None)


@contextlib.contextmanager
def results_alone() -> Iterator[None]:
    """Keep standard output for `report`. Whatever else is printed, even from C or at exit, goes to standard error."""
    _RESULTS.append(sys.stdout)
    if sys.stdout is sys.__stdout__:
        _RESULTS[-1].flush()
        _RESULTS[-1] = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        _RESULTS.pop().flush()
