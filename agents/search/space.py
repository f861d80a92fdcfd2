"""Which settings a search varies, and over which values. Both follow from the settings' declarations.

Every searched setting gets a short list of round values around its starting one, within its declared limits.
"""

import contextlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from upright.agents.algorithms.catalogue import BUILT_IN
from upright.agents.diagnosis.survey import typical_reward
from upright.agents.training.config import RunConfig, resolve
from upright.sim.core.errors import UserError, find_name
from upright.sim.core.settings import Declared, Settings

MAX_VALUES = 100  # of one setting
_MANTISSAS = (1, 1.5, 2, 3, 5, 7)
_LOG_REACH = 10  # a setting with a logarithmic slider is tried from a tenth of its value to ten times it
_REACH = 4  # the same factor for any other number
_EVEN_VALUES = 11  # in a narrow range
# Settings that do nothing while a switch is off.
_SWITCHES = {
    "priority_exponent": "prioritised",
    "target_every": "target_network",
    "target_blend": "target_network",
    "clip": "clipping",
}
_GOOD_REWARD = 0.3  # the size of a typical one, once it is scaled
_WILD = 100  # a reward scale is of no use if it misses that by this factor
_CAPACITIES = ("memory", "table_size", "max_sweeps")  # once these are large enough, they change nothing


@dataclass(frozen=True)
class Dimension:
    """One searched setting, and the values that it may take."""

    name: str
    label: str
    values: list[Any]  # as JSON holds them
    is_ordered: bool  # neighbouring values are alike

    def values_with(self, value: Any) -> list[Any]:
        """Its values and one more, such as a starting value that lies outside the user's range."""
        values = self.values if value in self.values else [*self.values, value]
        return _in_order(values) if self.is_ordered else values


def spell(value: Any) -> str:
    """A value as `--set` takes it."""
    if isinstance(value, list | tuple):
        return "x".join(map(str, value)) or "[]"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def searchable(config: RunConfig) -> list[Declared]:
    """The algorithm's settings that matter on this task, and for which there are other values to try."""
    return [one for one in config.relevant_settings if one.kind is not str or one.choices]


def usual_names(config: RunConfig) -> list[str]:
    """The settings that are searched unless the user chooses.

    They are the numbers and layer sizes that are declared `main`, `log` or `live`, and all that a plugin adds.
    Switches, and numbers at which 0 turns something off, are left alone: they would make it another algorithm.
    """
    built_in = {name for algorithm in BUILT_IN for name in algorithm.Settings.model_fields}
    names = []
    for one in searchable(config):
        is_set_by_task = one.name == "gamma" and config.task.discount is not None
        if one.kind not in (int, float, tuple) or one.name in _CAPACITIES or is_set_by_task:
            continue
        if not getattr(config.settings, _SWITCHES.get(one.name, ""), True):
            continue
        is_in_use = bool(getattr(config.settings, one.name))
        if one.main or one.name not in built_in or (is_in_use and (one.log or one.live)):
            names.append(one.name)
    return names


def make_space(config: RunConfig, wanted: Mapping[str, Any] | None, fixed: Iterable[str] = ()) -> list[Dimension]:
    """The dimensions of a search that starts from `config`.

    `wanted` maps each name to None for the usual values, to text such as "0.001:0.1" for a range, or to a list.
    Without it, the usual settings are searched, less those that are `fixed`.
    """
    fixed = list(fixed)
    if wanted is None:
        wanted = {name: None for name in usual_names(config) if name not in fixed}
    if not wanted:
        raise UserError("There is no setting to search. Choose at least one.")
    for name in wanted:
        is_algorithms = find_name(name, type(config.settings).model_fields)
        if not is_algorithms and find_name(name, [*dict(config.task.params), *dict(config.options)]):
            raise UserError(f"Only the algorithm's own settings can be searched, and '{name}' is not one of them.")
    declared = {one.name: one for one in searchable(config)}
    preset = resolve(config.task, config.algorithm.name, preset=config.preset).settings
    dimensions = []
    for name, given in config.settings.named(wanted).items():
        if name in fixed:
            raise UserError(f"'{name}' is both fixed and searched. Give one or the other.")
        if name not in declared:
            raise UserError(f"'{name}' cannot be searched on {config.task.name}, where it has no effect or no choices.")
        if name == "reward_scale" and given is None:
            given = _range_for_wild_rewards(config, declared[name])
        dimensions.append(_dimension(declared[name], config.settings, preset, given))
    return dimensions


def _range_for_wild_rewards(config: RunConfig, setting: Declared) -> str | None:
    """The reward scales that suit an outside environment, if the usual ones around the start would all miss them."""
    values = config.settings.model_dump()
    if not config.task.external or not values.get("hidden") or not (size := typical_reward(config.task)):
        return None
    suited = 10.0 ** round(math.log10(_GOOD_REWARD / size))
    if 1 / _WILD < suited / values[setting.name] < _WILD:
        return None
    middle = min(max(suited, (setting.low or 0) * _LOG_REACH), (setting.high or math.inf) / _LOG_REACH)
    return f"{middle / _LOG_REACH:g}:{middle * _LOG_REACH:g}"


def _dimension(setting: Declared, start: Settings, preset: Settings, given: Any) -> Dimension:
    name = setting.name
    values = []
    if given is None:
        for value in _usual_values(setting, getattr(start, name), getattr(preset, name)):
            with contextlib.suppress(UserError):  # it is past the setting's limits
                values.append(_checked(start, name, value))
        values.append(start.model_dump(mode="json")[name])
    elif isinstance(given, str) and ":" in given:
        values = [_checked(start, name, value) for value in _range(setting, start, given)]
    elif isinstance(given, Iterable) and not isinstance(given, str):
        values = [_checked(start, name, value.item() if isinstance(value, np.generic) else value) for value in given]
    values = [value for place, value in enumerate(values) if value not in values[:place]]
    if not 2 <= len(values) <= MAX_VALUES:
        raise UserError(f"To search '{name}', give a range such as LOW:HIGH, or from 2 to {MAX_VALUES} values.")
    is_ordered = setting.kind in (int, float, tuple)
    return Dimension(name, setting.label, _in_order(values) if is_ordered else values, is_ordered)


def _checked(settings: Settings, name: str, value: Any) -> Any:
    return settings.replace(**{name: value}).model_dump(mode="json")[name]


def _in_order(values: Sequence[Any]) -> list[Any]:
    """Numbers by their size, or lists of layers by their number of units."""
    return sorted(values, key=lambda value: (sum(value), len(value)) if isinstance(value, list) else (value, 0))


def _usual_values(setting: Declared, start: Any, preset: Any) -> list[Any]:
    """Values around the starting one. They reach to the preset's too, since the start may be far from any good one."""
    if setting.kind is bool:
        return [False, True]
    if setting.choices:
        return list(setting.choices)
    if setting.kind is tuple:
        return [*_layer_sizes(start), preset]
    values = _numbers_around(setting, sorted([start, preset]))
    return [round(value) for value in values] if setting.kind is int else values


def _layer_sizes(start: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Networks half and twice as wide, at the same depth and with one or two layers."""
    if not start:
        return [(8,), (16,), (32,)]
    shapes = {start, start[:1], start[:1] * 2}
    return [tuple(round(width * factor) for width in shape) for shape in sorted(shapes) for factor in (0.5, 1, 2)]


def _numbers_around(setting: Declared, anchors: list[float]) -> list[float]:
    lowest, highest = anchors
    if setting.high == 1 and setting.kind is float and not setting.log and highest >= 0.8:
        # It is a discount or the like, whose distance from 1 is what matters.
        nearest = (1 - highest) / 5 or 0.01
        furthest = min(max(10 * (1 - lowest), 0.2), max(1 - lowest, 0.5))
        return [round(1 - distance, 12) for distance in _round_numbers(nearest, furthest)]
    reach = _LOG_REACH if setting.log else _REACH
    sizes = [abs(anchor) for anchor in anchors if anchor]
    if sizes:
        values = _round_numbers(min(sizes) / reach, max(sizes) * reach)
        values = [-value for value in values] if lowest < 0 else values
    else:
        top = min(setting.high or 10, 100)
        values = _round_numbers(top / 300, top)[::2]
    return [*anchors, *values, *([0] if setting.default == 0 else [])]


def _round_numbers(low: float, high: float) -> list[float]:
    """Round numbers between two positive ones, about evenly spaced on a logarithmic scale."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    numbers = (float(f"{mantissa}e{power}") for power in powers for mantissa in _MANTISSAS)
    return [number for number in numbers if low * (1 - 1e-9) <= number <= high * (1 + 1e-9)]


def _range(setting: Declared, settings: Settings, text: str) -> list[float]:
    """The values for a range that the user typed. A wide one is spaced logarithmically."""
    if setting.kind not in (int, float):
        raise UserError(f"'{setting.name}' is not a number, so it has no range. List its values with commas.")
    low, high = sorted(_checked(settings, setting.name, end) for end in text.split(":", 1))
    if low > 0 and high >= 10 * low:
        inside = _round_numbers(low, high)
    else:
        inside = [float(f"{value:.6g}") for value in np.linspace(low, high, _EVEN_VALUES)[1:-1]]
    return [low, *(map(round, inside) if setting.kind is int else inside), high]
