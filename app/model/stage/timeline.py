"""One episode on a stage: what has happened in it, who flew each step, and which moment is on screen."""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from upright.agents.files.replay import Replay
from upright.agents.policies.planning import PlanningPolicy
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.episode import Episode
from upright.sim.core.inputs import InputLayout, InputMemory
from upright.sim.core.rewards import Transitions
from upright.sim.core.scene import Scene
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task
from upright.sim.core.wreck import Wreck

from .foresight import Foresight, Imagined, Thought, thinking_time
from .frame import Moment

if TYPE_CHECKING:  # importing it loads numba
    from upright.sim.core.dynamics import CompiledPhysics


class Timeline:
    """An episode and its past. `cursor` is the time on screen, in steps, and may lie between two of them."""

    def __init__(self, task: Task, seed: int, actions: Iterable[Any] = ()) -> None:
        self.episode = Episode(task, seed)
        self.scenes = [self.episode.scene()]
        self.observations = [self.episode.obs]
        self.exact = [self.episode.physics.exact_obs[0].copy()]  # the same, without any sensor noise
        self.disturbances = [self.episode.physics.disturbance(0)]  # one for each observation
        self.applied: list[Action] = []  # the action that took effect in each step
        self.masks = [self._legal_actions()]  # one for each observation, or None where every action is legal
        self.scores = [0.0]
        self._guided_rewards: list[float] = []
        self.yours: list[bool] = []  # for each step, whether the player took it
        self.cursor = 0.0
        self.ghost: Timeline | None = None
        self.foresight: Foresight | None = None  # of a policy that plans, once it has been asked for an action
        self.rewound = False
        self.assisted = False  # the player had an agent's help
        self.recorded = False  # it came from a replay, or has been counted already
        self.caption = ""  # in place of the stage's own
        self.since_end = 0.0
        self._wreck: Wreck | None = None
        self._last_policy: Policy | None = None  # the last one that was asked for an action
        self._left_to: Policy | None = None  # see `leave_to`
        self._parts: dict[bool, dict[str, Array]] = {}
        self._inputs: dict[InputLayout, tuple[InputMemory, list[Array]]] = {}
        for action in actions:
            if not self.episode.done:  # a training episode may have begun in a world that was then edited
                self.step(action, False)

    @property
    def length(self) -> int:
        return len(self.yours)

    @property
    def span(self) -> int:
        """The number of steps that the slider under the stage should cover."""
        return max(self.length, 1 if self.episode.done else min(self.episode.task.max_steps, 300))

    @property
    def now(self) -> int:
        """The last whole step that the screen has reached."""
        return int(self.cursor)

    @property
    def ghost_cursor(self) -> float:
        """The time that its ghost has reached, in steps. A ghost goes on after this episode's end."""
        return self.cursor + self.since_end / self.episode.task.step_seconds

    @property
    def over(self) -> bool:
        """Whether the screen has reached the episode's end."""
        return self.episode.done and self.cursor >= self.length

    @property
    def is_decided(self) -> bool:
        """Whether the screen has begun the episode's last step, so that no move is left to make."""
        return self.episode.done and self.cursor > self.length - 1

    @property
    def moment(self) -> Moment | None:
        """What an outside environment needs in order to draw the step on screen. It is None for any other task."""
        episode = self.episode
        return (episode.seed, self.applied[: self.now]) if episode.task.external else None

    @property
    def touched(self) -> bool:
        """Whether the player took any step."""
        return any(self.yours)

    def step(self, action: Any, yours: bool) -> None:
        self.episode.step(action)
        self._parts.clear()
        self.yours.append(yours)
        self.scenes.append(self.episode.scene())
        self.observations.append(self.episode.obs)
        self.exact.append(self.episode.physics.exact_obs[0].copy())
        self.disturbances.append(disturbance := self.episode.physics.disturbance(0))
        self.applied.append(self.episode.actions[-1] if disturbance is None else disturbance.applied)
        self.masks.append(self._legal_actions())
        self.scores.append(self.episode.score)
        if self.episode.task.guided:
            physics = cast("CompiledPhysics", self.episode.physics)
            self._guided_rewards.append(float(physics.states[0, physics.dynamics.learning_reward]))

    def _legal_actions(self) -> Array | None:
        masks = self.episode.physics.masks
        return None if masks is None else masks[0].copy()

    def inputs_for(self, policy: Policy) -> list[Array]:
        """What `policy.on_inputs` is given after each number of steps, whoever chose the actions."""
        if policy.layout is None:
            return self.observations
        memory, inputs = self._inputs.setdefault(policy.layout, (policy.new_memory(), []))
        for step in range(len(inputs), len(self.observations)):
            if step:
                memory.acted(self.episode.actions[step - 1])
            inputs.append(memory.see(self.observations[step]))
        return inputs

    def greedy_action(self, policy: Policy, step: int = -1) -> Any:
        """A policy's best legal action after `step` steps. A policy that is new to this episode is reset first."""
        if isinstance(policy, PlanningPolicy):
            return self._planned_action(policy, step % (self.length + 1))
        if policy is not self._last_policy:
            policy.on_inputs.reset()
            self._last_policy = policy
        return policy.on_inputs.greedy(self.inputs_for(policy)[step], self.masks[step])

    def _planned_action(self, policy: PlanningPolicy, step: int) -> Any:
        """A planner's action. It is first shown every step that it has missed, whoever chose them."""
        if self.foresight is None or not self.foresight.suits(policy) or self.foresight.controller.steps > step:
            self.foresight = Foresight(policy)
            self.foresight.controller.see(self.observations[0][None])
        controller = self.foresight.controller
        while controller.steps < step:
            controller.acted(self.episode.task.action_space.batch([self.episode.actions[controller.steps]]))
            controller.see(self.observations[controller.steps][None])
        return self.foresight.decide(policy)

    def foresee(self, policy: Policy | None) -> None:
        """Let a policy that plans think about the next step, so that its futures can be drawn."""
        if isinstance(policy, PlanningPolicy):
            self.greedy_action(policy)

    @property
    def thought(self) -> Thought | None:
        """The search that a policy that plans is following at the moment on screen."""
        return None if self.foresight is None or self.over else self.foresight.thought_at(self.now)

    @property
    def imagined(self) -> Imagined | None:
        return None if self.foresight is None else self.foresight.picture_of(self.thought)

    def reward_parts(self, shaped: bool) -> dict[str, Array]:
        """The parts of every step's reward: the shaped one that agents learn from, or the true one."""
        if shaped not in self._parts:
            episode = self.episode
            obs = np.array(self.exact)
            terminated = np.zeros(self.length, np.bool_)
            terminated[-1:] = episode.done and episode.physics.terminated[0]
            actions = episode.task.action_space.batch(self.applied)
            steps = Transitions(obs[:-1], actions, np.array(episode.rewards), obs[1:], terminated)
            task = episode.task if shaped else episode.task.unshaped
            self._parts[shaped] = task.reward_parts(task.params, steps)
        return self._parts[shaped]

    def learning_rewards(self) -> Array:
        """Each step's reward as an agent learns from it, which is what its value estimates predict."""
        if self.episode.task.guided:
            return np.array(self._guided_rewards)
        return np.asarray(np.sum([*self.reward_parts(shaped=True).values()], 0))

    def finish_with(self, policy: Policy) -> "Timeline":
        """Let a policy play the rest of the episode at once."""
        while not self.episode.done:
            self.step(self.greedy_action(policy), yours=False)
        return self

    def leave_to(self, policy: Policy) -> None:
        """Give the rest of the episode to a policy. One that plans may take minutes, so it waits for `play_until`."""
        if isinstance(policy, PlanningPolicy):
            self._left_to = policy
        else:
            self.finish_with(policy)

    def play_until(self, step: float) -> bool:
        """Let a planner that was left the episode play as far as a step. False if it runs out of a frame's time."""
        in_time = thinking_time(self._left_to)
        while self._left_to is not None and self.length < step and not self.episode.done:
            self.step(self.greedy_action(self._left_to), yours=False)
            if not in_time():
                return False
        return True

    def advance(self, steps: float, pilot: Callable[[], tuple[Any, bool] | None]) -> None:
        """Move the cursor on. Where a new step is needed, `pilot` gives (action, yours), or None to wait."""
        target = self.cursor + steps
        while target > self.length + 1e-9 and not self.episode.done and (move := pilot()) is not None:
            self.step(*move)
        self.cursor = min(target, self.length)

    def linger(self, seconds: float) -> None:
        """Let time pass after the episode's end, in which pymunk animates any crash."""
        if self.since_end == 0:
            self._wreck = self.episode.wreck()
        self.since_end += max(seconds, 1e-9)
        if self._wreck is not None and self.since_end < 20:
            self._wreck.step(seconds)

    def seek(self, step: float) -> None:
        self.cursor = min(max(step, 0), self.length)
        self.since_end = 0.0
        self._wreck = None

    def scene_at(self, cursor: float) -> Scene:
        cursor = min(cursor, self.length)
        return self.scenes[math.ceil(cursor)].blended(self.scenes[int(cursor)], cursor % 1)

    def scene(self) -> Scene:
        return self.scene_at(self.cursor) if self._wreck is None else self._wreck.scene()

    def replay(self, level: str) -> Replay:
        spans = []
        at = 0
        for mine, steps in itertools.groupby(self.yours):
            start = at
            at = at + len(list(steps))
            if mine:
                spans.append((start, at))
        details: dict[str, Any] = {"level": level, "assisted": self.assisted, "rewound": self.rewound}
        return Replay.of(self.episode, yours=None if all(self.yours) else spans, **details)
