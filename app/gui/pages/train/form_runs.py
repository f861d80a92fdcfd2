"""The link between the Train page's form and its runs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from upright.agents.policies.policy import Policy
from upright.agents.studies.fix_trial import with_fix
from upright.agents.training.config import RunConfig
from upright.app.gui.widgets import dialogs
from upright.app.model.training.pace import with_enough_evaluations
from upright.app.model.training.trainer import Progress, Trainer

from .setup import TrainSetup

_MOST_CHANGES_NAMED = 5


class FormRuns:
    """Makes a trainer from the form, and shows a resumed or forked run's settings in it."""

    def __init__(self, setup: TrainSetup) -> None:
        self._setup = setup
        self._eval_every: int | None = None  # of the last run that was begun from the form

    def new_trainer(self, pace: str, start: Policy | None) -> Trainer:
        config = self._setup.config() if start else self._setup.next_config()
        self._eval_every = config.options.eval_every
        if pace == "watch":
            config = with_enough_evaluations(config)
        return Trainer.new(config, pace, start, self._setup.tensorboard.isChecked())

    def pass_on_edits(self, trainer: Trainer, last: Progress) -> None:
        """Give a resumed run the live settings that have been edited since its `last` progress."""
        form = self._setup.settings.checked()
        for one in form.declared() if type(form) is type(last.settings) else ():
            if one.live and getattr(form, one.name) != getattr(last.settings, one.name):
                trainer.change(one.name, getattr(form, one.name))

    def shows(self, progress: Progress) -> bool:
        """Whether the form has the task, the settings and the seed of this run."""
        form = self._setup.config()
        same_seed = form.options.seed == progress.curves.config.options.seed
        return same_seed and form.task == progress.policy.task and form.settings == progress.settings

    def display(self, progress: Progress) -> None:
        """Show a run's task and settings as they are now."""
        self._setup.setEnabled(True)
        config = self._as_chosen(progress.curves.config)
        self._setup.display(replace(config, task=progress.policy.task), progress.settings)

    def fixed(self, progress: Progress, settings: Mapping[str, Any]) -> RunConfig:
        """A new run with the task and the settings that this one has now, and then a fix's `settings`."""
        config = self._as_chosen(progress.curves.config)
        present = replace(config, task=progress.policy.task, settings=progress.settings, changes=(), fork=None)
        return with_fix(present, settings)

    def _as_chosen(self, config: RunConfig) -> RunConfig:
        """A resumed run's config, without the extra evaluations that the Slow pace gave it."""
        if self._eval_every is None:
            return config
        chosen = replace(config, options=config.options.replace(eval_every=self._eval_every))
        return chosen if with_enough_evaluations(chosen) == config else config

    def mention_changes(self, config: RunConfig) -> None:
        """Tell the user of any settings that a run changed on its way, since the form cannot hold them."""
        if config.changes:
            words = ", ".join(
                f"{one.name.replace('_', ' ')} to {one.value} at step {one.step:,}"
                for one in config.changes[-_MOST_CHANGES_NAMED:]
            )
            dialogs.tell(
                self._setup.window(),
                "The settings that it began with",
                f"That row then set {words}. Fork the run to do the same.",
            )
