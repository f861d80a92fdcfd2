"""A run's choices, and the file that keeps them. docs/formats.md describes it.

The file only grows: each choice, and each undoing of one, adds a line. So a crash can cut off the last line at worst.
"""

import base64
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from upright.agents.support.disk import MB, check_format, exists, reading, write_atomically, writing
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task

from .clips import Clip, Pair
from .settings import PreferenceSettings

CHOICES = "choices.jsonl"
FORMAT = 1
MAX_BYTES = 1024 * MB
_FLOATS = np.dtype("<f4")
_ANSWERS = {0: "left", 1: "right", None: "cannot tell"}


@dataclass(frozen=True)
class Choice:
    """One answer about one pair. It is fitted from its `round` on, until the round that it is undone in."""

    pair: Pair
    answer: int | None  # 0 for the left clip, 1 for the right, and None for "cannot tell"
    round: int
    undone_in: int | None = None

    @property
    def target(self) -> float:
        """The y of the Bradley-Terry loss."""
        return 0.5 if self.answer is None else 1.0 - self.answer

    def counts_in(self, round_number: int) -> bool:
        return self.round <= round_number and (self.undone_in is None or round_number < self.undone_in)


def _encoded(array: Array) -> str:
    return base64.b64encode(array.astype(_FLOATS).tobytes()).decode()


def _decoded(text: str, width: int) -> Array:
    rows = np.frombuffer(base64.b64decode(text, validate=True), _FLOATS).astype(np.float32)
    if not len(rows) or len(rows) % width or not np.isfinite(rows).all():
        raise UserError("a clip's numbers are damaged.")
    return rows.reshape(-1, width)


def _clip_record(clip: Clip) -> dict[str, Any]:
    return {"steps": clip.steps, "observations": _encoded(clip.observations), "actions": _encoded(clip.actions)}


def _choice_record(choice: Choice) -> dict[str, Any]:
    clips = {side: _clip_record(clip) for side, clip in choice.pair._asdict().items()}
    return {"round": choice.round, "answer": _ANSWERS[choice.answer]} | clips


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record) + "\n"


def _names_in(task: Task) -> dict[str, list[str]]:
    """What a task observes and does. Choices carry over to any task for which these are the same."""
    return {"observed": [one.name for one in task.observation_space.variables], "actions": [*task.action_space.names]}


def _whole(value: Any, name: str, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise UserError(f"'{name}' is {repr(value)[:20]}, where a whole number from {low} to {high:,} belongs.")
    return value


class Choices:
    """Every choice of one run, in the order in which they were made. Once it has a file, each is stored at once."""

    def __init__(self, task: Task, settings: PreferenceSettings) -> None:
        self.task = task
        self.settings = settings  # those that they were made under
        self.made: list[Choice] = []
        self._path: Path | None = None
        self._file_is_whole = False

    @property
    def standing(self) -> list[Choice]:
        """Those that have not been undone."""
        return [choice for choice in self.made if choice.undone_in is None]

    @property
    def last_round(self) -> int:
        """The last round in which a choice was made or undone."""
        return max((max(choice.round, choice.undone_in or 0) for choice in self.made), default=0)

    def add(self, choice: Choice) -> None:
        self.made.append(choice)
        self._append(_choice_record(choice))

    def undo(self, choice: Choice, round_number: int) -> None:
        place = self.made.index(choice)
        self.made[place] = replace(choice, undone_in=round_number)
        self._append({"round": round_number, "undo": place})

    def keep_first(self, count: int) -> None:
        """Drop all but the first `count` of those that stand. It is for choices that no file holds yet."""
        if len(standing := self.standing) > count:
            del self.made[self.made.index(standing[count]) :]

    def keep_in(self, folder: Path) -> None:
        """Make sure that the folder's file holds every choice, and add new ones to it from now on."""
        path = folder / CHOICES
        if path == self._path and self._file_is_whole and exists(path):
            return
        self._path = path
        self._file_is_whole = False
        head = {"format": FORMAT, "task": self.task.name} | _names_in(self.task)
        records = [head | {"settings": self.settings.model_dump()}, *map(_choice_record, self.made)]
        records += [{"round": one.undone_in, "undo": n} for n, one in enumerate(self.made) if one.undone_in is not None]
        write_atomically(path, "".join(map(_line, records)))
        self._file_is_whole = True

    def _append(self, record: dict[str, Any]) -> None:
        if self._path is None:
            return
        if not (self._file_is_whole and exists(self._path)):
            self.keep_in(self._path.parent)
            return
        self._file_is_whole = False  # if the disk is full, the next attempt writes all of it again
        with writing(self._path), self._path.open("ab") as file:
            file.write(_line(record).encode())
            file.flush()
            os.fsync(file.fileno())
        self._file_is_whole = True

    @classmethod
    def read(cls, place: Path, task: Task) -> "Choices":
        """The choices in a file or in a run's folder, which must fit the task."""
        path = place / CHOICES if place.is_dir() else place
        with reading(path, "choices", MAX_BYTES):
            head, *records = _records_in(path)
            check_format(head["format"], FORMAT)
            if any(head[key] != names for key, names in _names_in(task).items()):
                raise UserError(f"they are of {head['task']}, which observes or acts differently from {task.name}.")
            choices = cls(task, PreferenceSettings.parse(head["settings"]))
            for record in records:
                choices._take(record)
            if len({len(clip.observations) for choice in choices.made for clip in choice.pair}) > 1:
                raise UserError("its clips differ in length.")
        return choices

    def _take(self, record: dict[str, Any]) -> None:
        """Take up one line of the file."""
        round_number = _whole(record["round"], "round", 1, 10**9)
        if "undo" in record:
            self.undo(self.made[_whole(record["undo"], "undo", 0, len(self.made) - 1)], round_number)
            return
        answers = {words: answer for answer, words in _ANSWERS.items()}
        if record["answer"] not in answers:
            raise UserError(f"an answer is {repr(record['answer'])[:20]}, where one of {', '.join(answers)} belongs.")
        pair = Pair(self._clip(record["left"]), self._clip(record["right"]))
        self.made.append(Choice(pair, answers[record["answer"]], round_number))

    def _clip(self, record: dict[str, Any]) -> Clip:
        space = self.task.action_space
        observations = _decoded(record["observations"], self.task.observation_space.size)
        actions = _decoded(record["actions"], space.size if space.continuous else 1)
        if len(actions) != len(observations) or not (space.continuous or np.isin(actions, range(space.size)).all()):
            raise UserError("a clip's actions are damaged.")
        steps = _whole(record["steps"], "steps", 1, len(observations))
        return Clip(observations, actions if space.continuous else actions[:, 0].astype(np.int64), steps)


def _records_in(path: Path) -> list[Any]:
    """The lines of a file, less a last one that a crash has cut off."""
    with path.open("rb") as file:
        if b'"observed"' not in file.readline(MB):
            raise UserError(f"it is not a run's {CHOICES}.")
    *lines, unfinished = path.read_text(encoding="utf-8-sig").split("\n")
    records = [json.loads(line) for line in lines if line.strip()]
    try:
        return [*records, json.loads(unfinished)]  # an editor may have dropped the last line break
    except json.JSONDecodeError:
        return records
