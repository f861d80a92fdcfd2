"""Everything there is to watch: shipped policies and rivals, and the user's own policies, runs and replays."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import tomli_w

from upright.agents.policies.policy import Policy
from upright.agents.support.disk import (
    ASSETS,
    SAVED_MODELS,
    claim,
    exists,
    file_name,
    home,
    listed,
    matching,
    read_toml,
    reading,
    write_atomically,
    writing,
)
from upright.sim.core.errors import UserError, find_name
from upright.sim.external.imports import NeedsImport

from . import policy_file
from .policy_file import SUFFIX, read_info
from .replay import Replay, load_replay
from .run_names import Described, differences
from .run_status import CHECKPOINT, SNAPSHOTS, in_use, lock_of, read_status, snapshot_limit

Section = Literal["shipped", "rival", "policy", "run", "replay"]
# Of two items with one name, the first wins.
SECTIONS: tuple[Section, ...] = ("policy", "run", "replay", "shipped", "rival")
BUILT_IN: dict[Section, Path] = {"shipped": SAVED_MODELS, "rival": ASSETS / "rivals"}
_PLACES = {"policy": ("policies", SUFFIX), "run": ("runs", ""), "replay": ("replays", ".json")}


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of the library. If its file cannot be read, `problem` says why and the rest is blank."""

    section: Section
    path: Path  # a run's is its folder
    task: str = ""
    algorithm: str = ""
    score: float | None = None
    judge: str = ""  # the physics that gave the score
    level: str = ""
    marks: str = ""  # why a replay does not rank
    problem: str = ""
    size: int = 0  # of a run, in bytes
    checkpoint_size: int = 0
    unfinished: bool = False  # a run that was training when it was last saved
    described: Described | None = None  # a run's settings

    @property
    def name(self) -> str:
        return _name(self.section, self.path)

    @property
    def variant(self) -> str:
        """For a shipped policy that was trained in other conditions, the last word of its name, such as "windy"."""
        return self.name.removeprefix(f"{self.task}-{self.algorithm}")[1:] if self.section == "shipped" else ""

    @property
    def is_own(self) -> bool:
        """Whether it is the user's, and did not come with Upright."""
        return self.section not in BUILT_IN


def _name(section: Section, path: Path) -> str:
    return path.name if section == "run" else path.stem


def _read(section: Section, path: Path) -> Entry:
    try:
        if section != "replay":
            info = read_info(path / f"best{SUFFIX}" if section == "run" else path)
            return Entry(section, path, info.task, info.algorithm, info.score, info.judge)
        replay = load_replay(path)
    except NeedsImport as need:
        return Entry(section, path, need.task_name, marks="needs its code")
    except UserError as error:
        return Entry(section, path, problem=str(error))
    judge = replay.get_task().physics_name
    return Entry(section, path, replay.task, score=replay.score, judge=judge, level=replay.level, marks=_marks(replay))


def _marks(replay: Replay) -> str:
    """Why a replay cannot count as a personal best, or nothing if it can."""
    if replay.ranks:
        return ""
    if replay.rewound:
        return "rewound"
    return "assisted" if replay.assisted or replay.yours is not None else "practice"


def _sizes(folder: str | Path) -> Iterator[tuple[str, int]]:
    """The name and size of each file in a folder and below it."""
    with contextlib.suppress(OSError), os.scandir(folder) as items:
        for item in items:
            if item.is_dir(follow_symlinks=False):
                yield from _sizes(item.path)
            else:
                with contextlib.suppress(OSError):  # a save may have just replaced it
                    yield item.name, item.stat().st_size


def _read_run(folder: Path) -> Entry:
    sizes = list(_sizes(folder))
    unfinished = False
    described = None
    with contextlib.suppress(UserError):
        unfinished = read_status(folder).state in ("running", "crashed")
    with contextlib.suppress(UserError), reading(folder, "run"):
        described = Described.of(read_toml(folder / "config.toml", "settings file"))
    checkpoint = sum(size for name, size in sizes if name == CHECKPOINT)
    total = sum(size for _, size in sizes)
    return replace(
        _read("run", folder), size=total, checkpoint_size=checkpoint, unfinished=unfinished, described=described
    )


def _versions(section: Section) -> dict[Path, tuple[int, int]]:
    """Each item's time and size, the newest first. Every save of a run changes its folder's time."""
    if section in BUILT_IN:
        return dict.fromkeys(sorted(BUILT_IN[section].glob(f"*{SUFFIX}")), (0, 0))
    folder, suffix = _PLACES[section]
    found = []
    for path in listed(home(folder)):
        with contextlib.suppress(OSError):  # another copy of the app may have just removed it
            is_item = path.suffix.lower() == suffix if suffix else path.is_dir()
            if is_item:
                status = path.stat()
                found.append((path, (status.st_mtime_ns, status.st_size)))
    return dict(sorted(found, key=lambda pair: pair[1], reverse=True))


def run_folders() -> list[Path]:
    """The user's runs, the newest first."""
    return list(_versions("run"))


def entries(section: Section) -> list[Entry]:
    return Scanner().section(section)


@dataclass(frozen=True)
class Listing:
    """The whole library at one moment."""

    sections: dict[Section, list[Entry]]
    personal_bests: dict[tuple[str, str], float] = field(default_factory=dict)  # by task and level
    disk_use: tuple[int, int] = (0, 0)  # the bytes that runs take, and how many of those are checkpoints
    crashed_run: Path | None = None  # the latest whose program died while it was training
    differences: dict[Path, str] = field(default_factory=dict)  # what sets each run apart from those like it

    def entry_at(self, path: Path) -> Entry | None:
        name = path.name
        found = (one for section in self.sections.values() for one in section if one.path.name == name)
        return next((entry for entry in found if entry.path.absolute() == path.absolute()), None)

    def on_task(self, task: str, *sections: Section) -> list[Entry]:
        """A task's entries in these sections, with the highest score first, and variants and LQR controllers last."""
        found = [entry for section in sections for entry in self.sections.get(section, []) if entry.task == task]
        found.sort(key=lambda one: (-(one.score or 0), one.algorithm != "ppo"))
        return sorted(found, key=lambda one: (one.algorithm == "lqr", bool(one.variant)))


class Scanner:
    """A reader of the library that reads again only what has changed. It calls `pause` between files."""

    def __init__(self) -> None:
        self._known: dict[Section, dict[Path, tuple[tuple[int, int], Entry]]] = {}

    def section(self, section: Section, pause: Callable[[], object] = lambda: None) -> list[Entry]:
        before, now = self._known.get(section, {}), {}
        for path, version in _versions(section).items():
            known_version, entry = before.get(path, (None, None))
            if entry is None or known_version != version or entry.score is None or entry.unfinished:
                pause()
                entry = _read_run(path) if section == "run" else _read(section, path)
            now[path] = version, entry
        self._known[section] = now
        return [entry for _, entry in now.values()]

    def scan(self, pause: Callable[[], object] = lambda: None) -> Listing:
        sections = {section: self.section(section, pause) for section in SECTIONS}
        bests: dict[tuple[str, str], float] = {}
        for entry in sections["replay"]:
            if entry.score is not None and not entry.marks:
                bests[entry.task, entry.level] = max(entry.score, bests.get((entry.task, entry.level), entry.score))
        runs = sections["run"]
        used = sum(run.size for run in runs), sum(run.checkpoint_size for run in runs)
        crashed = (run.path for run in runs if run.unfinished and run.checkpoint_size and not in_use(run.path))
        pause()
        known = {run.path: run.described for run in runs if run.described}
        apart = dict(zip(known, differences(list(known.values())), strict=True))
        return Listing(sections, bests, used, next(crashed, None), apart)


def best_shipped(task: str) -> Entry | None:
    """The highest-scoring learnt policy that ships for a task."""
    return next(iter(Listing({"shipped": entries("shipped")}).on_task(task, "shipped")), None)


def find_file(typed: str) -> Path:
    """A path as typed or, if nothing is there, the library item of that name. No name holds a slash or a suffix."""
    path = Path(typed)
    if exists(path) or path.name != typed or "\\" in typed or path.suffix.lower() in (SUFFIX, ".json", ".zip"):
        return path
    named = {_name(section, found): found for section in reversed(SECTIONS) for found in _versions(section)}
    alike = [typed] if typed in named else [name for name in named if find_name(typed, [name])]
    if len(alike) > 1:
        raise UserError(f"'{typed}' could be {' or '.join(map(repr, sorted(alike)))}. Give the exact name.")
    return named[alike[0]] if alike else path


def load_policy(name: str | os.PathLike[str]) -> Policy:
    """The policy in a file, a run folder or a study's run, or one that `upright list` names, such as "lander-ppo"."""
    return policy_file.load_policy(find_file(os.fspath(name)))


def as_policy(policy: Policy | str | os.PathLike[str]) -> Policy:
    """A policy as it is, a run's best, or the one that `load_policy` finds."""
    policy = getattr(policy, "best", policy)
    if not isinstance(policy, Policy | str | os.PathLike):
        raise UserError(f"Give a policy or a run, or its name or file; not {repr(policy)[:60]}.")
    return policy if isinstance(policy, Policy) else load_policy(policy)


def find_replays(typed: Iterable[str]) -> list[Path]:
    """The replay files that some names, folders and patterns such as *.json stand for."""
    paths = [find_file(os.fspath(path)) for path in matching(typed)]
    return [file for path in paths for file in sorted(p for p in listed(path) if p.suffix.lower() == ".json") or [path]]


def _checked_name(name: str) -> str:
    if not (safe := file_name(name)):
        raise UserError("A name needs at least one letter or digit.")
    return safe


def keep_policy(policy: Policy, name: str) -> Path:
    """Add a policy to the user's own. A name that is taken gets a number."""
    path = claim(home("policies", _checked_name(name) + SUFFIX))
    try:
        policy.save(path)
    except UserError:
        path.unlink()
        raise
    return path


def check_changeable(entry: Entry) -> None:
    """Refuse an item that cannot be renamed or deleted."""
    if not entry.is_own:
        raise UserError("The policies that ship with Upright cannot be renamed or deleted.")
    if entry.section == "run" and in_use(entry.path):
        raise UserError("That run is still training. Stop it first.")


def rename(entry: Entry, name: str, runs: Iterable[Entry] = ()) -> Path:
    """Rename an item, and return its new path. Any of the `runs` that were forked from it are told the new name."""
    check_changeable(entry)
    target = entry.path.with_name(_checked_name(name) + ("" if entry.section == "run" else entry.path.suffix))
    if target.exists() and not target.samefile(entry.path):
        raise UserError(f"Something is already called '{name}'.")
    with writing(target):
        entry.path.rename(target)
    for run in runs if entry.section == "run" else ():
        if run.described and run.described.parent == entry.name:
            with contextlib.suppress(UserError, OSError, KeyError), lock_of(run.path).acquire(timeout=0):
                config = read_toml(run.path / "config.toml", "settings file")
                config["fork"]["parent"] = target.name
                write_atomically(run.path / "config.toml", tomli_w.dumps(config))
    return target


def _spare_snapshots(folder: Path) -> list[Path]:
    """The snapshots that take a run past today's limit, evenly chosen."""
    paths = [path for path in listed(folder / SNAPSHOTS) if path.suffix == SUFFIX and path.stem.isdecimal()]
    paths.sort(key=lambda path: int(path.stem))
    limit = snapshot_limit(paths[-1].stat().st_size) if paths else 2
    kept = {round(n * (len(paths) - 1) / (limit - 1)) for n in range(limit)}
    return [path for index, path in enumerate(paths) if index not in kept and limit < snapshot_limit(0)]


def clear_checkpoints() -> int:
    """Remove what finished runs can spare, and return the bytes freed. Their policies and curves stay."""
    freed = 0
    for folder in run_folders():
        with contextlib.suppress(UserError, OSError), lock_of(folder).acquire(timeout=0):
            if read_status(folder).state in ("budget", "solved", "diverged"):
                for path in filter(exists, [*_spare_snapshots(folder), folder / CHECKPOINT]):
                    size = path.stat().st_size
                    path.unlink()
                    freed += size
                    os.utime(folder)
    return freed
