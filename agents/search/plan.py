"""What a search is asked to do. Two requests with equal plans are the same search."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from upright.agents.training.config import RunConfig, resolve
from upright.sim.core.errors import UserError, find_name
from upright.sim.core.settings import Settings, setting

from .space import Dimension, make_space
from .trials import Goal

MAX_SECONDS = 30 * 24 * 3600
Wanted = Mapping[str, Any] | Iterable[str] | None


class SearchOptions(Settings):
    """What a search needs besides the run that it starts from."""

    seconds: float = setting(60.0, "The time for the whole search, with its confirmation.", 1, MAX_SECONDS)
    by: Goal = setting("seconds", "What ranks the runs that solve the task.")
    run_seconds: float = setting(0.0, "The CPU time that one run may take; 0 suits it to the search.", 0, MAX_SECONDS)


@dataclass(frozen=True)
class SearchPlan:
    """The run that a search starts from, the settings that it varies, and what it aims for."""

    config: dict[str, Any]  # as `RunConfig.to_dict` writes it
    space: list[Dimension]
    goal: Goal
    starts_from_preset: bool  # the searched settings have the preset's values

    @classmethod
    def of(cls, config: RunConfig, wanted: Wanted, goal: Goal, fixed: Iterable[str] = ()) -> "SearchPlan":
        """The plan that starts from `config`. `wanted` is a list of names, or a mapping as `make_space` takes."""
        if isinstance(wanted, str):
            wanted = [wanted]
        if wanted is not None and not isinstance(wanted, Mapping):
            wanted = dict.fromkeys(wanted)
        space = make_space(config, wanted, fixed)
        preset = resolve(config.task, config.algorithm.name, preset=config.preset).settings
        is_preset = all(getattr(config.settings, one.name) == getattr(preset, one.name) for one in space)
        has_solved_line = config.task.solved_score is not None
        return cls(config.to_dict(), space, goal if has_solved_line else "score", is_preset)

    @property
    def start(self) -> dict[str, Any]:
        """The searched settings' values in the first trial."""
        return {one.name: self.config["settings"][one.name] for one in self.space}

    def config_with(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The whole config of a trial that has these settings."""
        return self.config | {"settings": self.config["settings"] | dict(settings)}

    def check_same(self, other: "SearchPlan", where: str) -> None:
        """Refuse another plan, and name what differs."""
        differences = [key for key in ("task", "algorithm", "preset") if self.config[key] != other.config[key]]
        if not differences:
            mine, theirs = self._flat(), other._flat()
            differences = [key for key in mine | theirs if mine.get(key) != theirs.get(key)]
        if differences:
            raise UserError(
                f"{where} holds a different search, of {self.config['algorithm']} on {self.config['task']}. "
                f"It differs in: {', '.join(differences)}. Use a new folder."
            )

    def _flat(self) -> dict[str, Any]:
        values = {key: value for key, value in self.config.items() if key not in ("settings", "task_settings")}
        values |= {f"task.{key}": value for key, value in self.config["task_settings"].items()}
        values |= self.config["settings"]
        searched = {one.name: one.values for one in self.space}
        return values | {"the settings to search": searched, "what it ranks by": self.goal}


def fixed_names(config: RunConfig, given: Iterable[str]) -> list[str]:
    """The algorithm's settings among the names that the user gave values for, as they are declared."""
    names = type(config.settings).model_fields
    found = (find_name(key.lower().removeprefix("algorithm."), names) for key in given)
    return [name for name in found if name]
