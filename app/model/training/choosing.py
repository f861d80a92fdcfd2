"""A run in which the person at the window chooses between the clips."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from upright.agents.algorithms.views.terms import counted
from upright.agents.preferences.feedback import Feedback
from upright.agents.preferences.settings import MAX_CHOICES
from upright.agents.training.choosing import new_run
from upright.agents.training.config import RunConfig
from upright.agents.training.past_run import CONFIG, read_settings
from upright.agents.training.run import Run
from upright.agents.training.run_folder import RunFolder
from upright.sim.core.errors import UserError
from upright.sim.core.number_text import typeset
from upright.sim.core.task import Task, score_text

from .trainer import Trainer


def is_chosen_by_hand(folder: Path) -> bool:
    """Whether a stored run learns from choices that no scripted chooser makes."""
    with contextlib.suppress(UserError, LookupError, TypeError):
        return bool(read_settings(folder / CONFIG)[0]["preferences"]["chooser"] == "none")
    return False


class Choosing:
    """A trainer, and its run's feedback once the training thread has opened it."""

    def __init__(self, open_folder: Callable[[], RunFolder], asks: bool) -> None:
        self.feedback: Feedback | None = None

        def opened() -> RunFolder:
            folder = open_folder()
            assert folder.run.feedback is not None
            folder.run.feedback.asks_a_person = asks
            self.feedback = folder.run.feedback
            return folder

        self.trainer = Trainer(opened, "full")
        self.trainer.unattended = True  # if its last save fails it is saved elsewhere, without asking

    @classmethod
    def new(cls, config: RunConfig) -> "Choosing":
        return cls(lambda: RunFolder.create(Run(config)), asks=True)

    @classmethod
    def resumed(cls, path: Path) -> "Choosing":
        """A stored run. One that had finished gets half as many steps again, and asks for choices through them."""

        def reopen() -> RunFolder:
            folder = RunFolder.resume(path)
            run = folder.run
            if run.outcome and run.feedback:
                run.extend(max(1, run.steps // 2))
                more = run.feedback.settings.comparisons // 2
                run.ask_for(min(len(run.feedback.choices.standing) + max(more, 1), MAX_CHOICES))
            return folder

        return cls(reopen, asks=True)

    @classmethod
    def reusing(cls, path: Path, task: Task, algorithm: str) -> "Choosing":
        """A new agent, which learns from the choices of the run at `path`."""
        seed = {"seed": int(np.random.default_rng().integers(2**32))}
        return cls(lambda: RunFolder.create(new_run(task, algorithm, [seed], None, None, path, None)), asks=False)

    @property
    def count(self) -> int:
        """The choices that stand."""
        return len(self.feedback.choices.standing) if self.feedback else 0

    @property
    def is_asking(self) -> bool:
        """Whether there is a pair to choose between, or will be."""
        feedback = self.feedback
        if feedback is None or self.trainer.done or self.trainer.stopping or not feedback.asks_a_person:
            return False
        return self.count < feedback.settings.comparisons

    @property
    def standing(self) -> str:
        """What is happening, in a few words."""
        if self.feedback is None:
            return "" if self.trainer.done else "Preparing…"
        if self.is_asking:
            return f"Choice {self.count + 1} of {self.feedback.settings.comparisons}"
        return f"{'Trained' if self.trainer.done else 'Training'} on {counted(self.count, 'choice')}"

    @property
    def share(self) -> float:
        """The share of the choices that are made while it asks, and after that the share of the training done."""
        if self.feedback is not None and self.is_asking:
            return self.count / self.feedback.settings.comparisons
        progress = self.trainer.progress
        return progress.share if progress else 0.0

    @property
    def details(self) -> str:
        """The steps so far, and the task's own score."""
        if (progress := self.trainer.progress) is None or progress.best.score is None:
            return ""
        score = typeset(score_text(progress.best.score))
        return f"{counted(progress.steps, 'step')} so far. The task's own score is {score}. The agent never sees it."
