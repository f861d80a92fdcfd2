"""Everything that decides a run, resolved from a preset, a file and the user's own values."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from upright.agents.algorithms.catalogue import BUILT_IN, Algorithm, able_to_learn, get_algorithm
from upright.agents.algorithms.learner import Learner
from upright.agents.algorithms.settings import MAX_STEPS, AgentSettings
from upright.agents.files.data_set import DataSet, find_data, load_data
from upright.agents.networks.custom import NETWORKS, network_factory
from upright.agents.networks.engine import Engine
from upright.agents.preferences.settings import PreferenceSettings, why_no_preferences
from upright.agents.support.disk import ASSETS, check_format, exists
from upright.sim.catalogue import OWN, OWN_ENDINGS, find_task, get_task, gymnasium_variant
from upright.sim.core.errors import UserError, find_name, match_name, notify
from upright.sim.core.gymnasium_arguments import from_gymnasium
from upright.sim.core.imperfections import Imperfections, refuse_unfitting
from upright.sim.core.sb3_names import OURS, match_setting
from upright.sim.core.settings import Declared, Settings, setting
from upright.sim.core.task import Task
from upright.sim.external.arguments import Arguments

from .offline import check_offline, step_name

FORMAT = 1
PRESETS = ("tuned", "textbook")
DEFAULT_STEPS = 300_000
FREE_OPTIONS = ("steps", "episodes", "until_solved", "eval_every")  # they never change what is learnt
_HEAD = ("format", "task", "algorithm", "preset", "changes", "fork")
_TABLES = {"settings": "algorithm", "task_settings": "task"}
_PREFERENCES = "preferences"  # names their table, their group and their preset


class RunOptions(Settings):
    """What a run needs besides the task's settings and the algorithm's."""

    seed: int = setting(0, "The same seed gives the same run.", 0, 2**32 - 1, main=True)
    steps: int = setting(0, "More steps train for longer; 0 leaves the limit to episodes.", 0, MAX_STEPS, main=True)
    episodes: int = setting(0, "More episodes train for longer; 0 leaves the limit to steps.", 0, 10**8)
    until_solved: bool = setting(False, "Stop as soon as the task is solved.", main=True)
    eval_every: int = setting(5000, "More steps between evaluations cost less, and notice success later.", 1, MAX_STEPS)
    engine: Literal["compiled", "torch"] = setting("compiled", "Compiled is fastest for small networks.")
    device: str = setting("cpu", "Where the torch engine runs: cpu, cuda, cuda:1 or mps.")
    network: str = setting("mlp", "The built-in mlp, or a plugin's torch module.")
    data: str = setting("", "A data set to learn from alone. Steps then count updates.", drawn=True)


class Change(NamedTuple):
    """A setting changed during a run. The tick makes it repeatable; the step places it on a plot.

    With no tick it is made at the first one that reaches the step, which suits a run with any seed.
    """

    tick: int | None
    step: int
    name: str
    value: Any

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value is not None}


class Fork(NamedTuple):
    """Where a run branched from another."""

    parent: str  # the name of its folder
    step: int
    exact: bool  # if not, it went on from the parent's snapshot of that step


@dataclass(frozen=True)
class RunConfig:
    """Everything that decides a run."""

    task: Task
    algorithm: Algorithm
    preset: str
    settings: AgentSettings  # as at the start
    options: RunOptions
    changes: tuple[Change, ...] = ()
    fork: Fork | None = None
    data_copy: Path | None = field(default=None, compare=False)  # a stored run's own copy of its data set
    preferences: PreferenceSettings | None = None  # if it learns from choices, and not from the task's reward

    def load_data(self) -> DataSet | None:
        """The data set that it learns from, if it has one."""
        if not self.options.data:
            return None
        has_copy = self.data_copy is not None and exists(self.data_copy)
        return load_data(str(self.data_copy) if has_copy else self.options.data, self.task)

    @property
    def step_name(self) -> str:
        """What its steps are, in the singular."""
        return step_name(self.algorithm.plans, bool(self.options.data))

    @property
    def plays(self) -> bool:
        """Whether it learns by playing episodes. A planner does not, nor does a run from data."""
        return not (self.algorithm.plans or self.options.data)

    @property
    def groups(self) -> list[Settings]:
        """All its settings: the task's, the algorithm's, the run's, and any of learning from choices."""
        return [self.task.params, self.settings, self.options, *filter(None, [self.preferences])]

    @property
    def second_reward(self) -> str:
        """What to call the reward that it learns from, if the user has put one in place of the task's."""
        if self.preferences:
            return "learnt reward"
        return "your reward" if self.task.shaped else ""

    @property
    def engine(self) -> Engine:
        return Engine(self.options.engine, self.options.device, self.options.network)

    @property
    def relevant_settings(self) -> list[Declared]:
        """The algorithm's settings, less those that have no effect on this kind of task."""
        task = self.task
        fitting_actions = (
            one for one in self.settings.declared() if task.action_space.continuous or not one.continuous
        )
        return [one for one in fitting_actions if one.states in (None, task.finite)]

    def to_dict(self) -> dict[str, Any]:
        """Every resolved value, in the form that `resolve` takes back."""
        head = {"format": FORMAT, "task": self.task.name, "algorithm": self.algorithm.name, "preset": self.preset}
        tables: dict[str, Any] = {
            "task_settings": self.task.params.model_dump(mode="json"),
            "settings": self.settings.model_dump(mode="json"),
        }
        if self.preferences:
            tables[_PREFERENCES] = self.preferences.model_dump()
        if self.changes:
            tables["changes"] = [change.to_dict() for change in self.changes]
        if self.fork:
            tables["fork"] = self.fork._asdict()
        return head | self.options.model_dump(exclude=None if self.options.data else {"data"}) | tables


def changed(settings: AgentSettings, task: Task, name: str, value: Any) -> tuple[AgentSettings, Task]:
    """The settings and the task after one change during a run, if that setting allows it."""
    if name in settings.live():
        return settings.replace(**{name: value}), task
    live = [*settings.live(), *task.params.live()]
    if name not in live:
        raise UserError(f"'{name}' cannot change during a run. These can: {', '.join(live)}.")
    new_task = task.configured({name: value})
    if new_task.observation_space != task.observation_space:
        raise UserError("A grid cannot change its size during a run.")
    if name == "discount" and "gamma" in settings.live():
        settings = settings.replace(gamma=new_task.discount)
    return settings, new_task


@cache
def _preset_file(name: str) -> dict[str, Any]:
    path = ASSETS / "presets" / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def _table_values(presets: Mapping[str, Any], preset: str, task: Task) -> dict[str, Any]:
    """A preset's own values, overridden by the task's `preset_table` and then by the table of its name."""
    table = presets.get(preset, {})
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    for name in (*task.preset_table.split(), task.name):
        values |= table.get(name, {})
    return values


def _with_inherited(task: Task, algorithm: Algorithm, preset: str) -> dict[str, Any]:
    """A built-in algorithm's preset file, or a plugin's own `presets` laid over those of the class it derives from.

    A setting that the plugin lacks, or to which it gives another default, is not inherited.
    """
    if algorithm in BUILT_IN:
        return _table_values(_preset_file(algorithm.name), preset, task)
    values: dict[str, Any] = {}
    fields = algorithm.Settings.model_fields
    original = vars(algorithm).get("copy_of")  # a copy inherits from its original, as a subclass would
    parents: list[type] = [original] if original else list(reversed(algorithm.__bases__))
    for parent in parents:
        if issubclass(parent, Learner) and hasattr(parent, "Settings"):
            theirs = parent.Settings.model_fields
            changed = {name for name in theirs if name not in fields or fields[name].default != theirs[name].default}
            inherited = _with_inherited(task, parent, preset)
            values |= {name: value for name, value in inherited.items() if name not in changed}
        elif issubclass(parent, Learner):
            values |= _table_values(parent.presets, preset, task)
    own = _table_values(vars(algorithm).get("presets", {}), preset, task)
    if own.keys() & {"steps", "episodes"}:
        values = {name: value for name, value in values.items() if name not in ("steps", "episodes")}
    return values | own


def preset_values(task: Task, algorithm: Algorithm, preset: str) -> dict[str, Any]:
    """An algorithm's preset for a task. If the task has a discount of its own, gamma is left to that."""
    values = _with_inherited(task, algorithm, preset)
    return values if task.discount is None else {key: one for key, one in values.items() if key != "gamma"}


def _take(values: dict[str, Any], name: str) -> Any:
    """Remove a value by its name, however that is spelt, and return it or None."""
    key = next((key for key in values if find_name(key, [name])), None)
    return None if key is None else values.pop(key)


def _by_group(layer: dict[str, Any], groups: dict[str, type[Settings]]) -> dict[tuple[str, str], Any]:
    """Each value by its group and its name. A plugin may share a name with a task, so a table or a prefix decides."""
    names = dict.fromkeys(name for kind in groups.values() for name in kind.model_fields)
    entries = []
    for key, value in layer.items():
        if isinstance(value, Mapping) and not find_name(key, [*names, *OURS]):
            tables = _TABLES | {_PREFERENCES: _PREFERENCES}
            entries += [(tables[match_name(key, tables, "table")], *item) for item in value.items()]
        else:
            entries.append(("", key, value))
    found: dict[tuple[str, str], Any] = {}
    for group, key, value in entries:
        prefix, dot, rest = key.partition(".")
        if dot and prefix.lower() in groups:
            group, key = prefix.lower(), rest
        refuse_unfitting([key], names)
        name = match_setting(key, names, (entry[1] for entry in entries))
        owners = [one for one, kind in groups.items() if name in kind.model_fields]
        if issubclass(groups["task"], Arguments) or name in Imperfections._fields:  # names may clash by chance
            owners.sort(key="task".__eq__)
        if name == "data":  # an environment or a plugin may have had that name first
            owners.sort(key="run".__eq__)
        if group not in owners and owners == ["task", "algorithm"]:
            raise UserError(f"The task and the algorithm both have '{name}'. Write task.{name} or algorithm.{name}.")
        place = (group if group in owners else owners[0]), name
        if place in found:
            raise UserError(f"'{name}' is given twice.")
        found[place] = value
    return found


def _layered(sources: Sequence[dict[str, Any]], groups: dict[str, type[Settings]]) -> list[dict[str, Any]]:
    """Each group's values, later sources winning."""
    values: dict[tuple[str, str], Any] = {("run", "steps"): DEFAULT_STEPS}
    budgets = ("run", "steps"), ("run", "episodes")
    for source in sources:
        if source.keys() >= _TABLES.keys() | {"engine"}:  # a whole run, as `to_dict` wrote it
            source = source | {table: groups[group].as_stored(source[table]) for table, group in _TABLES.items()}
            source = {"run.data" if key == "data" else key: value for key, value in source.items()}
        layer = _by_group(source, groups)
        if any(budget in layer for budget in budgets):  # a new budget replaces the old one, whatever its unit
            values |= dict.fromkeys(budgets, 0)
        discount, gamma = ("task", "discount"), ("algorithm", "gamma")
        if discount in layer and gamma in values and values[gamma] == values.get(discount):
            del values[gamma]  # it followed the old discount, and so follows the new one
        values |= layer
    return [{name: value for (owner, name), value in values.items() if owner == group} for group in groups]


def resolve(task: Any, algorithm: str | None, *layers: Mapping[str, Any], preset: str | None = None) -> RunConfig:
    """Lay each mapping over the preset, later ones winning.

    A mapping holds run options, task settings and algorithm settings by name, side by side or in the tables that
    `RunConfig.to_dict` writes. With `task` or `algorithm` None, a mapping must name it.
    """
    return _resolve(task, algorithm, layers, preset, over_preset=True)


def stored_config(values: Mapping[str, Any]) -> RunConfig:
    """The config that `RunConfig.to_dict` wrote. Today's presets play no part in it."""
    return _resolve(None, None, [values], None, over_preset=False)


def _resolve(
    wanted: Any,
    algorithm: str | None,
    layers: Sequence[Mapping[str, Any]],
    preset: str | None,
    over_preset: bool,
) -> RunConfig:
    sources = [dict(layer) for layer in layers]
    heads = [{key: value for key in _HEAD if (value := _take(source, key)) is not None} for source in sources]
    named = {key: value for head in heads for key, value in head.items()}
    check_format(named.get("format", FORMAT), FORMAT)
    found = find_task(str(named["task"])) if wanted is None else find_task(wanted, may_import=True)
    learner = get_algorithm(algorithm or str(named["algorithm"]))
    if get_algorithm(str(named.get("algorithm", learner.name))) is not learner:
        raise UserError(f"The settings are for the algorithm '{named['algorithm']}', not for '{learner.name}'.")
    if "task" in named and find_task(str(named["task"])).name != found.name:
        raise UserError(f"The settings are for the task '{named['task']}', not for '{found.name}'.")
    if isinstance(found, Task):
        found = gymnasium_variant(found, sources)
        sources = [_as_settings(found, source, named_file=wanted is not None) for source in sources]
    kind = type(found.params) if isinstance(found, Task) else found.settings
    groups: dict[str, type[Settings]] = {"run": RunOptions, "task": kind, "algorithm": learner.Settings}
    groups[_PREFERENCES] = PreferenceSettings
    task = found if isinstance(found, Task) else get_task(found, _layered(sources, groups)[1])
    _check_supported(learner, task)
    preset = match_name(preset or str(named.get("preset", PRESETS[0])), PRESETS, "preset")
    for head in heads:
        if "format" in head and not find_name(str(head.get("preset", preset)), [preset]):
            raise UserError(
                f"The file holds a whole '{head['preset']}' run, so the preset '{preset}' would change nothing. "
                "Give one or the other."
            )

    if over_preset:
        given = _layered(sources, groups)
        names = [preset, "offline"] if given[0].get("data") else [preset]
        if given[-1] and preset == PRESETS[0]:
            names.append(_PREFERENCES)
        sources[:0] = [{"settings": preset_values(task, learner, name)} for name in names]
    run_values, task_values, own_values, preference_values = _layered(sources, groups)
    task = task.configured(task_values)
    if reason := learner.unsupported_reason(task):  # with these settings
        raise UserError(reason)
    _check_supported(learner, task)  # a setting such as `hide` may rule it out too
    if task.discount is not None and "gamma" in learner.Settings.model_fields:
        own_values.setdefault("gamma", task.discount)
    settings = learner.Settings.parse(own_values)
    if over_preset and task.action_space.size > 1 and getattr(settings, "target_entropy", 0) == -task.action_space.size:
        size = task.action_space.size
        notify(
            f"target_entropy is for each number of the action, so this is {-(size**2)} in all. Stable-Baselines3's is "
            f"the total: its {-size} is -1 here."
        )
    changes = _changes(named.get("changes", []), settings, task)
    fork = _fork(named["fork"]) if "fork" in named and not over_preset else None
    options = _options(run_values)
    if options.data:
        check_offline(task, learner, options.episodes)
    if options.data and over_preset:
        options = options.replace(data=find_data(options.data))
    preferences = _preferences(preference_values, task, learner, options) if preference_values else None
    return RunConfig(task, learner, preset, settings, options, changes, fork, preferences=preferences)


def _preferences(values: dict[str, Any], task: Task, algorithm: Algorithm, options: RunOptions) -> PreferenceSettings:
    if reason := why_no_preferences(task, algorithm):
        raise UserError(reason)
    if options.data:
        raise UserError("A run learns from a data set or from choices, not from both.")
    if options.until_solved:
        raise UserError("A run that learns from choices never uses the task's score, so it cannot stop once solved.")
    return PreferenceSettings.parse(values).for_budget(options.steps or DEFAULT_STEPS)


def _check_supported(algorithm: Algorithm, task: Task) -> None:
    if reason := algorithm.unsupported_reason(task):
        raise UserError(f"{reason} Choose from: {', '.join(able_to_learn(task))}.")


def _as_settings(task: Task, source: dict[str, Any], named_file: bool) -> dict[str, Any]:
    """One layer with Gymnasium's arguments translated, and without a stored map that its file has since replaced."""
    stored = source.get("task_settings")
    if not isinstance(stored, Mapping):
        return from_gymnasium(task.name, source)
    if named_file and task.name.endswith(OWN_ENDINGS):
        source = source | {"task_settings": _against_the_task_file(task, stored)}
    return from_gymnasium(task.name, source)


def _against_the_task_file(task: Task, stored: Mapping[str, Any]) -> Mapping[str, Any]:
    """A run's task settings, for a new run that also names the file of the grid or the rig."""
    kept = task.configured(stored).params
    different = [name for name, value in task.params if value != getattr(kept, name)]
    key, drawing, kind = ("layout", "map", "grid") if task.name.endswith(OWN) else ("rig", "design", "rig")
    if key in stored and key in different:
        notify(
            f"The {drawing} in {task.title}'s file is not the one in the settings file. "
            f"This run uses the {kind}'s own file."
        )
        return {}
    if different and key in stored:
        notify(f"The settings file overrides what {task.title}'s own file says of {', '.join(different)}.")
    return stored


def check_budget(options: RunOptions) -> None:
    """Refuse options under which a run would never end."""
    if not (options.steps or options.episodes):
        raise UserError("A run needs a budget: steps or episodes must be at least 1.")


def _options(values: dict[str, Any]) -> RunOptions:
    """The checked options. A device or a network of the user's own brings the torch engine with it."""
    options = RunOptions.parse(values)
    check_budget(options)
    if options.device == "cpu" and options.network == "mlp":
        return options
    if options.network != "mlp":
        options = options.replace(network=find_name(options.network, NETWORKS) or options.network)
        network_factory(options.network)
    if "engine" in values and options.engine != "torch":
        raise UserError("A device or a network of your own needs engine = torch.")
    return options.replace(engine="torch")


def _changes(entries: Any, settings: AgentSettings, task: Task) -> tuple[Change, ...]:
    try:
        changes = [
            Change(int(one["tick"]) if "tick" in one else None, int(one["step"]), one["name"], one["value"])
            for one in entries
        ]
    except (TypeError, KeyError, ValueError):
        raise UserError("Each entry of [[changes]] needs a step, a name and a value.") from None
    for change in changes:
        changed(settings, task, change.name, change.value)
    by_step = any(change.tick is None for change in changes)
    return tuple(sorted(changes, key=lambda change: change.step if by_step else change.tick or 0))


def _fork(table: Any) -> Fork:
    try:
        return Fork(str(table["parent"]), int(table["step"]), bool(table["exact"]))
    except (TypeError, KeyError, ValueError):
        raise UserError("[fork] needs a parent, a step and exact.") from None
