"""Tells a notebook's kernel how to show Upright's objects. It names their classes, and so imports none of them."""

import traceback
from itertools import takewhile
from pathlib import Path
from typing import Any

from upright.agents.support.progress import notebook_shell
from upright.sim.core.errors import UserError

_PACKAGE = Path(__file__).parents[2]
_SHOWN = (
    ("upright.agents.policies.policy", "Policy"),
    ("upright.agents.training.evaluation", "Scores"),
    ("upright.agents.training.record", "RunRecord"),
    ("upright.agents.training.sweep", "Sweep"),
    ("upright.app.scripting.studies", "StudyRecord"),
)


def _bundle(thing: Any) -> dict[str, Any]:
    from .display import bundle

    return bundle(thing)


def _short_traceback(error: UserError) -> list[str]:
    """A mistake's message, under the lines of the user's own code that led to it."""
    frames = traceback.extract_tb(error.__traceback__)[1:]  # the first is the kernel's own
    own = takewhile(lambda frame: not Path(frame.filename).is_relative_to(_PACKAGE), frames)
    return [*(f"Line {frame.lineno}: {frame.line}" for frame in own), f"UserError: {error}"]


def register_displays() -> None:
    if (shell := notebook_shell()) is not None:
        UserError._render_traceback_ = _short_traceback  # type: ignore[attr-defined]
        for module, name in _SHOWN:
            shell.display_formatter.mimebundle_formatter.for_type_by_name(module, name, _bundle)
