"""What the user has chosen on the Train page. No edit is lost by looking at another task, algorithm or preset."""

import contextlib
from collections import defaultdict
from dataclasses import replace
from typing import Any, Literal

from upright.agents.training.config import RunConfig
from upright.sim.catalogue import OWN_ENDINGS, OWN_RIG, standard
from upright.sim.core.errors import UserError
from upright.sim.core.settings import Settings
from upright.sim.core.task import Task

Group = Literal["settings", "options"]
_GROUPS: tuple[Group, ...] = ("settings", "options")


class TrainChoices:
    """The user's edits. Those to a preset carry over from task to task, and those to a task stay with that task."""

    def __init__(self) -> None:
        self.seed = 0
        self._edits: dict[tuple[str, str, Group], dict[str, Any]] = defaultdict(dict)
        self._tasks: dict[str, tuple[Task, Task]] = {}  # the standard one, and as it was edited
        self._trained: list[dict[str, Any]] = []
        self._seed_typed = False
        self._task_of_data = ""

    def keep_task(self, task: Task) -> None:
        if task.name != self._task_of_data:
            self._forget_data()
        self._tasks[task.name] = standard(task), task

    def _forget_data(self) -> None:
        """Drop the edits that make a run from data, since a data set is of one task."""
        from_data = [key for key, edits in self._edits.items() if key[2] == "options" and "data" in edits]
        for algorithm, preset, _ in from_data:
            for group in _GROUPS:
                self._edits[algorithm, preset, group].clear()

    def as_last_seen(self, task: Task) -> Task:
        """The task with the user's last edits to it.

        A grid, a rig or an environment that was reloaded is returned unchanged.
        """
        usual, edited = self._tasks.get(task.name, (task, task))
        return edited if usual is task or (usual == task and not task.name.endswith(OWN_ENDINGS)) else task

    def edit(self, preset: RunConfig, group: Group, name: str, value: Any) -> None:
        edits = self._edits[preset.algorithm.name, preset.preset, group]
        if (group, name) == ("options", "data"):
            self._task_of_data = preset.task.name
        if (group, name) == ("options", "seed"):
            self.seed = value
            self._seed_typed = True
        elif value == getattr(getattr(preset, group), name):
            edits.pop(name, None)
        else:
            edits[name] = value

    def forget_edits(self, preset: RunConfig) -> None:
        self._tasks.pop(preset.task.name, None)
        for group in _GROUPS:
            self._edits[preset.algorithm.name, preset.preset, group].clear()

    def over(self, preset: RunConfig) -> RunConfig:
        """The preset with the user's edits."""
        config = replace(preset, options=preset.options.replace(seed=self.seed))
        for group in _GROUPS:
            with contextlib.suppress(UserError):  # a reloaded plugin may have other settings
                edits = self._edits[preset.algorithm.name, preset.preset, group]
                config = replace(config, **{group: getattr(config, group).replace(**edits)})
        return config

    def unrepeated(self, config: RunConfig) -> tuple[RunConfig, str]:
        """The run to train now, and any notice about it. A run that would repeat an earlier one gets a new seed."""
        notice = ""
        if config.to_dict() in self._trained and self._seed_typed:
            notice = "The same settings and seed as an earlier run, so this will be the same run."
        elif config.to_dict() in self._trained:
            while config.to_dict() in self._trained:
                config = replace(config, options=config.options.replace(seed=(config.options.seed + 1) % 2**32))
            notice = f"The same settings as before, so this run gets a new seed: {config.options.seed}."
        self.seed = config.options.seed
        self._seed_typed = False
        self._trained.append(config.to_dict())
        return config, notice


def unedited(task: Task) -> Task:
    """A task with its standard settings. The user's own rig keeps its design, which is no edit."""
    usual = standard(task)
    return usual.configured({"rig": task.params.rig}) if task.name.endswith(OWN_RIG) else usual


def edited_labels(task: Task, settings: Settings, options: Settings, preset: RunConfig) -> list[str]:
    """The labels of the settings that are not the preset's, or the task's standard ones."""
    pairs = (settings, preset.settings), (options, preset.options), (task.params, unedited(task).params)
    return [
        one.label
        for mine, usual in pairs
        for one in mine.declared()
        if getattr(mine, one.name) != getattr(usual, one.name, None) and (mine is not options or one.name != "seed")
    ]
