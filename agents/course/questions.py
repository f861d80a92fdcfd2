"""Questions whose answers are not written anywhere: they come from a real episode, a real update or a real study."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np

from upright.agents.policies.policy import Policy
from upright.agents.studies.plan import STUDIES, built_in_studies
from upright.agents.studies.results import AXES, ArmResults, StudyResults
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError, match_name
from upright.sim.core.task import Task

from .mission import Ask, Mission

TOLERANCE = 0.02  # the numbers given are rounded


@dataclass(frozen=True)
class Sum:
    question: str
    answer: float
    working: str
    state: int  # where the stage stands
    action: int | None = None
    reads: tuple[int, ...] = ()  # the other cells that matter
    policy: Policy | None = None  # whose table is shown

    def accepts(self, given: float) -> bool:
        return abs(given - self.answer) <= TOLERANCE


def _number(value: float) -> str:
    return f"{round(value, 2):zg}".replace("-", "−")


def _returns(task: Task, seed: int) -> Iterator[Sum]:
    """From ever earlier in one episode of good play, which a slip of the hand may lengthen."""
    assert task.model is not None
    rng, gamma = np.random.default_rng(seed), task.gamma
    best, episode, states = task.model.untied(task.model.best_q(gamma)).argmax(1), Episode(task, seed), []
    while not episode.done:
        states.append(int(episode.obs[0]))
        episode.step(best[states[-1]] if rng.random() < 0.7 else rng.integers(task.action_space.size))
    cut = ", and time ran out" * (not episode.ending()[0] and len(states) == task.max_steps)
    for steps in (2, 3, int(rng.integers(4, 6))):
        rewards, way = episode.rewards[-steps:], [*states[-steps:], int(episode.obs[0])]
        answer = sum(gamma**k * reward for k, reward in enumerate(rewards))
        terms = " + ".join(f"{f'{gamma**k:.4g} × ' * bool(k)}{_number(reward)}" for k, reward in enumerate(rewards))
        yield Sum(
            f"From here the rover's last rewards were {', then '.join(map(_number, rewards))}{cut}. With "
            f"γ = {gamma:g}, what was the return G?",
            answer, f"G = {terms} = {_number(answer)}", way[0], reads=tuple(way[1:]),
        )  # fmt: skip


def _updates(task: Task, seed: int) -> Iterator[Sum]:
    """Two ordinary ones from a run of Q-learning, and then one that ends its episode."""
    learner = Run(resolve(task, "q-learning", {"seed": seed, "epsilon_end": 0.5}, preset="textbook")).learner
    for ending in (False, False, True):
        for tries in count():
            before = learner.policy()
            learner.tick()
            u = learner.update_record
            telling = ending or (u.next_q.max() and u.q[0, u.actions[0]] and u.obs[0, 0] != u.step.next_obs[0, 0])
            if (tries > 20 and u.step.terminated[0] == ending and telling and abs(u.errors[0]) > 0.2) or tries > 2000:
                break
        action, reward, ended = int(u.actions[0]), float(u.step.rewards[0]), bool(u.step.terminated[0])
        old, future, rate = round(u.q.item(0, action), 2), round(float(u.next_q.max()), 2) * (not ended), u.rate
        then = (
            "ended the episode"
            if ended
            else f"came to a cell whose Q-values are {', '.join(map(_number, u.next_q[0].tolist()))}"
        )
        answer = old + rate * (reward + task.gamma * future - old)
        yield Sum(
            f"The move '{task.action_space.name(action)}' had Q = {_number(old)}. The rover took it, earned "
            f"{_number(reward)}, and {then}. With α = {rate:g} and γ = {task.gamma:g}, what is its Q now?",
            answer,
            f"{_number(old)} + {rate:g} × ({_number(reward)} + {task.gamma:g} × {_number(future)} − ({_number(old)}))"
            f" = {_number(answer)}" + "\nNothing follows an ending, so the future is worth 0." * ended,
            int(u.obs[0, 0]), action, (int(u.step.next_obs[0, 0]),), before,
        )  # fmt: skip


def sums_of(mission: Mission, seed: int) -> list[Sum]:
    return list((_returns if mission.sums == "return" else _updates)(mission.world(), seed))


@cache
def stored_study(name: str) -> StudyResults:
    return StudyResults.load_summary(STUDIES / f"{match_name(name, built_in_studies(), 'study')}.safetensors")


def study_question(results: StudyResults, ask: Ask) -> tuple[list[ArmResults], list[float], int]:
    """The rows, each one's figure, and the place of the right one."""
    arms = results.on(match_name(ask.task or results.tasks[0], results.tasks, "task of that study,"))
    figures = [
        one.to_solve(ask.measure) if ask.measure in AXES else one.estimate(ask.measure, "iqm").value for one in arms
    ]
    if any(map(math.isnan, figures)):
        raise UserError(f"not every row of that study has the measure '{ask.measure}'.")
    if figures.count(best := (max if ask.pick == "highest" else min)(figures)) > 1:
        raise UserError(f"two rows of that study tie for the {ask.pick} '{ask.measure}'.")
    return arms, figures, figures.index(best)
