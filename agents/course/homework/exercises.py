"""The exercises: each one's function, its cases from the smallest up, and the words for its classic slips."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from upright.agents.support.disk import ASSETS
from upright.sim.core.arrays import Array

from . import answers

Case = tuple[Any, ...]
Rng = np.random.Generator
DRAWS = 3000  # for a function that answers by chance

_ENDINGS = {
    "past the end": "You bootstrap past the end of the episode: once it has terminated, the future is worth 0.",
    "flipped": "You count the future only when the episode has terminated, which is the wrong way round.",
    "undiscounted": "You never use gamma on the next value.",
}
_LIMIT = {
    "time limit": "You treat a time limit as an ending. A truncated episode's future still counts.",
    "both": "A step can terminate just as time runs out. You count its future, but nothing follows it.",
}
_ARGMAX = {"argmax": "You use argmax, the number of the best action, where its value belongs."}
_MEAN = {"mean": "You average over the actions, where the best of them belongs."}
_FLOOR = {"floor": "Your search for the best value starts from 0, but every value may be negative."}
_TABLE = {
    "tilde": "You use ~ on a plain boolean, which gives −1 or −2. Use 'not'.",
    "jumps at endings": "At an ending you set the value to the reward. Move it only alpha of the way, as at any step.",
    "unchanged": "You leave q as it was. Change it in place, as in q[state, action] = ...",
    "skips endings": "You skip the step that ends an episode, but its reward has to be learnt too.",
    "same action": "You look up the same action in the next state.",
    "no error": "You add the target itself. Add the error: the target minus the present value.",
    "backwards": "You move away from the target. The error is the target minus the present value.",
    "replaces": "You replace the value with the step, where you should add the step to it.",
    "no alpha": "You never use alpha, so the value jumps all the way to its target.",
}


@dataclass(frozen=True)
class Exercise:
    name: str
    about: str
    function: str  # the student's
    answer: Callable[..., Any]
    case: Callable[[Rng, int], Case]  # of about that size
    slips: Mapping[str, str]
    gives: Literal["result", "first argument", "draws"] = "result"

    @property
    def starter(self) -> str:
        return (ASSETS / "exercises" / self.file_name).read_text(encoding="utf-8")

    @property
    def purpose(self) -> str:
        return self.starter.partition("\n")[0].strip('"')

    @property
    def file_name(self) -> str:
        return f"{self.name.replace('-', '_')}.py"

    @property
    def arguments(self) -> list[str]:
        return list(inspect.signature(self.answer).parameters)[:-1]

    @cached_property
    def cases(self) -> list[Case]:
        """Small ones in round numbers, to be checked by hand, and then larger ones."""
        rng = np.random.default_rng(16)
        sizes = [3, 2, 4, 5, 6, 7] if self.gives == "draws" else [*[2] * 12, *[3] * 12, 1, 1, 4, 5, 8, 13]
        return [self.case(rng, size) for size in sizes]


def _numbers(rng: Rng, *shape: int) -> Array:
    """Whole and not 0 in a small case. Now and then they are all negative."""
    found = rng.choice([-3.0, -2, -1, 1, 2, 4, 5, 8], shape) if max(shape) < 4 else rng.normal(0, 3, shape).round(3)
    return -np.abs(found) if rng.random() < 0.25 else found


def _share(rng: Rng, size: int) -> float:
    return float(rng.choice([0.5, 0.9, 0.8] if size < 4 else [0.0, 0.37, 0.99, 1.0]))


def _endings(rng: Rng, size: int) -> tuple[Array, Array]:
    kinds = rng.choice(4, size, p=[0.5, 0.25, 0.25, 0] if size < 3 else [0.45, 0.2, 0.2, 0.15])
    return kinds % 2 == 1, kinds >= 2


def _choice(rng: Rng, size: int) -> Case:
    if size == 7:
        return np.array([-1.0, 2, 2]), 0.0
    return rng.permutation(size) - (size - 3) * 4.5, {3: 0.3, 2: 0.0, 4: 1.0, 5: 0.6, 6: 0.11}[size]


def _step(rng: Rng, size: int, next_action: bool) -> Iterator[Any]:
    actions = 2 + (size != 2)
    yield from (_numbers(rng, size, actions), int(rng.integers(size)), int(rng.integers(actions)))
    yield from (_numbers(rng, 1).item(), int(rng.integers(size)), *[int(rng.integers(actions))] * next_action)
    yield from (bool(rng.random() < 0.4), float(rng.choice([0.1, 0.25, 0.5])), _share(rng, size))


def _outcomes(rng: Rng, size: int) -> list[list[Case]]:
    def action(chances: list[float]) -> list[Case]:
        return [(p, int(rng.integers(size)), _numbers(rng, 1).item(), bool(rng.random() < 0.3)) for p in chances]

    return [action([1.0]), *(action([0.75, 0.25]) for _ in range(max(1, size - 1)))]


_ALL = (
    Exercise(
        "returns", "The discounted return from each step of an episode", "returns", answers.returns,
        lambda rng, n: (_numbers(rng, n), _share(rng, n)),
        {
            "undiscounted": "You never use gamma.",
            "reversed": "Your returns are right, but backwards: the first step's should come first.",
            "forwards": "You add up the rewards before each step. A return is what comes after it.",
            "from the start": "You discount from the episode's start. Each step's return starts again from gamma ** 0.",
            "first": "You discount a step's own reward, which should count in full.",
            "skips": "You leave out a step's own reward.",
            "one for all": "You give every step the whole episode's return, but earlier rewards are not its doing.",
        },
    ),
    Exercise(
        "epsilon-greedy", "Choosing an action, mostly the best", "choose", answers.choose,
        _choice,
        _FLOOR | {
            "inverted": "You explore with chance 1 − epsilon, which is the wrong way round.",
            "never": "You never explore.",
            "others": "You explore only the other actions. A random action may be the best one too.",
            "short": "You never try the last action at random: the upper end of rng.integers is already left out.",
            "lowest": "You take the action with the lowest value.",
        },
        "draws",
    ),
    Exercise(
        "bellman-backup", "One backup of value iteration", "backup", answers.backup,
        lambda rng, n: (_numbers(rng, n), _outcomes(rng, n), _share(rng, n)),
        _ENDINGS | _MEAN | _ARGMAX | _FLOOR | {
            "unweighted": "You do not weigh each outcome by its chance.",
            "brackets": "You weigh the reward by its chance, but not the next value. Are brackets missing?",
            "not reset": "You carry one action's sum on into the next. Start each from 0.",
            "skips endings": "You skip the outcomes that end the episode, but their rewards count.",
            "bare reward": "You weigh the next value by its chance, but not the reward.",
            "first": "You discount the reward too, which should count in full.",
        },
    ),
    Exercise(
        "q-learning", "One update of a Q-table", "update", answers.q_learning,
        lambda rng, n: tuple(_step(rng, n, False)),
        _ENDINGS | _TABLE | _ARGMAX | _MEAN | _FLOOR
        | {
            "same state": "You take the best value of this state, where the next state's belongs.",
            "whole table": "You take the largest value of the whole table, where that of the next state's row belongs.",
        },
        "first argument",
    ),
    Exercise(
        "sarsa", "One update by the action that comes next", "update", answers.sarsa,
        lambda rng, n: tuple(_step(rng, n, True)),
        _ENDINGS | _TABLE | {"max": "You take the best next action, which is Q-learning. SARSA uses next_action."},
        "first argument",
    ),
    Exercise(
        "dqn-target", "What DQN pulls its Q-values towards", "targets", answers.targets,
        lambda rng, n: (_numbers(rng, n), _numbers(rng, n, 3), *_endings(rng, n), _share(rng, n)),
        _ENDINGS | _LIMIT | _ARGMAX | _MEAN | {
            "whole batch": "You take the largest value of the whole batch. Each row has its own: use axis=1.",
            "last reward": "You drop the reward of the step that ends an episode. Only its future is worth 0.",
        },
    ),
    Exercise(
        "reinforce-gradient", "The policy gradient of a softmax", "gradient", answers.gradient,
        lambda rng, n: (_numbers(rng, n, 2 + (n != 2)) / 4, rng.integers(2 + (n != 2), size=n), _numbers(rng, n)),
        {
            "descends": "Your sign is flipped: that is the gradient of a loss, and this objective is climbed.",
            "averaged": "You average over the steps. It is a sum, or a long episode would count for less.",
            "no returns": "You never use the returns, so every action taken is made more likely.",
            "no others": "You leave out the softmax: raising one action's chance has to lower the others'.",
            "taken only": "You move only the action taken, but the other logits change its chance too.",
            "whole batch": "You take one softmax over the whole array. Each row has its own: use axis=1.",
            "no softmax": "You use the logits as if they were chances. Take their softmax first.",
            "no log": "You take the gradient of π, where that of log π belongs.",
        },
    ),
    Exercise(
        "gae", "Generalised advantage estimation", "advantages", answers.advantages,
        lambda rng, n: (*(_numbers(rng, n) for _ in range(3)), *_endings(rng, n), _share(rng, n), _share(rng, n) * 0.5),
        _ENDINGS | _LIMIT | {
            "leaks": "You carry the sum across the end of an episode, into the one before.",
            "leaks at limit": "You carry the sum across a time limit, though the next step is another episode's.",
            "only lambda": "You fade the sum by lam alone. It fades by gamma × lam.",
            "only gamma": "You fade the sum by gamma alone. It fades by gamma × lam.",
            "one step": "You give the TD errors themselves, without the later ones.",
            "forwards": "You sum forwards in time. An advantage is made of the errors that come after it.",
            "no value": "You never subtract the state's own value.",
            "returns": "You add the values back, which gives returns and not advantages.",
        },
    ),
    Exercise(
        "ppo-clip", "PPO's clipped objective", "objective", answers.objective,
        lambda rng, n: (rng.choice([0.5, 0.7, 1.0, 1.1, 1.5, 2.0], n), _numbers(rng, n), 0.2 if n < 4 else 0.35),
        {
            "no min": "You always clip. A move that made things worse has to count in full, so take the smaller term.",
            "larger": "You take the larger term, where the smaller belongs.",
            "min first": "You take the smaller ratio and then multiply, which is wrong for a negative advantage.",
            "round zero": "You clip the ratio to ±clip, where 1 ± clip belongs.",
            "no clip": "You never clip.",
            "descends": "Your sign is flipped: that is a loss, and this objective is climbed.",
        },
    ),
)  # fmt: skip
EXERCISES = {one.name: one for one in _ALL}
