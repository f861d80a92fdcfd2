"""Tells a notebook's kernel how to show Upright's objects. It names their classes, and so imports none of them."""

from typing import Any

from upright.agents.support.progress import notebook_shell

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


def register_displays() -> None:
    if (shell := notebook_shell()) is not None:
        for module, name in _SHOWN:
            shell.display_formatter.mimebundle_formatter.for_type_by_name(module, name, _bundle)
