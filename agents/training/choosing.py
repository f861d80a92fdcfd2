"""Where a run's choices come from: a script's function, a scripted chooser, or the file of an earlier run."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from upright.agents.files.library import find_file
from upright.agents.policies.policy import Policy
from upright.agents.preferences.choices import CHOICES, Choices
from upright.agents.preferences.clips import Clip
from upright.agents.preferences.scripted import Chooser
from upright.agents.preferences.settings import PreferenceSettings
from upright.agents.support.disk import exists
from upright.agents.support.interrupts import on_interrupt
from upright.sim.core.errors import UserError, notify

from .config import RunConfig, resolve
from .record import RunRecord
from .run import Run

Prefer = Chooser | RunRecord | str | os.PathLike[str] | None
# From stored choices to a run that uses them, so that it fits the same reward.
_CARRIED_OVER = {"comparisons", "clip_seconds", "round_choices", "fit_rate", "fit_decay", "fit_steps"}


class Unanswered(KeyboardInterrupt):
    """An interrupt that came while a script's chooser was being asked. The run is sound, and can be saved."""


def _interrupt() -> NoReturn:
    raise KeyboardInterrupt


def _interruptible(chooser: Chooser) -> Chooser:
    """A script's chooser that an interrupt stops at once, since it may be waiting for a person to type."""

    def choose(left: Clip, right: Clip) -> int | None:
        try:
            with on_interrupt(_interrupt):
                return chooser(left, right)
        except KeyboardInterrupt:
            raise Unanswered from None

    return choose


def choices_of(config: RunConfig, folder: Path) -> Choices | None:
    """The choices in a run's own folder, if it learns from choices."""
    return Choices.read(folder, config.task) if config.preferences else None


def _stored_place(prefer: Any) -> Path:
    if isinstance(prefer, RunRecord) and prefer.folder is not None:
        return prefer.folder
    if isinstance(prefer, str | os.PathLike):
        return find_file(os.fspath(prefer))
    raise UserError(f"prefer is a function of two clips, or a run with stored choices; not {repr(prefer)[:60]}.")


def new_run(
    task: Any,
    algorithm: str,
    layers: Sequence[Mapping[str, Any]],
    preset: str | None,
    start: Policy | None,
    prefer: Prefer,
    settings_file: str | os.PathLike[str] | None,
) -> Run:
    """The run that a script or a command asks for. A run's own `settings_file` brings the choices beside it."""
    switch = {} if prefer is None else {"preferences": {"comparisons": PreferenceSettings().comparisons}}
    config = resolve(task, algorithm, switch, *layers, preset=preset)
    if config.preferences is None:
        return Run(config, start)
    is_scripted = config.preferences.chooser != "none"
    if prefer is not None and is_scripted:
        raise UserError(f"Give prefer or chooser = {config.preferences.chooser}, not both.")
    beside = Path(settings_file).parent / CHOICES if settings_file else None
    if prefer is None and not is_scripted and beside and exists(beside):
        prefer = beside
    if prefer is None or callable(prefer):
        run = Run(config, start)
        assert run.feedback is not None
        if prefer is not None:
            run.feedback.chooser = _interruptible(prefer)
        run.feedback.check_can_learn()
        return run

    place = _stored_place(prefer)
    choices = Choices.read(place, config.task)
    if not choices.standing:
        raise UserError(f"{place} holds no choices yet.")
    carried = choices.settings.model_dump(include=_CARRIED_OVER)
    carried["comparisons"] = max(carried["comparisons"], len(choices.standing))
    config = resolve(task, algorithm, {"preferences": carried}, *layers, preset=preset)
    assert config.preferences is not None
    choices.keep_first(config.preferences.comparisons)
    is_repeat = beside is not None and place.resolve() in (beside.resolve(), beside.parent.resolve())
    if not is_repeat:
        _close_gaps(choices)
    return Run(config, start, choices=choices)


def _close_gaps(choices: Choices) -> None:
    """Number the rounds again without those in which nobody chose, so that late choices fall within a new budget."""
    rounds = {one.round for one in choices.made} | {one.undone_in for one in choices.made if one.undone_in is not None}
    numbers = {old: new for new, old in enumerate(sorted(rounds), 1)}
    choices.made = [
        replace(one, round=numbers[one.round], undone_in=None if one.undone_in is None else numbers[one.undone_in])
        for one in choices.made
    ]


def unused_choices_notice(run: Run) -> str:
    """A sentence if the run's budget ended before it had learnt from all its choices, and otherwise nothing."""
    feedback = run.feedback
    if feedback is None or run.outcome != "budget":
        return ""
    standing = feedback.choices.standing
    used = sum(choice.round < feedback.round for choice in standing)
    wanted = feedback.settings.comparisons if feedback.chooser else len(standing)
    if used >= wanted:
        return ""
    return (
        f"The budget ended when it had learnt from {used:,} of its {wanted:,} choices. To use them all, give a larger "
        f"budget, or a round_steps below {feedback.settings.round_steps:,}."
    )


def ask_again(run: Run, prefer: Chooser | None) -> None:
    """Give a resumed run its chooser, or else say that it goes on without one."""
    feedback = run.feedback
    if prefer is not None:
        if feedback is None:
            raise UserError("This run learns from the task's reward, so it has no use for prefer.")
        if not callable(prefer):
            raise UserError(f"prefer is a function of two clips; not {repr(prefer)[:60]}.")
        feedback.chooser = _interruptible(prefer)
    elif feedback is not None and feedback.lacks_a_chooser and not run.outcome:
        feedback.check_can_learn()
        notify(
            f"It has {len(feedback.choices.standing)} of its {feedback.settings.comparisons} choices, and goes on with "
            "those. To make the rest, resume it in the window, or give upright.resume a function as prefer."
        )
