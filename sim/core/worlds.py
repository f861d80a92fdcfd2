"""Many copies of a task, stepped together for a learner."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from . import pcg
from . import world_kernels as kernels
from .arrays import Array, fill
from .dynamics import NO_DYNAMICS, CompiledPhysics
from .errors import notify
from .experience import EPISODE, KINDS, Experience
from .inputs import InputLayout
from .native import Callback, address_of, specialised
from .rewards import Transitions
from .spaces import Action, Continuous, States
from .task import Task

_LOG_ROOM = 1024  # episodes, beyond one for each world

# Given what each world observes after a step, its action, whether it terminated, and the steps left before the limit.
OwnReward = Callable[[Array, Array, Array, Array], Array]


class Step(NamedTuple):
    """What one step did in every world. `next_obs` is the true final observation where an episode ended."""

    next_obs: Array
    rewards: Array
    terminated: Array  # the task ended it: nothing follows
    truncated: Array  # the time limit ended it: the future still counts

    @property
    def ended(self) -> Array:
        return np.logical_or(self.terminated, self.truncated)


_new_step: Callable[..., Step] = tuple.__new__  # half the cost of calling the class


class EndedEpisode(NamedTuple):
    """One world's episode, at the step that ends it."""

    seed: int
    actions: list[Action]
    last_obs: Array
    failed: bool  # any ending that the task does not call good, such as running out of time


class WatchedEpisode(NamedTuple):
    """One world's episode, as far as it has got."""

    world: int
    seed: int
    length: int


class Worlds(Experience):
    """`count` copies of a task, with observations and rewards scaled for learning. Episode seeds count up from `seed`.

    A continuous action is scaled too: each number is a share of its range, from -1 to 1, and is clipped to that.

    A world whose episode ends starts the next at once. With `in_rounds` it waits instead, and its rewards are zero,
    until the learner calls `start_round`; the round's episodes are then reported together, in world order.

    Rewards and `scores` are those to learn from, which the user may have shaped; `true_scores` are the task's own.
    With `with_masks`, each observation of a masked task ends with a 1 for each legal action and a 0 for each other.
    With a `layout`, a learner is given that layout's inputs in place of each observation.
    An `own_reward` takes the place of the task's in all that is learnt from. It works in the task's own units.
    """

    def __init__(
        self,
        task: Task,
        count: int,
        seed: int,
        shift: Array,
        scale: Array,
        reward_scale: float,
        in_rounds: bool = False,
        with_masks: bool = False,
        layout: InputLayout | None = None,
        own_reward: OwnReward | None = None,
    ) -> None:
        self._counters = np.zeros(kernels.COUNTERS, np.int64)
        self._counter: Callable[[int], int] = self._counters.item
        super().__init__(task, shift, scale, reward_scale)
        self.count = count
        self._own_reward = own_reward
        self.kinds = ["training"] * count  # how each world's episodes are labelled in the log
        # A hook that lets the window draw, since a round of many Box2D landers is slow to start.
        self.between_resets: Callable[[], object] = lambda: None
        self._physics = task.physics(count)
        self._watchers: list[Callable[[int], None]] = []
        self._on_end: Callback | None = None
        self._loop_callback: Callback | None = None
        self._callback = self._callback_if_needed()
        self.arrays = self._new_arrays(in_rounds, with_masks, layout)
        self.active, self.lengths = self.arrays.active, self.arrays.lengths
        self.scores, self.true_scores = self.arrays.scores, self.arrays.true_scores
        if len(self.arrays.visits):
            self.visits = self.arrays.visits
        self._action_buffer = self.arrays.shares if task.action_space.continuous else self.arrays.choices
        self._action_shape = self._action_buffer.shape
        self._step = specialised(kernels.step_worlds, self.arrays)
        self._start_round = specialised(kernels.start_round, self.arrays, self.lengths)
        self.step_address = address_of(kernels.step_worlds, self.arrays)  # for compiled loops
        self._set_next_seed(seed)
        self.obs: Array
        self.start_round()

    def _callback_if_needed(self) -> Callback | None:
        """A callback into Python, unless the physics is compiled and Python does not shape the reward."""
        is_compiled = type(self._physics).step is CompiledPhysics.step
        if is_compiled and self._own_reward is None and (self.task.guided or not self.task.shaped):
            return None
        worlds: Worlds = weakref.proxy(self)  # so that an environment is closed as soon as its worlds are dropped
        return Callback(lambda request: worlds._serve(request))

    def _new_arrays(self, in_rounds: bool, with_masks: bool, layout: InputLayout | None) -> kernels.WorldArrays:
        task, count = self.task, self.count
        physics = self._physics
        actions, states = task.action_space, task.observation_space
        width = actions.size if isinstance(actions, Continuous) else 0
        masks = physics.masks if with_masks and physics.masks is not None else np.zeros((count, 0), np.bool_)
        inputs = physics.obs if layout is None else np.zeros((count, layout.size), np.float32)
        obs_shape = count, inputs.shape[1] + masks.shape[1]
        counted = isinstance(states, States) and not width
        compiled = physics if isinstance(physics, CompiledPhysics) else None
        return kernels.WorldArrays(
            dynamics=compiled.dynamics if compiled and self._own_reward is None else NO_DYNAMICS,
            callback=self._callback.address if self._callback else 0,
            on_end=0,
            in_rounds=bool(in_rounds),
            max_steps=int(task.max_steps),
            action_count=0 if width else actions.size,
            reward_scale=float(self.reward_scale),
            shift=np.array(self.shift, np.float32).reshape(inputs.shape[1]),
            scale=np.array(self.scale, np.float32).reshape(inputs.shape[1]),
            bounds=actions.bounds.reshape(2, -1) if isinstance(actions, Continuous) else np.zeros((2, 0), np.float32),
            state_sizes=np.array(getattr(states, "sizes", ()), np.int64),
            states=compiled.states if compiled else np.zeros((count, 0)),
            raw_obs=physics.obs,
            true_rewards=physics.rewards,
            shaped_rewards=np.zeros(count) if task.shaped or self._own_reward else physics.rewards,
            physics_terminated=physics.terminated,
            physics_truncated=physics.truncated,
            masks=masks,
            choices=np.zeros(count, np.int64),
            shares=np.zeros((count, width), np.float32),
            raw_actions=np.zeros((count, width or 1), np.float32),
            inputs=inputs,
            visible=np.array(layout.visible if layout else (), np.int64),
            next_obs=np.zeros(obs_shape, np.float32),
            rewards=np.zeros(count, np.float32),
            terminated=np.zeros(count, np.bool_),
            truncated=np.zeros(count, np.bool_),
            obs=np.zeros(obs_shape, np.float32),
            active=np.ones(count, np.bool_),
            seeds=np.zeros((count, 2), np.int64),
            lengths=np.zeros(count, np.int64),
            scores=np.zeros(count),
            true_scores=np.zeros(count),
            past_choices=np.zeros((count, 0 if width else task.max_steps), np.uint8),
            past_actions=np.zeros((count, task.max_steps, width), np.float32),
            visits=np.zeros((int(np.prod(getattr(states, "sizes", ()))) if counted else 0, actions.size), np.int64),
            log=np.zeros((count + _LOG_ROOM, len(kernels.LOG_COLUMNS))),
            counters=self._counters,
        )

    @property
    def steps(self) -> int:
        return self._counter(kernels.STEPS)

    @steps.setter
    def steps(self, steps: int) -> None:
        self._counters[kernels.STEPS] = steps

    @property
    def round_over(self) -> bool:
        return bool(self._counters.item(kernels.RUNNING) == 0)

    @property
    def exact_obs(self) -> Array:
        """What each world observes, in the task's own units and without any sensor noise."""
        return self._physics.exact_obs

    @property
    def _has_two_rewards(self) -> bool:
        """Whether the reward to learn from is not the score."""
        return self.task.shaped or self.task.guided or self._own_reward is not None

    @property
    def seeds(self) -> list[int]:
        """The seed of each world's episode."""
        return [pcg.whole(*halves) for halves in self.arrays.seeds.tolist()]

    def _set_next_seed(self, seed: int) -> None:
        self._counters[[kernels.NEXT_SEED_HIGH, kernels.NEXT_SEED_LOW]] = pcg.halves(seed)

    def start_round(self, starts: Sequence[int] | None = None) -> None:
        """Begin a new episode in every world. Worlds given the same number in `starts` get the same seed."""
        offsets = np.arange(self.count) if starts is None else np.array(starts, np.int64)
        if offsets.shape != (self.count,) or (starts is not None and offsets.min(initial=0) < 0):
            raise ValueError(f"expected {self.count} starts, each a whole number from 0")
        self._start_round(self.arrays, offsets)
        self._after_kernel()

    def step(self, actions: Array) -> Step:
        """Take one action in every world. Afterwards `obs` holds what to act on next."""
        if getattr(actions, "shape", None) != self._action_shape:
            actions = self.task.action_space.batch(actions)
            if actions.shape != self._action_shape:
                raise self._bad_actions()
        self._action_buffer[...] = actions
        w = self.arrays
        if self._step(w) == kernels.STEPPED:  # the usual case, in which nothing has ended
            self.obs = obs = w.obs.copy()
            return _new_step(Step, (obs, w.rewards.copy(), w.terminated.copy(), w.truncated.copy()))
        self._after_kernel()
        return self.last_step()

    def last_step(self) -> Step:
        """A copy of what the last step did."""
        w = self.arrays
        return Step(w.next_obs.copy(), w.rewards.copy(), w.terminated.copy(), w.truncated.copy())

    def run(self, loop: Callable[..., None], *arguments: Any, most_ticks: int | None = None) -> int:
        """Call a compiled `loop(arrays, step_address, *arguments)`, and return how many times it stepped the worlds.

        It should step them for as long as `within_allowance` says, which holds it to the `allowance`.
        """
        ticks, step_limit, episodes = self.allowance
        ticks = ticks if most_ticks is None else min(ticks, most_ticks)
        counters = self._counters
        counters[kernels.TICKS_LEFT] = ticks
        counters[kernels.LAST_STEP] = max(step_limit, self.steps + 1)
        counters[kernels.EPISODES_LEFT] = max(episodes, 1)
        loop(self.arrays, self.step_address, *arguments)
        self._after_kernel()
        return int(ticks - counters.item(kernels.TICKS_LEFT))

    def callback_for(self, function: Callable[[int], object]) -> int:
        """An address at which a compiled loop can call a function. `run` raises any error that it makes."""
        self._loop_callback = Callback(function)
        return self._loop_callback.address

    def _after_kernel(self) -> None:
        """Publish the new observations and finished episodes, and raise whatever went wrong."""
        self.obs = self.arrays.obs.copy()
        counters = self._counters
        if counters.item(kernels.LOGGED):
            self._report()
        if fault := counters.item(kernels.FAULT):
            counters[kernels.FAULT] = 0
            for callback in filter(None, (self._callback, self._on_end, self._loop_callback)):
                callback.raise_any_error()
            assert fault == kernels.BAD_ACTION
            raise FloatingPointError("an action is NaN") if self.task.action_space.continuous else self._bad_actions()

    def _bad_actions(self) -> ValueError:
        space = self.task.action_space
        each = f"of {space.size} numbers each" if space.continuous else f"from 0 to {space.size - 1}"
        return ValueError(f"expected {self.count} actions {each}")

    def _report(self) -> None:
        log = self.arrays.log[: self._counters.item(kernels.LOGGED)]
        self._counters[kernels.LOGGED] = 0
        kinds = [KINDS.index(self.kinds[int(world)]) for world in log[:, -1].tolist()]
        episodes = np.zeros(len(log), EPISODE)
        episodes["kind"] = kinds
        for name, column in zip(kernels.LOG_COLUMNS[:-1], log.T, strict=False):
            episodes[name] = column
        self.on_episodes(episodes)

    def _serve(self, request: int) -> None:
        """Answer a kernel's request: `STEP_PHYSICS`, or the index of a world to reset."""
        physics, w = self._physics, self.arrays
        if request != kernels.STEP_PHYSICS:
            physics.reset(request, pcg.whole(*w.seeds[request].tolist()))
            if w.in_rounds:
                self.between_resets()
            return
        actions = w.choices if w.action_count else w.raw_actions
        if w.shaped_rewards is physics.rewards:
            physics.step(actions, w.active)
            return
        if self._own_reward is not None:
            physics.step(actions, w.active)
            steps_left = w.max_steps - 1 - w.lengths
            w.shaped_rewards[:] = self._own_reward(
                physics.exact_obs, actions, physics.terminated & w.active, steps_left
            )
            return
        before = physics.exact_obs.copy()
        physics.step(actions, w.active)
        steps = Transitions(before, physics.applied(actions), physics.rewards, physics.exact_obs, physics.terminated)
        w.shaped_rewards[:] = self.task.shaped_rewards(steps)

    def rescale(self, shift: Array, scale: Array) -> None:
        super().rescale(shift, scale)
        fill(self.arrays.shift, shift)
        fill(self.arrays.scale, scale)
        self._observe()

    def _observe(self) -> None:
        w = self.arrays
        w.obs[:] = np.hstack([(w.inputs - w.shift) * w.scale, w.masks])
        self.obs = w.obs.copy()

    def close(self) -> None:
        self._physics.close()

    def rebuild(self, task: Task) -> None:
        super().rebuild(task)
        self._physics.rebuild(task)
        if isinstance(self._physics, CompiledPhysics) and self._own_reward is None:
            self.arrays = replace(self.arrays, dynamics=self._physics.dynamics)

    @property
    def _past_actions(self) -> Array:
        """The actions of each world's episode so far, in the task's own units."""
        return self.arrays.past_actions if self.task.action_space.continuous else self.arrays.past_choices

    def _actions_of(self, index: int, length: int) -> list[Action]:
        return self.task.action_space.listed(self._past_actions[index, :length])

    def watch_endings(self, watcher: Callable[[int], None]) -> None:
        """Have a function called with a world's index, at the very step that ends each of its episodes."""
        self._set_watchers([*self._watchers, watcher])

    def stop_watching(self, watcher: Callable[[int], None]) -> None:
        if watcher in self._watchers:
            self._set_watchers([one for one in self._watchers if one != watcher])

    def _set_watchers(self, watchers: list[Callable[[int], None]]) -> None:
        def tell_all(index: int) -> None:
            for watcher in watchers:
                watcher(index)

        self._watchers = watchers
        self._on_end = Callback(tell_all) if watchers else None
        self.arrays = replace(self.arrays, on_end=self._on_end.address if self._on_end else 0)

    def verdict(self, index: int) -> bool | None:
        """For a watcher: whether the task calls the ending of this world's episode good or bad. None if neither."""
        return self._physics.ending(index)[0]

    def ended_well(self, index: int) -> bool:
        return bool(self.verdict(index))

    def ended_episode(self, index: int) -> EndedEpisode:
        """For a watcher: the episode that this world has just ended."""
        actions = self._actions_of(index, self.lengths[index])
        return EndedEpisode(self.seeds[index], actions, self.raw(self.arrays.obs[index]), not self.ended_well(index))

    def watch(self, before: WatchedEpisode | None) -> WatchedEpisode:
        """A world to show: the same as `before` while its episode lasts, or else one that is playing."""
        goes_on = before is not None and self.active[before.world] and self.lengths.any()
        index = before.world if before and goes_on else int(self.active.argmax())
        return WatchedEpisode(index, self.seeds[index], int(self.lengths[index]))

    def after_one_step(self, watched: WatchedEpisode) -> tuple[list[Action], bool]:
        """The watched episode's actions, and whether that step ended it."""
        index, length = watched.world, watched.length + 1
        ended = bool(self.lengths[index] != length or not self.active[index])
        return self._actions_of(index, length), ended

    def _stored_arrays(self) -> dict[str, Array]:
        arrays = {"history": self._past_actions, "lengths": self.lengths, "scores": self.scores, "active": self.active}
        if self.visits is not None:
            arrays["visits"] = self.visits
        if self._has_two_rewards:
            arrays["true_scores"] = self.true_scores
        return arrays

    def state(self) -> dict[str, Any]:
        """Seeds and actions stand in for the physics, which neither Box2D nor pymunk can copy exactly."""
        next_seed = pcg.whole(*self._counters[[kernels.NEXT_SEED_HIGH, kernels.NEXT_SEED_LOW]].tolist())
        return super().state() | self._stored_arrays() | {"obs": self.obs, "seeds": self.seeds, "next_seed": next_seed}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        for name, array in self._stored_arrays().items():
            fill(array, state[name])
        if not self._has_two_rewards:
            self.true_scores[:] = self.scores
        fill(self.arrays.seeds, np.array(list(map(pcg.halves, state["seeds"]))).reshape(-1, 2))
        self._set_next_seed(state["next_seed"])
        self._counters[kernels.RUNNING] = self.active.sum()
        if not self.task.action_space.holds(self._past_actions):
            raise ValueError("the recorded actions are not this task's")
        if np.any(self.lengths < 0) or np.any(self.lengths + self.active > self.task.max_steps):
            raise ValueError("the recorded episodes are longer than this task's")
        earned = self._replay()
        self._physics.restore_observations(self.raw(state["obs"]))
        self._observe()
        # Another processor may round differently; only a real departure shows that the seed does not decide it all.
        repeated = np.allclose(self.obs, state["obs"], atol=1e-3) and np.allclose(earned, self.true_scores, atol=1e-3)
        if self.task.external and not repeated:
            notify(
                f"{self.task.title} did not repeat the episodes that were under way. Either it carries something over "
                "between episodes, such as a count or a curriculum, which now starts again; or the run was made "
                "with Upright 0.1; or its code has changed, and the run's earlier scores are of another task. All "
                "that was learnt is kept."
            )

    def _replay(self) -> Array:
        """Play the episodes under way again from their seeds, and return what each earned."""
        physics, seeds = self._physics, self.seeds
        w = self.arrays
        has_layout = len(w.visible) > 0
        for index, seed in enumerate(seeds):
            physics.reset(index, seed)
            if has_layout:
                kernels.begin_inputs(w, index)
        earned = np.zeros(self.count)
        for t in range(self.lengths.max(initial=0)):
            playing = t < self.lengths
            physics.step(self.task.action_space.batch(self._past_actions[:, t]), playing)
            if has_layout:
                w.raw_actions[:] = self._past_actions[:, t].reshape(w.raw_actions.shape)
                for index in np.flatnonzero(playing).tolist():
                    kernels.advance_inputs(w, index)
            if self.task.external:  # it may go otherwise this time, and end early
                earned += physics.rewards * playing
                ended = (physics.terminated | physics.truncated) & playing
                for index in np.flatnonzero(ended & (self.active | (t + 1 < self.lengths))).tolist():
                    physics.reset(index, seeds[index])
        return earned
