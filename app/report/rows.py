"""A study's rows as the report and the Compare page show them: their looks, their curves and their settings."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from upright.agents.files.run_names import spelt
from upright.agents.studies.results import ArmResults, StudyResults
from upright.agents.studies.statistics import Statistic
from upright.app.palette import algorithm_colour

from .looks import Look, distinct_looks, free_look
from .series import Series
from .words import arm_title

_NOT_SETTINGS = ("format", "task", "algorithm", "seed", "settings", "task_settings", "changes")


class Row(NamedTuple):
    """One row of a study's results on one task."""

    results: ArmResults
    title: str
    look: Look


def rows_of(arms: Sequence[ArmResults]) -> list[Row]:
    """The rows of one task, no two with the same title or look. Every task of a study has the same rows."""
    looks = distinct_looks([algorithm_colour(one.arm.algorithm) for one in arms])
    titles = [arm_title(one) for one in arms]
    rows = []
    for one, title, look in zip(arms, titles, looks, strict=True):
        name = title if titles.count(title) == 1 else one.arm.label  # two plugins may share a title
        rows.append(Row(one, look.numbered(name), look))
    return rows


def with_monitors(rows: Sequence[Row], results: StudyResults, task: str) -> list[Row]:
    """The rows of a task, followed by the study's runs of Stable-Baselines3 on it."""
    rows = list(rows)
    for one in results.monitors:
        if one.arm.task == task:
            name = one.arm.algorithm
            colour = algorithm_colour(name)
            look = free_look(colour, (row.look for row in rows)) or Look(colour, number=str(len(rows) + 1))
            title = f"{name} (monitor)" if any(row.title == name for row in rows) else name
            rows.append(Row(one, look.numbered(title), look))
    return rows


def curve_lines(rows: Sequence[Row], name: str, axis: str, statistic: Statistic) -> list[Series]:
    """Each row's curve with its band. A shaped return is drawn beside the true one."""
    lines = []
    for results, title, look in rows:
        wanted = [(name, title, look.style)]
        if name == "return":
            wanted.append(("shaped", f"{title}, shaped", look.shaped_style))
        for curve_name, label, style in wanted:
            if curve := results.curve(curve_name, axis, statistic):
                x, (value, low, high) = curve
                lines.append(
                    Series(label, x, value, look.colour, width=2, style=style, low=low, high=high, number=look.number)
                )
    return lines


class Differences(NamedTuple):
    """How one row's settings differ from those of the other rows, each as its name and its value."""

    shared: list[str]  # settings that another row has with another value
    own: list[str]  # the rest of those that some row lacks


def _settings(config: dict[str, Any]) -> dict[tuple[str, str], str]:
    """A run's settings in words, by group and name."""
    groups = {
        "run": {name: value for name, value in config.items() if name not in _NOT_SETTINGS},
        "task": config["task_settings"],
        "algorithm": config["settings"],
    }
    found = {(group, name): spelt(value) for group, values in groups.items() for name, value in values.items()}
    changes = [f"{one['name']} to {spelt(one['value'])} at step {one['step']:,}" for one in config.get("changes", ())]
    found["run", "changes"] = " and ".join(changes) or "none"
    return found


def differences(rows: Sequence[Row]) -> list[Differences]:
    """For each row, the settings in which the rows are not all alike, whether a preset or the user set them."""
    settings = [_settings(row.results.arm.config) for row in rows]
    keys = {key for own in settings for key in own}
    for own in settings:  # a stored task leaves out the settings that are off
        own |= {key: "off" for key in sorted(keys - own.keys()) if key[0] == "task"}
    varying = {key for key in keys if len({own[key] for own in settings if key in own}) > 1}
    partial = {key for key in keys - varying if not all(key in own for own in settings)}

    def listed(own: dict[tuple[str, str], str], wanted: set[tuple[str, str]]) -> list[str]:
        return [f"{key[1]} = {value}" for key, value in own.items() if key in wanted]

    return [Differences(listed(own, varying), listed(own, partial)) for own in settings]
