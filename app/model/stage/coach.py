"""The coach: which keys to press, for a player who takes a quarter of a second to react."""

import itertools
import math
from collections import deque
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from upright.agents.policies.planning import Controller, PlanningPolicy
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.coaching import Coaching
from upright.sim.core.controls import ARROWS, Stick
from upright.sim.core.dynamics import CompiledPhysics
from upright.sim.core.scene import Point
from upright.sim.core.spaces import Action

from .timeline import Timeline

REACTION_SECONDS = 0.25
_REACTION_RANGE = 0.15, REACTION_SECONDS, 0.45  # the quickest, the usual and the slowest
SHORTEST_ADVICE_SECONDS = 0.15  # a person cannot follow advice that changes faster
NOTHING = "", "press nothing"
_PRESSES_AHEAD = 3
_MEMORY = 0.98  # the share of the evidence about a player's delay that is kept from one step to the next
_FAILURE_COST = 1e6
_TRACKING_WEIGHT = 3000.0  # of the squared distance from an agent's path, in units of each variable's usual spread


def agents_choice(policy: Policy, timeline: Timeline) -> tuple[str, str]:
    """The key that a policy would press next, and its action's name."""
    task = timeline.episode.task
    action = timeline.greedy_action(policy, min(timeline.now + 1, timeline.length))
    action = task.action_space.checked(action)
    keys = task.controls.key_for(action)
    if task.controls.letters:  # a name for each of its many numbers would not fit
        return (keys, "hold these") if keys else NOTHING
    return keys, task.action_space.name(action)


class Reaction:
    """How late a player follows the advice. It starts at `REACTION_SECONDS`, and adapts to the keys that they press."""

    def __init__(self, steps_a_second: float) -> None:
        quickest, usual, slowest = (math.ceil(seconds * steps_a_second - 1e-9) for seconds in _REACTION_RANGE)
        # For each delay in steps, how often it has failed to explain a press. The first of equals is the nearest.
        self._misses = dict.fromkeys(sorted(range(quickest, slowest + 1), key=lambda steps: abs(steps - usual)), 0.0)
        self._advice = deque([""] * slowest, maxlen=slowest)  # for each of the latest steps

    @property
    def steps(self) -> int:
        """The delay that best explains the player's recent presses."""
        return min(self._misses, key=self._misses.__getitem__)

    def note_press(self, key: str) -> None:
        if len(set(self._advice)) > 1:  # steady advice says nothing about the delay
            for steps, misses in self._misses.items():
                self._misses[steps] = _MEMORY * misses + (self._advice[-steps] != key)

    def note_advice(self, key: str) -> None:
        self._advice.append(key)

    def stand_still(self, key: str) -> None:
        """Note that the player has had all the time that they need to see this advice."""
        self._advice.extend([key] * len(self._advice))

    def pending(self) -> list[str]:
        """The advice that the player has yet to react to, for each step after the present one."""
        return list(self._advice)[len(self._advice) - self.steps + 1 :]


class Coach:
    """Advice for one episode, by model-predictive control.

    The player is assumed to follow each piece of advice after their `Reaction`. So the coach first plays its own
    latest advice forward in the compiled physics. From the state that this leads to, it tries every sequence of a few
    presses, and advises the first press of the best one.
    """

    def __init__(self, timeline: Timeline, coaching: Coaching, policy: Policy, speed: float) -> None:
        self.timeline = timeline
        self.key = ""  # the advice: a direction, or an empty string to press nothing
        disturbance = timeline.disturbances[0]
        self._task = task = timeline.episode.task.compiled.with_factors(disturbance.factors if disturbance else {})
        self._coaching = coaching
        self._policy = policy
        self._controller = Controller(policy) if isinstance(policy, PlanningPolicy) else None
        self._cost = coaching.cost(task) if coaching.cost else None
        steps_a_second = speed / task.step_seconds
        self._press_steps = max(round(SHORTEST_ADVICE_SECONDS * steps_a_second), 1)
        self._shown_for = self._press_steps
        self._steps_a_plan = max(self._press_steps // 3, 1)
        self._reaction = Reaction(steps_a_second)
        self._keys = "", *task.controls.directions
        self._plans: dict[tuple[str, Point], tuple[list[str], Array, Array]] = {}
        self._stick_moves: dict[tuple[str, Point], tuple[Action, Point]] = {}  # what a key does to a stick in a step

        self._one = cast(CompiledPhysics, task.physics(1))
        self._one.reset(0, timeline.episode.seed)  # for what an observation does not show, such as the hills
        self._start = self._one.states[0].copy()
        self._many = cast(CompiledPhysics, task.physics(len(self._sequences(""))))

    @property
    def advice(self) -> tuple[str, str]:
        """The key's cap and what it does."""
        if not self.key:
            return NOTHING
        return ARROWS[self.key], self._task.controls.meaning(self.key, self._task.action_space)

    @property
    def caps(self) -> tuple[str, ...]:
        """The caps of the keys among which it chooses, from left to right."""
        return tuple(ARROWS[key] for key in ("left", "up", "down", "right") if key in self._keys)

    def update(self, action: Action, stick: Point) -> None:
        """Advise again, now that the player is about to take `action`, with the stick at `stick`."""
        self._reaction.note_press(self._task.controls.direction_of(action, stick))
        spare = self._shown_for - self._press_steps
        if spare >= 0 and spare % self._steps_a_plan == 0:
            coming, stick = self._actions(self._reaction.pending(), stick)
            self._predict(self.timeline.length, [action, *coming])
            self._advise(stick)
        self._shown_for += 1
        self._reaction.note_advice(self.key)

    def look_again(self) -> None:
        """Advise on the moment on screen, for a clock that stands still until the player presses a key."""
        self._predict(self.timeline.now, [])
        self._advise((0.0, 0.0))
        self._reaction.stand_still(self.key)

    def _predict(self, step: int, actions: Sequence[Any]) -> None:
        """Put `_one` into the state that some actions lead to from a step, after any that a delay is holding back."""
        obs, disturbance = self.timeline.exact[step], self.timeline.disturbances[step]
        self._policy.reset()
        self._one.states[0] = self._start
        self._coaching.place(self._one.states[0], obs)
        self._one.obs[0] = obs
        for action in [*(disturbance.waiting if disturbance else ()), *actions]:
            self._step_one(action)
        if self._controller is not None and self._cost is None:
            self._controller.plan_from(self._one.obs.copy(), step + len(actions))

    def _step_one(self, action: Any) -> None:
        self._one.step(self._task.action_space.batch([action]), np.ones(1, np.bool_))

    def _advise(self, stick: Point) -> None:
        first_keys, actions, costs = self._plans_from(stick)
        many = self._many
        many.states[:] = self._one.states[0]
        going = np.ones(len(costs), np.bool_)
        costs = costs * len(actions)
        for ahead, step_actions in enumerate(actions):
            many.step(step_actions, going)
            costs += np.where(going, self._step_costs(many.obs, ahead), 0)
            has_failed = many.terminated & (many.rewards <= 1)  # a good ending, such as a landing, earns a bonus
            costs += _FAILURE_COST * has_failed
            going &= ~many.terminated
        key = first_keys[int(costs.argmin())]
        if key != self.key:
            self.key = key
            self._shown_for = 0

    def _step_costs(self, obs: Array, ahead: int) -> Array:
        """The cost of each plan's next observation. Without a cost of the task's own, the agent takes a step too."""
        if self._cost is not None:
            return self._cost(obs)
        planner = self._controller
        self._step_one(planner.planned_actions(ahead)[0] if planner else self._policy.greedy(self._one.obs[0]))
        spreads = [variable.spread for variable in self._task.observation_space.variables]
        return np.asarray(_TRACKING_WEIGHT * (((obs - self._one.obs[0]) / spreads) ** 2).sum(axis=1))

    def _sequences(self, current: str) -> list[list[str]]:
        """The keys of each plan, step by step. The key that is advised already may also be held for one step more."""
        length = self._press_steps
        sequences = []
        for presses in itertools.product(self._keys, repeat=_PRESSES_AHEAD):
            keys = [key for key in presses for _ in range(length)]
            sequences.append(keys)
            sequences.append([current, *keys[:-1]])
        return sequences

    def _plans_from(self, stick: Point) -> tuple[list[str], Array, Array]:
        """Each plan's first key, all the plans' actions for each step, and each plan's cost in changes of keys."""
        start = self.key, (round(stick[0], 1), round(stick[1], 1))
        if start not in self._plans:
            sequences = self._sequences(self.key)
            space = self._task.action_space
            actions = np.stack([space.batch(self._actions(keys, start[1])[0]) for keys in sequences], axis=1)
            changes = [sum(a != b for a, b in itertools.pairwise([self.key, *keys, ""])) for keys in sequences]
            self._plans[start] = [keys[0] for keys in sequences], actions, np.array(changes, np.float64)
        return self._plans[start]

    def _actions(self, keys: Sequence[str], stick: Point) -> tuple[list[Any], Point]:
        """The actions that one key in each step gives, and where that leaves the stick."""
        controls = self._task.controls
        if not isinstance(controls, Stick):
            return [controls.keys.get(key, self._task.action_space.idle) for key in keys], stick
        actions = []
        for key in keys:
            if (key, stick) not in self._stick_moves:
                moved = controls.moved_by_keys(stick, [key])
                self._stick_moves[key, stick] = controls.action(*moved), moved
            action, stick = self._stick_moves[key, stick]
            actions.append(action)
        return actions, stick
