"""A data set: recorded steps to learn from, in an `.npz` file with D4RL's keys. docs/formats.md describes it."""

import hashlib
import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from upright.agents.support.disk import (
    ASSETS,
    MB,
    check_format,
    exists,
    home,
    listed,
    reading,
    size_over_limit,
    write_atomically,
)
from upright.agents.support.file_kinds import NUMPY_ARCHIVE, file_kind
from upright.sim.core.arrays import Array
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError, find_name, notify
from upright.sim.core.spaces import Continuous, States
from upright.sim.core.task import Task

from .library import find_file, find_replays
from .replay import Replay, load_replay
from .run_status import STATUS

FORMAT = 1
SUFFIX = ".npz"
BUILT_IN = ASSETS / "data"
MAX_BYTES = 1024 * MB  # of the arrays, unpacked
_LARGEST = 1e30  # a number must fit in a float32, with room for scaling
_SLACK = 1e-4  # of a continuous action's range: a bound may have been rounded


class DataSet(NamedTuple):
    """Steps in a task's own units, with a row for each. An episode's steps are in order."""

    observations: Array
    actions: Array
    rewards: Array
    next_observations: Array
    terminals: Array  # the task ended the episode
    timeouts: Array  # something else did, such as the time limit

    @property
    def steps(self) -> int:
        return len(self.rewards)

    @property
    def breaks(self) -> Array:
        """Whether each step is the last of a stretch: its episode ends, or the next row does not follow from it."""
        follows = (self.next_observations[:-1] == self.observations[1:]).all(1)
        return np.asarray(self.terminals | self.timeouts | ~np.append(follows, False))

    @property
    def returns(self) -> Array:
        """The return of each episode. The last is left out if it has no end."""
        totals = np.cumsum(self.rewards, dtype=np.float64)[self.terminals | self.timeouts]
        return np.diff(totals, prepend=0.0)

    @property
    def mean_return(self) -> float:
        """The mean of the `returns`. A last episode that ends in a timeout may have been cut short, and is left out."""
        returns = self.returns
        whole = returns[:-1] if len(returns) > 1 and self.timeouts[-1] else returns
        return float(whole.mean() if len(whole) else self.rewards.sum())

    def save(self, path: Path, task_name: str) -> None:
        """Write it atomically. The archive's comment holds its format and its task, so its keys are only D4RL's."""
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **self._asdict())
        with zipfile.ZipFile(buffer, "a") as archive:
            archive.comment = json.dumps({"format": FORMAT, "task": task_name}).encode()
        write_atomically(path, buffer.getvalue())


def _numbers(key: str, value: Any) -> Array:
    """An array of finite numbers, with at least one axis."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise UserError(f"the rows of '{key}' differ in length.") from None
    if array.dtype.kind not in "biuf":
        raise UserError(f"'{key}' holds values of the type {array.dtype.name}, where numbers belong.")
    if not array.ndim:
        raise UserError(f"'{key}' is one number, where a row for each step belongs.")
    if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
        raise UserError(f"'{key}' holds NaN or infinity, first in row {np.argwhere(~finite)[0, 0]}.")
    if max(float(array.max(initial=0)), -float(array.min(initial=0))) > _LARGEST:
        raise UserError(f"'{key}' holds a number beyond ±{_LARGEST:g}, which is too large to learn from.")
    return array


def _rows(key: str, array: Array, width: int, wanted: str) -> Array:
    """The array with so many numbers in each row. `wanted` ends the message if it has another shape."""
    if math.prod(array.shape[1:]) != width:
        raise UserError(f"'{key}' has the shape {array.shape}, but {wanted}.")
    return array.reshape(len(array), width)


def _refuse_rows(key: str, array: Array, wrong: Array, wanted: str) -> None:
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise UserError(f"row {row} of '{key}' holds {float(array[row, column]):g}, but {wanted}.")


def _observations(key: str, array: Array, task: Task) -> Array:
    space = task.observation_space
    rows = _rows(key, array, space.size, f"an observation of {task.name} has the size {space.size}")
    if isinstance(space, States):
        counted = rows - np.array([one.centre for one in space.variables], float)
        wrong = (counted % 1 != 0) | (counted < 0) | (counted >= space.sizes)
        _refuse_rows(key, rows, wrong, f"that is no state of {task.name}")
    return rows.astype(np.float32)


def _actions(array: Array, task: Task) -> Array:
    space = task.action_space
    if not isinstance(space, Continuous):
        wanted = f"an action of {task.name} is one whole number, from 0 to {space.size - 1}"
        rows = _rows("actions", array, 1, wanted)
        _refuse_rows("actions", rows, ~np.isin(rows, range(space.size)), wanted)
        return rows[:, 0].astype(np.int64)
    rows = _rows("actions", array, space.size, f"an action of {task.name} has the size {space.size}")
    low, high = space.bounds.reshape(2, -1)
    outside = np.abs(rows - rows.clip(low, high)) > _SLACK * (high - low)
    _refuse_rows("actions", rows, outside, f"the actions of {task.name} run from {low} to {high}")
    return rows.clip(low, high).astype(np.float32)


def _flags(key: str, array: Array) -> Array:
    rows = _rows(key, array, 1, "it needs one true or false for each step")
    _refuse_rows(key, rows, ~np.isin(rows, (0, 1)), "only true and false, or 1 and 0, belong there")
    return rows[:, 0].astype(np.bool_)


def _check_keys(given: Collection[str]) -> None:
    missing = [key for key in DataSet._fields if key not in given and key != "timeouts"]
    if missing:
        hint = " Its arrays have no names. Save them with numpy.savez(FILE, **data)." if "arr_0" in given else ""
        raise UserError(f"it has no '{missing[0]}'. A data set has D4RL's keys: {', '.join(DataSet._fields)}.{hint}")


def checked_data(given: Mapping[str, Any], task: Task) -> DataSet:
    """Arrays as a data set of this task, or a `UserError` that names the first fault. `timeouts` may be left out."""
    _check_keys(given)
    arrays = {key: _numbers(key, given[key]) for key in DataSet._fields if key in given}
    count = len(arrays["observations"])
    for key, array in arrays.items():
        if len(array) != count:
            raise UserError(f"'{key}' has the shape {array.shape}, but 'observations' has {count:,} rows.")
    if not count:
        raise UserError("it holds no steps.")
    return DataSet(
        observations=_observations("observations", arrays["observations"], task),
        actions=_actions(arrays["actions"], task),
        rewards=_rows("rewards", arrays["rewards"], 1, "each step has one reward")[:, 0].astype(np.float32),
        next_observations=_observations("next_observations", arrays["next_observations"], task),
        terminals=_flags("terminals", arrays["terminals"]),
        timeouts=_flags("timeouts", arrays.get("timeouts", np.zeros(count))),
    )


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    """One array. Its header is checked first, so that nothing is unpickled and no false size is allocated."""
    key, npy = member.filename.removesuffix(".npy"), np.lib.format
    with archive.open(member) as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise UserError(
                f"'{key}' holds pickled Python objects, which Upright never loads. Save it as one array of numbers."
            )
        if math.prod(shape) * dtype.itemsize > member.file_size:
            raise UserError(f"'{key}' is cut short: it does not fill its shape {shape}.")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def _read_archive(path: Path, task: Task) -> DataSet:
    if (kind := file_kind(path)) is not NUMPY_ARCHIVE:
        what = f"it is {kind.what}" if kind and "zip archive" not in kind.what else "it is damaged, or no NumPy archive"
        raise UserError(f"{what}. A data set is what numpy.savez or 'upright collect' writes.")
    try:
        with zipfile.ZipFile(path) as archive:
            own = json.loads(archive.comment) if archive.comment.startswith(b'{"format"') else {}
            check_format(own.get("format", FORMAT), FORMAT)
            members = {one.filename.removesuffix(".npy"): one for one in archive.infolist()}
            names = list(members)
            members = {key: one for key, one in members.items() if key in DataSet._fields}
            if (size := sum(one.file_size for one in members.values())) > MAX_BYTES:
                raise UserError(f"unpacked, it is {size_over_limit(size, MAX_BYTES)}.")
            _check_keys(names)
            data = checked_data({key: _read_array(archive, one) for key, one in members.items()}, task)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"it is damaged: {error}.") from error
    if own.get("task", task.name) != task.name:
        notify(f"{path.name} was collected on {str(own['task'])[:80]}, and this run is on {task.name}.")
    return data


def replay_data(replays: Sequence[Replay]) -> DataSet:
    """The steps of one task's replays, whoever took them. A cart's coasts are left out, as an agent cannot coast."""
    if len(names := {replay.task for replay in replays}) != 1:
        raise UserError(f"A data set is of one task, and these replays are of {' and '.join(sorted(names))}.")
    steps = []
    for replay in replays:
        played = replay.episode()  # also checks that the actions fit
        episode, space = Episode(played.task, replay.seed), played.task.action_space
        for number, action in enumerate(played.actions, 1):
            obs = episode.obs
            reward = episode.step(action)
            terminal = bool(episode.physics.terminated[0])
            timeout = number == len(played.actions) and not terminal
            if space.continuous or space.holds(space.batch([action])):
                steps.append((obs, action, reward, episode.obs, terminal, timeout))
    if not steps:
        raise UserError("These replays hold no steps that an agent could take.")
    return checked_data(dict(zip(DataSet._fields, zip(*steps, strict=True), strict=True)), replays[0].get_task())


def built_in_data() -> dict[str, Path]:
    """The data sets that the lessons use, by name."""
    return {path.stem: path for path in sorted(listed(BUILT_IN)) if path.suffix == SUFFIX}


def data_path(name: str) -> Path:
    """The file or folder that a run's `data` names."""
    return built_in_data().get(name) or Path(name)


def find_data(typed: str) -> str:
    """A data set as a run stores it: the whole path of a file or a folder, or else the name of a built-in one."""
    if not exists(Path(typed)) and (name := find_name(typed, built_in_data())):
        return name
    if not exists(path := find_file(os.path.expanduser(typed))):  # noqa: PTH111 - it never raises
        raise UserError(f"Cannot read the data set {typed}: there is no such file.")
    return str(path.absolute())


def _files_of(name: str) -> list[Path]:
    return find_replays([os.fspath(data_path(name))])


def data_digest(name: str) -> str:
    """A digest of the file or the replays that a run's `data` names. It is empty if they cannot be read."""
    digest = hashlib.sha256()
    try:
        for path in _files_of(name):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    except OSError:
        return ""
    return digest.hexdigest()


def load_data(name: str, task: Task) -> DataSet:
    """The data that a run's `data` names: a data set, a replay, or those of a folder's replays that are of the task."""
    path = data_path(name)
    if path.is_dir() and exists(path / STATUS):
        raise UserError(f"{path} is a run, not a data set. 'upright collect' makes one from its policy.")
    if not (path.is_dir() or path.suffix.lower() == ".json"):
        with reading(path, "data set", MAX_BYTES):
            return _read_archive(path, task)
    found = [load_replay(one) for one in _files_of(name) if one.is_file()]
    replays = [replay for replay in found if replay.task == task.name]
    if not replays:
        raise UserError(f"{path} holds no replay of {task.name}.")
    data = replay_data(replays)
    with reading(path, "replays in"):
        return checked_data(data._asdict(), task)  # their settings may give other shapes than this task's


def keep_data(data: DataSet, task_name: str) -> Path:
    """Keep data that has no file in the user's data folder. Its name comes from its contents, so it is kept once."""
    digest = hashlib.sha256(b"".join(array.tobytes() for array in data)).hexdigest()
    path = home("data", f"{digest[:16]}{SUFFIX}")
    data.save(path, task_name)
    return path
