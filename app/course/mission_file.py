"""Reading missions, and keeping a teacher's. A mistake is given with its line."""

import contextlib
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from upright.agents.support.disk import ASSETS, check_format, claim, file_name, home, listed, reading, write_atomically
from upright.sim.catalogue import RIG_SUFFIX, get_task
from upright.sim.catalogue import SUFFIX as GRID
from upright.sim.core.errors import UserError, find_name, match_name
from upright.sim.core.settings import Declared, explain

from .mission import FORMAT, MEASURES, Mission, parts_of
from .rivals import ladder
from .toml_lines import line_of

SUFFIX = ".toml"
MAX_BYTES = 32_000
# The keys that only some kinds have. A mission must give those before the bar.
_KEYS = {
    "play": "task | settings show start",
    "race": "task | show rival",
    "teach": "task | settings show",
    "train": "task algorithms | preset settings controls seeds show diagnose solution",
    "build": "task algorithms | preset settings seeds max_parts max_size solution",
    "sums": "task sums | settings",
    "study": "study ask |",
}


class _Lines:
    """A mission file's text, for errors that name a line."""

    def __init__(self, text: str) -> None:
        self.text = text

    def refusal(self, words: str, *place: str | int) -> UserError:
        return UserError(f"line {line_of(self.text, place)}: {words}")

    @contextlib.contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            raise self.refusal(str(error), *place) from None


def _parsed(lines: _Lines) -> Mission:
    values = {}
    for key, value in tomllib.loads(lines.text).items():
        with lines.at(key):
            values[name := match_name(key, Mission.model_fields, "key")] = value
            if name == "format":
                check_format(value, FORMAT)
        for table in value if isinstance(value, list) else [value]:
            for stray in (
                table.keys() & {"why", "hints", "controls", "title", "kind"} if isinstance(table, dict) else ()
            ):
                place = (key, value.index(table), stray) if isinstance(value, list) else (key, stray)
                raise lines.refusal(f"'{stray}' has fallen under [{key}]. Move it above the first table.", *place)
    try:
        return Mission(**values)
    except ValidationError as error:
        raise lines.refusal(explain(error), *error.errors()[0]["loc"]) from None


def controls_of(mission: Mission, algorithm: str = "") -> dict[str, Declared]:
    """The declarations of the settings that the player may change."""
    config = mission.config({"algorithm": algorithm} if algorithm else {})
    groups = config.groups
    declared = {one.name: one for group in groups for one in group.declared() if not one.drawn and one.name != "seed"}
    return {name: declared[name] for name in (match_name(one, declared, "control") for one in mission.controls)}


def _check_settings(mission: Mission, lines: _Lines) -> None:
    from upright.agents.algorithms.catalogue import get_algorithm

    with lines.at("task"):
        if mission.task.lower().endswith(GRID):
            raise UserError("a mission is one file. Use task = 'maze', and put the map in [settings] as its layout.")
        if mission.task.lower().endswith(RIG_SUFFIX):
            raise UserError("a mission is one file. Use task = 'crawler', and put the design in [settings] as its rig.")
        task = get_task(mission.task)
        if mission.kind == "build" and "rig" not in type(task.params).model_fields:
            raise UserError(f"a 'build' mission needs a rig, such as 'crawler', and '{task.name}' is not one.")
    if mission.kind == "build" and len(mission.algorithms) > 1:
        raise lines.refusal("a 'build' mission has one algorithm.", "algorithms")
    for algorithm in mission.algorithms:
        with lines.at("algorithms"):
            if reason := get_algorithm(algorithm).unsupported_reason(task):
                raise UserError(reason)
        mission = mission.model_copy(update={"algorithms": [algorithm]})
        _each_in_turn(mission, lines)
        with lines.at("controls"):
            controls = ["rig"] if mission.kind == "build" else list(controls_of(mission))
        for key, value in mission.solution.items():
            with lines.at("solution", key):
                mission.config({match_name(key, [*controls, "algorithm"], "control"): value})
        for name, values in mission.predict.evidence.items():
            with lines.at("predict", "evidence", name):
                mission.config(values)
    if not mission.algorithms:
        _each_in_turn(mission, lines)


def _each_in_turn(mission: Mission, lines: _Lines) -> None:
    """Check the settings. If they are wrong, give the line of the first one that makes them so."""
    with contextlib.suppress(UserError):
        mission.world()
        return
    items = list(mission.settings.items())
    for count, (key, _) in enumerate(items, 1):
        with lines.at("settings", key):
            mission.model_copy(update={"settings": dict(items[:count])}).world()


def _check(mission: Mission, lines: _Lines) -> None:
    needed, allowed = (part.split() for part in _KEYS[mission.kind].split("|"))
    for key in sorted({key for keys in _KEYS.values() for key in keys.split()} - {"|"}):
        if key in needed and not (key in mission.model_fields_set and getattr(mission, key)):
            raise lines.refusal(f"a '{mission.kind}' mission needs '{key}'.", "kind")
        if key in mission.model_fields_set and key not in needed + allowed:
            raise lines.refusal(f"a '{mission.kind}' mission has no use for '{key}'.", key)
    if mission.predict.answer not in range(1, (count := len(mission.predict.choices)) + 1):
        raise lines.refusal(f"the answer is the number of a choice, from 1 to {count}.", "predict", "answer")
    if not mission.trains and "evidence" in mission.predict.model_fields_set:
        raise lines.refusal(f"a '{mission.kind}' mission has no use for 'evidence'.", "predict", "evidence")
    if mission.kind == "study":
        from .questions import stored_study, study_question

        with lines.at("study"):
            results = stored_study(mission.study)
        for index, ask in enumerate(mission.ask):
            with lines.at("ask", index):
                study_question(results, ask)
    else:
        _check_settings(mission, lines)
    if mission.kind == "race" and mission.rival > (rungs := len(ladder(mission.world().name))):
        raise lines.refusal(f"{mission.task} has {rungs} rivals.", "rival" if rungs else "task")
    if mission.kind == "sums" and ((world := mission.world()).model is None or world.external or not world.gamma):
        raise lines.refusal("sums are set on a grid, with a discount above 0.", "task")
    _check_stars(mission, lines)


def _check_stars(mission: Mission, lines: _Lines) -> None:
    controls = controls_of(mission) if mission.controls else {}
    known = [*MEASURES[mission.kind], *(name for name, one in controls.items() if one.kind in (int, float, bool))]
    if mission.algorithms and not any(mission.config({"algorithm": one}).plays for one in mission.algorithms):
        known = [name for name in known if name not in ("final", "overall", "shaped")]
    most = {"solved": mission.seeds, "right": len(mission.ask) or 3, "wins": 5, "success": 1}
    for index, star in enumerate(mission.star):
        with lines.at("star", index, "needs"):
            for name, sign, number in map(parts_of, star.needs):
                if name not in known:
                    raise UserError(f"there is no measure '{name}' here. Choose from: {', '.join(known)}.")
                if name in most and "<" not in sign and number + (sign == ">") / 2 > most[name]:
                    raise UserError(f"'{name}' is at most {most[name]} here, so this star cannot be earned.")


def read_mission(path: Path, checked: bool = True) -> Mission:
    """Read a mission's file. Without `checked`, its task, settings and stars are not tried out, which is quicker."""
    with reading(path, "mission"):
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"it is over the limit of {MAX_BYTES:,} bytes.")
        lines = _Lines(path.read_text(encoding="utf-8-sig"))
        keys = tomllib.loads(lines.text)
        if other := next((kind for key, kind in _OTHERS.items() if find_name(key, keys) and "kind" not in keys), None):
            raise UserError(f"it is {other}.")
        mission = _parsed(lines)
        if checked:
            _check(mission, lines)
        return mission


_OTHERS = {"tasks": "a study, for 'upright study'", "task_settings": "a run's settings, for 'upright train --config'"}


@cache
def built_in_missions() -> dict[str, Mission]:
    """The missions that ship, each under a key that stays the same if their order changes."""
    paths = sorted((ASSETS / "missions").glob(f"*{SUFFIX}"))
    return {path.stem.partition("-")[2]: read_mission(path, checked=False) for path in paths}


def key_of(mission: Mission) -> str:
    """A teacher's mission is known by its title, whatever its file is called."""
    return next((key for key, one in built_in_missions().items() if one == mission), f"own/{mission.title}")


def own_missions() -> dict[Path, Mission]:
    found = {}
    for path in sorted(listed(home("missions"))):
        with contextlib.suppress(UserError):  # opening it again says what is wrong
            found[path] = read_mission(path, checked=False)
    return found


def keep_mission(path: Path) -> Mission:
    """Add a mission's file to the user's own missions, in place of any with the same title."""
    if (mission := read_mission(path)) not in built_in_missions().values():
        same = (kept for kept, one in own_missions().items() if one.title == mission.title)
        target = next(same, None) or claim(home("missions", (file_name(mission.title) or "mission") + SUFFIX))
        write_atomically(target, path.read_bytes())
    return mission
