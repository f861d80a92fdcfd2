"""Scoring a policy: greedy episodes that training never saw."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from upright.agents.files.library import as_policy
from upright.agents.files.policy_file import check_fit, task_with
from upright.agents.networks.functions import Layers
from upright.agents.networks.one_hot import bare
from upright.agents.policies.planning import Controller, PlanningPolicy, with_own_settings
from upright.agents.policies.policy import Policy
from upright.agents.policies.rollout import Player, Record
from upright.sim.catalogue import get_task
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.experience import Allowance
from upright.sim.core.masks import masked
from upright.sim.core.model import ExpectedReturn
from upright.sim.core.seeds import first_test_seed
from upright.sim.core.spaces import normalised
from upright.sim.core.task import EXACT, Task
from upright.sim.core.worlds import Worlds

SOLVED_EPISODES = 100
# Where episodes may be endless, an evaluation plays at least this many, and begins no more after this many steps.
FEWEST_EPISODES = 12
MOST_STEPS = 100_000
LEAST_TEST_STEPS = 8000  # in a game of chance, a hundred episodes of a step or two say little
# An evaluation looks at its mean after each batch of episodes, and may then give up.
BATCHES_IF_COMPILED = (10, 90)
BATCHES = (4, 8, 16, 24, 24, 24)
# A run's test has the same starts every time, so a hard first few must not end it. It gives up only after this many
# episodes, and when the mean is this many standard errors short.
FEWEST_TEST_EPISODES = 12
TEST_STANDARD_ERRORS = 3
# Compiled play pauses after about this many multiplications, which is a few milliseconds.
WORK_BETWEEN_PAUSES = 50_000_000
WORK_OF_A_STEP = 10_000


@dataclass
class Scores:
    returns: list[float] = field(default_factory=list)
    played: int = 0  # how many of those are different episodes
    steps: int = 0
    judge: str = ""
    estimates: list[float] = field(default_factory=list)  # what the agent expected at each start, if it can say
    discounted: list[float] = field(default_factory=list)  # and the discounted return that followed
    received: list[float] = field(default_factory=list)  # the same, without its estimate of what lies past a time limit

    @property
    def mean(self) -> float:
        return float(np.mean(self.returns))

    @property
    def std(self) -> float:
        return float(np.std(self.returns))

    def __repr__(self) -> str:
        summary = f"mean {self.mean:.5g}, deviation {self.std:.4g}, " if self.returns else ""
        return f"<Scores: {summary}{len(self.returns):,} episodes>"


def full_count(task: Task) -> int:
    """The episodes of a full evaluation. A task with a single start has only one to play."""
    if task.open_ended and task.solved_score is None:
        return FEWEST_EPISODES
    return 1 if task.deterministic else SOLVED_EPISODES


def has_full_score(policy: Policy, task: Task) -> bool:
    """Whether its score is from a full evaluation."""
    return policy.judge == EXACT or policy.score_episodes >= full_count(task)


def scored(policy: Policy, scores: Scores) -> Policy:
    return replace(policy, score=scores.mean, score_episodes=scores.played, judge=scores.judge)


def play(policy: Policy, task: Task, seed: int, count: int, scores: Scores) -> Iterator[None]:
    """Add the episodes of `count` seeds, from `seed` up, to `scores`. Yields every few steps, so it can be paused."""
    most = policy.model.worlds_at_once if isinstance(policy, PlanningPolicy) else 1
    if policy.has_memory and count > most:
        for first in range(seed, seed + count, most):
            yield from play(policy, task, first, min(most, seed + count - first), scores)
        return
    policy.reset()
    copies = count if task.deterministic else 1  # every seed then gives the same episode
    scaling = policy.shift, policy.scale, 1.0
    worlds = Worlds(task, count // copies, seed, *scaling, in_rounds=True, with_masks=True, layout=policy.layout)
    with contextlib.closing(worlds):
        estimates = policy.on_inputs.values(worlds.raw(worlds.obs))
        earlier_steps = scores.steps
        earned, elapsed = np.zeros(worlds.count), 0
        for rewards in _greedy_rewards(policy, worlds):
            earned += policy.gamma ** np.arange(elapsed, elapsed + len(rewards)) @ rewards
            elapsed += len(rewards)
            scores.steps = earlier_steps + worlds.steps
            yield
    scores.returns += worlds.true_scores.tolist() * copies
    scores.played = 1 if task.deterministic else len(scores.returns)
    scores.judge = task.physics_name
    if estimates is not None:
        # A value looks past the time limit, so the return that it is held against must too.
        last_values = np.asarray(policy.on_inputs.values(worlds.raw(worlds.obs)))
        unplayed = np.where(worlds.arrays.physics_terminated, 0, last_values)
        scores.estimates += np.atleast_1d(estimates).tolist()
        scores.received += earned.tolist()
        scores.discounted += (earned + policy.gamma**worlds.lengths * unplayed).tolist()


def _greedy_rewards(policy: Policy, worlds: Worlds) -> Iterator[Array]:
    """Play one round greedily. Yields the rewards of each stretch of steps, as an array of (time, world)."""
    if isinstance(policy, PlanningPolicy):
        yield from _planned_rewards(policy, worlds)
        return
    observed = len(policy.shift)
    while policy.has_memory and not worlds.round_over:
        legal = worlds.obs[0, observed:] > 0
        action = policy.greedy(worlds.arrays.raw_obs[0].copy(), legal if legal.size else None)
        actions = [action] if policy.bounds is None else normalised(action.reshape(1, -1), policy.bounds)
        yield worlds.step(np.asarray(actions)).rewards[None]
    network = bare(policy.actor)
    is_one_hot = network is not policy.actor
    if isinstance(network, Layers) and is_one_hot == worlds.task.finite:  # the rollout gives such states one-hot
        player = Player(worlds, network.sizes, network.activation, policy.head)
        work_per_tick = worlds.count * (len(network.weights) + WORK_OF_A_STEP)
        ticks = max(1, WORK_BETWEEN_PAUSES // work_per_tick) if worlds.task.batched else 1
        worlds.allowance = Allowance(ticks)
        record = Record(rewards=np.zeros((min(ticks, worlds.task.max_steps), worlds.count), np.float32))
        while not worlds.round_over:
            yield record.rewards[: player.play(network.weights, record)]
    while not worlds.round_over:
        outputs, legal = policy.actor(worlds.obs[:, :observed]), worlds.obs[:, observed:] > 0
        yield worlds.step(policy.head(masked(outputs, legal) if legal.size else outputs).greedy()).rewards[None]


def _planned_rewards(policy: PlanningPolicy, worlds: Worlds) -> Iterator[Array]:
    """The same, for a policy that plans in all the worlds at once."""
    controller = Controller(policy)
    while not worlds.round_over:
        controller.see(worlds.arrays.raw_obs.copy())
        actions = controller.decide(worlds.active)
        controller.acted(actions)
        yield worlds.step(actions if policy.bounds is None else normalised(actions, policy.bounds)).rewards[None]


def expected_return(policy: Policy, task: Task, gamma: float) -> ExpectedReturn:
    """What the policy's greedy actions earn on average, in a task with a model."""
    assert task.model is not None
    actions = np.atleast_1d(policy.greedy(np.arange(len(task.model.starts))[:, None]))
    return task.model.expected_return(actions, gamma, task.max_steps)


def value_errors(policy: Policy, task: Task) -> Array | None:
    """Its value of each state less the true V*, if it has values and the task a model. NaN where no episode can go."""
    if (model := task.model) is None or (values := policy.values(np.arange(len(model.starts))[:, None])) is None:
        return None
    return np.where(model.reachable, values - model.best_q(policy.gamma).max(1), np.nan)


def is_quick(policy: Policy, task: Task) -> bool:
    """Whether many episodes cost little more than one."""
    return task.batched and not isinstance(policy, PlanningPolicy)


def _hoped_for_in_validation(scores: Scores) -> float:
    """A mean that the policy may well have. The first batch gets no benefit of the doubt."""
    done = len(scores.returns)
    return scores.mean + (scores.std / math.sqrt(done) if done > max(BATCHES[0], BATCHES_IF_COMPILED[0]) else 0.0)


def _hoped_for_in_test(scores: Scores) -> float:
    done = len(scores.returns)
    if done < FEWEST_TEST_EPISODES:
        return math.inf
    return scores.mean + TEST_STANDARD_ERRORS * scores.std / math.sqrt(done)


def evaluate_against(
    policy: Policy,
    task: Task,
    seed: int,
    threshold: float,
    scores: Scores,
    hoped_for: Callable[[Scores], float] = _hoped_for_in_validation,
) -> Iterator[None]:
    """Play up to 100 episodes, in growing batches, and give up once the mean is unlikely to reach the threshold.

    A task with an exact model needs no episodes: its mean is worked out.
    """
    if task.scored_exactly and not policy.has_memory:
        scores.returns = [expected_return(policy, task, policy.gamma).score]
        scores.judge = EXACT
        return
    first, *later = BATCHES_IF_COMPILED if is_quick(policy, task) else BATCHES
    yield from play(policy, task, seed, 1 if task.deterministic else first, scores)
    for count in () if task.deterministic else later:
        done = len(scores.returns)
        if hoped_for(scores) < threshold:
            return
        solving = task.solved_score is not None and scores.mean >= task.solved_score
        if task.open_ended and done >= FEWEST_EPISODES and scores.steps > MOST_STEPS and not solving:
            return
        yield from play(policy, task, seed + done, count, scores)


def play_test(policy: Policy, task: Task, threshold: float, scores: Scores) -> Iterator[None]:
    """Evaluate a policy on its test starts, which neither trained it nor chose it, in the physics that scores the task.

    Runs that have the same seed share these starts, whatever their algorithm or settings.
    """
    seed, task = first_test_seed(policy.seed), task.judged
    yield from evaluate_against(policy, task, seed, threshold, scores, _hoped_for_in_test)
    while task.finite and scores.played >= SOLVED_EPISODES and scores.steps < LEAST_TEST_STEPS:
        yield from play(policy, task, seed + len(scores.returns), SOLVED_EPISODES, scores)


def evaluate(
    policy: Policy | str | os.PathLike[str],
    episodes: int = SOLVED_EPISODES,
    seed: int = 0,
    task: Any = None,
    progress: Callable[[int], None] | None = None,
    **settings: Any,
) -> Scores:
    """The policy's greedy returns on the seeds `seed`, `seed + 1` and so on, before its task's judge or in `task`.

    Other keywords change that task's settings, such as `gravity=5`, or a planner's, such as `horizon=10`.
    """
    policy, settings = with_own_settings(as_policy(policy), settings)
    if episodes < 1:
        raise UserError(f"An evaluation needs at least one episode, not {episodes}.")
    task = task_with(policy, settings) if task is None else get_task(task, settings, may_import=True)
    check_fit(policy, task)
    scores = Scores()
    batch = 500 if is_quick(policy, task) else 20
    if task.deterministic:
        batch = episodes
    for done in range(0, episodes, batch):
        for _ in play(policy, task, seed + done, min(batch, episodes - done), scores):
            pass
        if progress:
            progress(len(scores.returns))
    return scores


def with_score(policy: Policy, episodes: int = SOLVED_EPISODES, seed: int = 0) -> Policy:
    """The policy with its exact score, or else its mean over these episodes."""
    if policy.task.scored_exactly:
        return with_test_score(policy)
    return scored(policy, evaluate(policy, episodes, seed))


def with_test_score(policy: Policy) -> Policy:
    """The policy with the score that `play_test` gives it."""
    scores = Scores()
    for _ in play_test(policy, policy.task, -math.inf, scores):
        pass
    return scored(policy, scores)
