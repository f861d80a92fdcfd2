"""A frozen policy: everything needed to act, and where it came from."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from upright.agents.networks.functions import Function
from upright.agents.support.disk import write_atomically
from upright.agents.support.tensor_tree import pack
from upright.sim.catalogue import stored_task
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.inputs import InputLayout, InputMemory
from upright.sim.core.masks import masked, read_mask
from upright.sim.core.reader import Flattener
from upright.sim.core.spaces import denormalised, normalised
from upright.sim.core.task import Task, score_text
from upright.sim.external.tasks import OutsideTask

from .heads import HEADS, Head, Kind

FORMAT = 3  # of its file


class Population(NamedTuple):
    """The generation that a CEM policy came from: one row of flat weights each, best first."""

    weights: Array
    elite: int


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """A frozen policy. Its methods take one raw observation, or a batch of them, and do the scaling themselves.

    An observation is the task's whole one. A policy with a `layout` drops what was hidden from it, and keeps its own
    history: `act` and `greedy` take each call to be the episode's next step, until `reset`.
    """

    task_name: str
    task_settings: Mapping[str, Any]
    algorithm: str
    kind: Kind
    actor: Function
    shift: Array
    scale: Array
    critic: Function | None = None  # V(s); Q(s, ·); or Q(s, a), with a continuous action among its inputs
    reward_scale: float = 1.0  # values were learnt on rewards multiplied by this
    gamma: float = 1.0
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    steps: int = 0
    score: float | None = None  # the greedy mean over `score_episodes` episodes never used in training
    score_episodes: int = 0
    judge: str = ""  # the physics that gave the score, where its task has a choice
    population: Population | None = None
    bounds: Array | None = None  # the lowest continuous action and the highest
    visits: Array | None = None  # where states can be counted: how often training took each action in each
    observes: Flattener | None = None  # where what the environment returns is not a row of numbers
    first_action: int = 0  # the number that the environment gives to its first discrete action
    combinations: Array | None = None  # or, where it takes several choices at once, each action as it takes them
    mask_size: int = 0  # the number of values in the environment's action mask, if training obeyed one
    mask_observed: bool = False  # whether that mask is the observation's "action_mask"
    layout: InputLayout | None = None  # under `hide` or `history`: how observations become the actor's inputs
    novelty: Function | None = None  # of a curious agent: how new each state seems to it

    @classmethod
    def for_task(cls, task: Task, *parts: Any, **more: Any) -> "Policy":
        """A policy for this task. The other arguments are its fields, from `algorithm` on."""
        space = task.action_space
        more |= {"bounds": space.bounds, "first_action": space.first, "combinations": space.combinations}
        more |= {"observes": task.reader, "layout": task.input_layout}
        if isinstance(task, OutsideTask) and (form := task.known.mask_form):
            more |= {"mask_size": form.size, "mask_observed": form.observed}
        return cls(task.name, task.params.model_dump(mode="json"), *parts, **more)

    def __repr__(self) -> str:
        score = "" if self.score is None else f", score {score_text(self.score, 1)}"
        return f"<Policy of {self.algorithm} on {self.task_name}: {self.steps:,} steps{score}>"

    @cached_property
    def task(self) -> Task:
        return stored_task(self.task_name, self.task_settings)

    @property
    def nbytes(self) -> int:
        critic = 0 if self.critic is None else self.critic.nbytes
        population = 0 if self.population is None else self.population.weights.nbytes
        novelty = 0 if self.novelty is None else self.novelty.nbytes
        return self.actor.nbytes + critic + population + novelty

    @property
    def on_inputs(self) -> "Policy":
        """The same policy with no memory, for a caller that makes the rows of inputs by its `layout`."""
        return self if self.layout is None else self._without_layout

    @cached_property
    def _without_layout(self) -> "Policy":
        return replace(self, layout=None, observes=None)

    def new_memory(self) -> InputMemory:
        """A memory that makes the inputs of `on_inputs`, so that one policy can play several episodes at a time."""
        return InputMemory(self.layout, self.bounds)

    @cached_property
    def _memory(self) -> InputMemory:
        return self.new_memory()

    def _inputs(self, obs: Any, is_next_step: bool = False) -> Array:
        """The inputs for whole observations. Rows of inputs, as our Gymnasium environments give, pass through."""
        assert self.layout is not None
        rows = np.atleast_1d(np.asarray(self._read(obs), np.float32))
        if rows.shape[-1] == self.layout.observed:
            return self._memory.see(rows) if is_next_step else self._memory.peek(rows)
        if rows.shape[-1] != self.layout.size:
            raise ValueError(f"{self.task_name} observes {self.layout.observed} numbers, not the shape {rows.shape}")
        return rows

    def _is_batch(self, obs: Any) -> bool:
        """Whether this is a batch. Where an observation is one number, a list of several is."""
        return np.ndim(obs) == 2 or (np.ndim(obs) == 1 and len(self.shift) == 1 and len(obs) > 1)

    def _read(self, obs: Any) -> Any:
        return obs if self.observes is None else self.observes.rows(obs)

    def scaled(self, obs: Any) -> Array:
        """Raw observations as the batch that the actor sees."""
        if self.layout is not None:
            return self.on_inputs.scaled(self._inputs(obs))
        obs = self._read(obs)
        batch = np.atleast_2d(np.asarray(obs, np.float32))
        if np.ndim(obs) == 1 and self._is_batch(obs):
            batch = batch.T
        if batch.shape[1:] != self.shift.shape:
            raise ValueError(f"{self.task_name} observes {len(self.shift)} numbers, not the shape {np.shape(obs)}")
        return np.asarray((batch - self.shift) * self.scale)

    def _apply(self, function: Function, obs: Any) -> Array:
        if self.layout is not None:
            return self.on_inputs._apply(function, self._inputs(obs))
        obs = self._read(obs)
        outputs = function(self.scaled(obs))
        return outputs if self._is_batch(obs) else outputs.reshape(-1)

    def outputs(self, obs: Any) -> Array:
        """The actor's outputs. `head` says what they mean."""
        return self._apply(self.actor, obs)

    @property
    def head(self) -> type[Head]:
        """What its actor's outputs mean."""
        return HEADS[self.kind]

    def reset(self) -> None:
        """Forget the last episode. Call it at the start of each; only a policy with memory has anything to do."""
        self._memory.reset()

    @property
    def has_memory(self) -> bool:
        """Whether its class overrides `reset`. Such a policy is played one episode at a time, through `greedy`."""
        return type(self).reset is not Policy.reset

    def act(self, obs: Any, action_mask: Any = None) -> Any:
        """The greedy action, as the environment's `step` takes it. For a batch, an array of them.

        It is the best of the legal actions, by `action_mask` or else by the mask that the observation holds.
        """
        legal = self._legal_in(obs) if action_mask is None else self._legal(action_mask)
        actions = self.greedy(obs if self.observes is None else self.observes.given(obs), legal)
        if self.combinations is not None:
            return self.combinations[actions].copy()
        return actions + self.first_action if self.first_action else actions

    @property
    def mask_columns(self) -> list[int]:
        """The places in an observation's row that hold the mask which training obeyed, if any do."""
        columns = self.observes.mask_columns if self.observes and self.mask_observed else []
        return columns if len(columns) == self.mask_size else []

    def _legal_in(self, obs: Any) -> Array | None:
        """The legal actions by the "action_mask" of an observation or a batch, if training obeyed that."""
        if columns := self.mask_columns:
            return self._legal(self._read(obs)[..., columns])
        if self.mask_observed and isinstance(obs, Mapping) and "action_mask" in obs:  # its space leaves the key out
            return self._legal(obs["action_mask"])
        return None

    def _legal(self, mask: Any) -> Array:
        """The legal actions by one of the environment's masks, or by a row for each of a batch."""
        if self.head.continuous:
            raise UserError("An action mask is for discrete actions, and this policy's are continuous.")
        try:
            is_table = isinstance(mask, np.ndarray) and mask.ndim == 2
            if is_table and (self.combinations is None or mask.shape[1] == self.mask_size):
                return np.stack([read_mask(row, self.actor.outputs, self.combinations) for row in mask])
            return read_mask(mask, self.actor.outputs, self.combinations)
        except ValueError as error:
            raise UserError(f"That is {error}.") from None

    def greedy(self, obs: Any, legal: Array | None = None) -> Any:
        """The greedy action as a task takes it: an int from 0, or a float array in the task's own units."""
        if self.layout is not None:
            chosen = self.on_inputs.greedy(self._inputs(obs, is_next_step=True), legal)
            self._memory.acted(chosen)
            return chosen
        outputs = self.outputs(obs)
        actions = self.head(outputs if legal is None else masked(outputs, legal)).greedy()
        if self.bounds is not None:
            return denormalised(actions, self.bounds).reshape((*actions.shape[:-1], *self.bounds.shape[1:]))
        return actions if np.ndim(actions) else int(actions)

    def probabilities(self, obs: Any) -> Array:
        """The probability of each action. For a continuous action, that of each equal part of each range."""
        outputs, legal = self.outputs(obs), self._legal_in(obs)
        return self.head(outputs if legal is None else masked(outputs, legal)).probabilities()

    def action_values(self, obs: Any, actions: ArrayLike | None = None) -> Array | None:
        """Q in the task's reward, or None if this policy has not learnt it.

        It is that of every discrete action, or of the continuous `actions`, which are the greedy ones unless given.
        """
        if self.layout is not None:
            return self.on_inputs.action_values(self._inputs(obs), actions)
        function = self.actor if self.kind == "q" else self.critic
        if function is None:
            return None
        if self.bounds is None:
            has_output_for_each_action = function.outputs == self.actor.outputs
            return self._apply(function, obs) / self.reward_scale if has_output_for_each_action else None
        if function.inputs == self.actor.inputs:  # it takes no action, so it is V
            return None

        taken = np.asarray(self.greedy(obs) if actions is None else actions, np.float32)
        inputs = self.scaled(obs)
        low, high = self.bounds
        is_one_action = taken.shape == low.shape
        if not (is_one_action or (taken.shape[1:] == low.shape and len(inputs) in (1, len(taken)))):
            raise UserError(f"Give an action of shape {low.shape}, or one for each observation; not {taken.shape}.")
        if actions is not None and not np.all((taken >= low) & (taken <= high)):
            raise UserError(f"The actions of {self.task_name} run from {low} to {high}.")
        shares = normalised(taken.reshape(-1, low.size), self.bounds)
        count = max(len(inputs), len(shares))
        q = function(np.hstack([np.broadcast_to(part, (count, part.shape[1])) for part in (inputs, shares)]))
        is_one_value = is_one_action and not self._is_batch(self._read(obs))
        return np.asarray((q[0, 0] if is_one_value else q[:, 0]) / self.reward_scale)

    def values(self, obs: Any) -> Array | None:
        """The discounted return that the agent expects, in the task's reward, if it has learnt one."""
        if (q := self.action_values(obs)) is not None:
            return q if self.bounds is not None else np.asarray((self.probabilities(obs) * q).sum(-1))
        return None if self.critic is None else self._apply(self.critic, obs)[..., 0] / self.reward_scale

    def novelties(self, obs: Any) -> Array | None:
        """How new each state still seemed, from 0 to about 1, if the agent was trained with `curiosity`."""
        return None if self.novelty is None else self._apply(self.novelty, obs)[..., 0]

    def state(self) -> dict[str, Any]:
        """The policy as plain values and arrays. docs/formats.md describes them."""
        parts = {
            "task": self.task_name,
            "actor": self.actor.state(),
            "critic": None if self.critic is None else self.critic.state(),
            "novelty": None if self.novelty is None else self.novelty.state(),
            "population": None if self.population is None else self.population._asdict(),
            "observes": self.observes and {"tree": self.observes.tree, "counted": self.observes.counted},
            "layout": self.layout and asdict(self.layout) | {"visible": list(self.layout.visible)},
        }
        return {one.name: getattr(self, one.name) for one in fields(self) if one.name != "task_name"} | parts

    def save(self, path: str | Path) -> None:
        """Write one `.safetensors` file, atomically."""
        write_atomically(Path(path), pack(self.state(), "policy", FORMAT))
