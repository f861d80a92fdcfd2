"""An agent's inputs under `hide` and `history`: what it keeps of its observations and actions.

A row of inputs begins with the visible numbers of the latest observation. Then comes a block for each earlier step,
the latest first: how much each visible number changed in that step, and the action that was chosen for it. Changes say
as much as the earlier observations would, and a network learns from them far sooner. Before an episode's start, a block
is all zeros.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arrays import Array
from .errors import UserError, find_name, match_name
from .spaces import ActionSpace, Angle, Variable, Vector, normalised

SPEEDS = "speeds"
_SPEED_WORDS = {"speed", "spin", "velocity"}  # in the name of an outside environment's variable, which has no unit
MAX_INPUTS = 4096
_ACTION_SPREAD = 2.0


def is_speed(variable: Variable) -> bool:
    return variable.unit.endswith("/s") or not _SPEED_WORDS.isdisjoint(re.findall("[a-z]+", variable.name.casefold()))


def _places_named(space: Vector, typed: str) -> list[int]:
    """The places in an observation that one of the names in `hide` stands for."""
    named = {variable.name: [place] for place, variable in enumerate(space.variables)}
    named |= {angle.name: [angle.cos, angle.sin] for angle in space.angles}
    speeds = [place for place, variable in enumerate(space.variables) if is_speed(variable)]
    if speeds:
        named = {SPEEDS: speeds} | named
    elif find_name(typed, [SPEEDS]) and not find_name(typed, named):
        raise UserError(f"None of this task's variables is known to be a speed. Hide some of: {', '.join(named)}.")
    return named[match_name(typed, named, "variable to hide")]


@dataclass(frozen=True)
class InputLayout:
    """How observations and actions become a row of inputs. It keeps nothing itself: the row is all the memory."""

    observed: int  # the numbers in a whole observation
    visible: tuple[int, ...]  # the places of those that the agent sees
    history: int
    action_width: int  # a discrete action is one-hot, and a continuous one is normalised

    @classmethod
    def of(cls, space: Vector, actions: ActionSpace, hide: str, history: int) -> "InputLayout | None":
        """The layout for these settings, or None if the inputs are just the observation."""
        if not hide and history == 1:
            return None
        hidden = {place for name in hide.split(", ") if name for place in _places_named(space, name)}
        if len(hidden) == space.size:
            raise UserError("'hide' names every variable, so the agent would see nothing.")
        visible = tuple(place for place in range(space.size) if place not in hidden)
        layout = cls(space.size, visible, history, actions.size)
        if layout.size > MAX_INPUTS:
            raise UserError(f"A history of {history} makes {layout.size:,} inputs, and the limit is {MAX_INPUTS:,}.")
        return layout

    @property
    def hidden(self) -> list[int]:
        """The places in an observation of the numbers that the agent does not see."""
        return [place for place in range(self.observed) if place not in self.visible]

    @property
    def block(self) -> int:
        """The inputs for each earlier step."""
        return len(self.visible) + self.action_width

    @property
    def size(self) -> int:
        return len(self.visible) + (self.history - 1) * self.block

    def first(self, obs: Array) -> Array:
        """The inputs at an episode's start, for one observation or a batch."""
        inputs = np.zeros((*obs.shape[:-1], self.size), np.float32)
        inputs[..., : len(self.visible)] = obs[..., self.visible]
        return inputs

    def following(self, inputs: Array, actions: Any, obs: Array, bounds: Array | None) -> Array:
        """The inputs after an action has led to an observation. `bounds` are those of a continuous action."""
        seen = len(self.visible)
        latest = np.asarray(obs[..., self.visible], np.float32)
        if bounds is None:
            chosen = np.asarray(actions)[..., None] == np.arange(self.action_width)  # a player's coast is all zeros
        else:
            chosen = normalised(np.asarray(actions, np.float32).reshape(*latest.shape[:-1], -1), bounds)
        parts = latest, latest - inputs[..., :seen], chosen, inputs[..., seen:]
        return np.concatenate(parts, axis=-1, dtype=np.float32)[..., : self.size]

    def whole(self, inputs: Array, space: Vector) -> Array:
        """The latest observation that some inputs show, with each hidden variable at its usual value."""
        obs = np.array([variable.centre for variable in space.variables], np.float32)
        obs[list(self.visible)] = inputs[: len(self.visible)]
        return obs

    def space(self, observed: Vector, actions: ActionSpace, changes: Sequence[float] | None = None) -> Vector:
        """The inputs as named variables. `changes` has the spread of each observed number's change in a step."""
        seen = [observed.variables[place] for place in self.visible]
        spreads = [one.spread for one in seen] if changes is None else [changes[place] for place in self.visible]
        variables = list(seen)
        for age in range(1, self.history):
            when = "last step" if age == 1 else f"{age} steps ago"
            for one, spread in zip(seen, spreads, strict=True):
                variables.append(Variable(f"{one.name} change, {when}", one.unit, spread))
            variables += [Variable(f"{name}, {when}", "", _ACTION_SPREAD) for name in actions.names]
        angles = [
            Angle(name, self.visible.index(cos), self.visible.index(sin))
            for name, cos, sin in observed.angles
            if cos in self.visible and sin in self.visible
        ]
        return replace(observed, variables=tuple(variables), angles=tuple(angles))


class InputMemory:
    """The inputs of an episode under way, or of a batch of them. Without a layout they are just the observations."""

    def __init__(self, layout: InputLayout | None, bounds: Array | None) -> None:
        self.layout = layout
        self._bounds = bounds
        self.reset()

    def reset(self) -> None:
        """Forget everything, as at an episode's start."""
        self._obs: Array | None = None
        self._inputs: Array | None = None
        self._actions: Any = None  # those that were chosen on seeing `_obs`

    def _has_past(self, obs: Array) -> bool:
        return self._obs is not None and self._obs.shape == obs.shape and self._actions is not None

    def _next_inputs(self, layout: InputLayout, obs: Array) -> Array:
        if self._inputs is None or not self._has_past(obs):
            return layout.first(obs)
        return layout.following(self._inputs, self._actions, obs, self._bounds)

    def see(self, obs: Array, starting: Array | None = None) -> Array:
        """Take in the next step's observation, and return the inputs. `starting` marks a batch's new episodes."""
        if self.layout is None:
            return obs
        inputs = self._next_inputs(self.layout, obs)
        if starting is not None:
            inputs[starting] = self.layout.first(obs[starting])
        self._obs = obs.copy()
        self._inputs = inputs
        self._actions = None
        return inputs

    def acted(self, actions: Any) -> None:
        """Note the action, in the task's own units, that was chosen for the latest observation."""
        if self.layout is not None:
            self._actions = np.array(actions)

    def peek(self, obs: Array) -> Array:
        """The inputs for the latest observation, or for one that might come next. Nothing is remembered."""
        if self.layout is None:
            return obs
        if self._inputs is not None and self._obs is not None and np.array_equal(obs, self._obs):
            return self._inputs
        return self._next_inputs(self.layout, obs)
