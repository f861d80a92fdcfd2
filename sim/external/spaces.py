"""An outside environment's spaces as Upright's, or the reason why they cannot be."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.reader import Reader
from upright.sim.core.spaces import ActionSpace, Continuous, Discrete, Lever, States, Variable, Vector

from .guest import Guest
from .naming import idle_action, names_given

MAX_VARIABLES = 1024
MAX_ACTIONS = 256
MAX_TABLE = 2_000_000  # states times actions


def _brief(space: spaces.Space[Any]) -> str:
    return f"{type(space).__name__}{space.shape or ''}" if len(str(space)) > 80 else str(space)


def _parts(space: Any) -> Iterator[Any]:
    inner = getattr(space, "spaces", ())
    yield space
    for part in inner.values() if isinstance(inner, dict) else inner:
        yield from _parts(part)


def _is_image(space: Any) -> bool:
    if not isinstance(space, spaces.Box) or len(space.shape) < 2:
        return False
    pixels = space.dtype == np.uint8 and space.high.min() == 255
    coloured = len(space.shape) > 2 and bool({space.shape[0], space.shape[-1]} & {1, 3, 4})
    large = space.low.size > MAX_VARIABLES
    return bool((pixels and (coloured or large or min(space.shape) >= 16)) or (coloured and large))


def reader_for(guest: Guest, actions: ActionSpace) -> Reader:
    """States are counted wherever a table could hold them."""
    space, name = guest.env.observation_space, guest.origin.name
    if image := next(filter(_is_image, _parts(space)), None):
        raise UserError(
            f"'{name}' observes an image of {' × '.join(map(str, image.shape))}. Learning from pixels takes a "
            "convolutional network and hours, and Upright has neither. Observe the state behind the picture instead."
        )
    try:
        reader = Reader.of(space)
    except TypeError as error:
        raise UserError(f"'{name}' observes a {error}, which has no fixed size for a network to take in.") from None
    states = math.prod(size for _, size in reader.choices)
    if reader.choices and not actions.continuous and states * actions.size <= MAX_TABLE:
        reader = replace(reader, counted=True)
    if not 0 < reader.size <= MAX_VARIABLES:
        table = f", or with discrete actions {MAX_TABLE:,} pairs of state and action" * bool(reader.choices)
        raise UserError(
            f"'{name}' observes {_brief(space)}, which flattens to {reader.size:,} numbers. The limit is "
            f"{MAX_VARIABLES:,}{table}."
        )
    return reader


def observations(guest: Guest, reader: Reader, sample: Callable[[], Array] | None) -> Vector:
    """A variable's usual range is its bounds. Where those say nothing, it is taken from a `sample`."""
    names = names_given(guest.core, "observation", reader.size) or reader.names()
    if reader.counted:
        starts, sizes = zip(*reader.choices, strict=True)
        return States(tuple(Variable(name, "", 1, start) for name, start in zip(names, starts, strict=True)), (), sizes)
    flat: Any = spaces.flatten_space(guest.env.observation_space)
    low, high = flat.low.astype(float), flat.high.astype(float)
    with np.errstate(all="ignore"):
        bounded = (high - low > 0) & (high - low < 1e4)  # wider bounds stand for "unbounded"
        spread, centre = np.where(bounded, (high - low) / 2, 1.0), np.where(bounded, (high + low) / 2, 0.0)
    if sample and not bounded.all():
        seen = sample()
        size, deviation = np.abs(seen).max(0), seen.std(0)
        usual = (size == 0) | ((size < 10) & ((deviation > 0.01) | (deviation == 0)))
        own = np.where(deviation > 1e-7 * size, 1.5 * deviation, size)
        spread, centre = np.where(bounded | usual, (spread, centre), (own, seen.mean(0)))
    return Vector(tuple(map(Variable, names, [""] * len(names), spread.tolist(), centre.tolist())))


def actions_of(guest: Guest) -> ActionSpace:
    space = guest.env.action_space
    refusal = f"'{guest.origin.name}' acts in {_brief(space)}."
    if isinstance(space, spaces.Discrete) and space.n <= MAX_ACTIONS:
        first, count = int(space.start), int(space.n)
        names = names_given(guest.core, "action", count) or tuple(f"action {first + k}" for k in range(count))
        return Discrete(names, idle_action(names), first)
    if not isinstance(space, spaces.Box) or not 0 < space.low.size <= MAX_ACTIONS:
        raise UserError(f"{refusal} Upright needs up to {MAX_ACTIONS} discrete actions, or a Box of as many numbers.")
    if space.low.dtype.kind != "f":
        raise UserError(f"{refusal} Whole numbers are not continuous: make it a Discrete space, or a Box of floats.")
    given = np.array([space.low.ravel(), space.high.ravel()], np.float64)
    if len(unbounded := np.flatnonzero(np.abs(given).max(0) >= 1e30)):  # some write the largest float for infinity
        raise UserError(
            f"{refusal} Its action[{unbounded[0]}] is unbounded, so an agent has no range to explore. "
            "Give the Box finite bounds."
        )
    bounds = given.astype(np.float32)  # rounded inwards, so that every action is one that the Box contains
    bounds = np.where([bounds[0] < given[0], bounds[1] > given[1]], np.nextafter(bounds, bounds[::-1]), bounds)
    names = names_given(guest.core, "action", space.low.size) or tuple(f"action[{k}]" for k in range(space.low.size))
    levers = tuple(Lever(name, "", *ends) for name, ends in zip(names, bounds.T.tolist(), strict=True))
    idle = tuple(0.0 if lever.low <= 0 <= lever.high else lever.at(0) for lever in levers)
    return Continuous(levers, idle, space.shape)
