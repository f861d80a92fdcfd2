"""A replay: a task, a seed and the actions taken, which together repeat an episode exactly."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, StrictInt

from upright.agents.support.disk import MB, check_format, claim, file_name, home, reading, write_atomically
from upright.sim.catalogue import OWN_RIG, is_standard, stored_task
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task

FORMAT = 2
MAX_BYTES = 4 * MB


class Replay(BaseModel):
    """One recorded episode, as its file holds it."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    format: int = FORMAT
    task: str
    seed: StrictInt = Field(ge=0, lt=2**128)
    actions: list[Any]  # `load_replay` holds them to the task's
    score: float
    task_settings: dict[str, Any] = Field(default_factory=dict)
    ending: str = ""
    level: str = ""  # the level of play, which gives the clock's speed
    yours: list[tuple[int, int]] | None = None  # the steps [from, to) that the player flew; None for all of them
    assisted: bool = False  # a coach or an agent helped
    rewound: bool = False

    @classmethod
    def of(cls, episode: Episode, **details: Any) -> Self:
        """The replay of an episode, as far as it has got. `details` are any of the other fields."""
        return cls(
            task=episode.task.name,
            task_settings=episode.task.params.model_dump(mode="json"),
            seed=episode.seed,
            actions=episode.actions,
            score=episode.score,
            ending=episode.ending()[1] if episode.done else "Unfinished",
            **details,
        )

    def get_task(self) -> Task:
        return stored_task(self.task, self.task_settings)

    def flown_by_player(self, step: int) -> bool:
        return self.yours is None or any(start <= step < stop for start, stop in self.yours)

    @property
    def ranks(self) -> bool:
        """Whether it may count as a personal best: whole, unaided, and on its level's standard settings.

        None on the user's own rig does, since its design changes under one name.
        """
        if self.task.endswith(OWN_RIG):
            return False
        fair = self.yours is None and not (self.assisted or self.rewound) and self.ending != "Unfinished"
        return fair and is_standard(self.get_task(), self.level)

    @property
    def may_drift(self) -> bool:
        """Whether it is a rig's. One that version 0.2 stored was rounded differently, and may now end another way."""
        return "rig" in self.task_settings

    def episode(self) -> Episode:
        """The episode played out to its last action, or as far as a drifting one goes."""
        episode = Episode(self.get_task(), self.seed)
        for action in self.actions:
            if episode.done and self.may_drift:
                break
            refuse_if_over(episode, len(self.actions))
            episode.step(action)
        return episode


def refuse_if_over(episode: Episode, actions: int) -> None:
    """Raise a `UserError` if an episode has ended before a replay's `actions` have all been taken."""
    if episode.done:
        raise UserError(
            f"The replay has {actions} actions, but its episode ends after {len(episode.actions)}. "
            "Its seed, task or settings are not those it was played with."
        )


def load_replay(path: Path) -> Replay:
    """Read a replay file, and check its actions against its task."""
    with reading(path, "replay", MAX_BYTES):
        found = json.loads(path.read_bytes())
        if not isinstance(found, dict):
            raise UserError("it is not a JSON object.")
        check_format(found["format"], FORMAT)
        replay = Replay(**found)
        task = replay.get_task()
        if len(replay.actions) > task.max_steps:
            raise UserError(f"it has {len(replay.actions)} actions, and {task.name} stops at {task.max_steps}.")
        actions = []
        try:
            for action in replay.actions:
                actions.append(task.action_space.checked(action))
        except ValueError as error:
            raise UserError(f"at step {len(actions) + 1}, {task.name} {error}.") from None
        return replay.model_copy(update={"task": task.name, "actions": actions})


def save_replay(replay: Replay) -> Path:
    """Keep a replay among the user's replays, under a new name."""
    task = replay.get_task()
    if not task.repeats:
        raise UserError(f"{task.title} does not repeat an episode from its seed and actions.")
    path = claim(home("replays", file_name(f"{replay.task} {datetime.now():%Y-%m-%d %H-%M-%S}") + ".json"))
    try:
        write_atomically(path, replay.model_dump_json())
    except UserError:
        path.unlink()
        raise
    return path
