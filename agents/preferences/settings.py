"""The settings of a run that learns from choices between clips."""

import math
from typing import Any, Literal

from upright.agents.algorithms.dagger import Dagger
from upright.agents.algorithms.learner import Learner, lineage
from upright.agents.algorithms.settings import MAX_STEPS
from upright.sim.core.settings import Settings, setting
from upright.sim.core.task import Task

MAX_CHOICES = 10_000
ASKING_SHARE = 0.75  # of the budget, over which the choices are spread unless `round_steps` is given
SHORT_ROUNDS = 10  # an agent that trained for long on the first few choices would settle on the wrong trick


def _full_rounds(rounds: int) -> float:
    """The length of the first `rounds`, as a number of full ones. The short ones grow evenly."""
    short = min(rounds, SHORT_ROUNDS)
    return short * (short + 1) / (2 * SHORT_ROUNDS) + rounds - short


class PreferenceSettings(Settings):
    """Giving any of these makes a run learn from choices, and not from the task's reward."""

    comparisons: int = setting(300, "More choices between clips teach a more exact reward.", 1, MAX_CHOICES, main=True)
    chooser: Literal["none", "upright", "landing", "top-left", "top-right", "backflip"] = setting(
        "none", "A scripted chooser, to answer in your place.", main=True
    )
    wrong_choices: float = setting(0.0, "Higher reverses a larger share of a script's choices, at random.", 0, 1)
    clip_seconds: float = setting(2.0, "Longer clips show more, and say less about each step.", 0.1, 20, unit="s")
    round_choices: int = setting(5, "More choices are asked for between two fits of the reward.", 1, MAX_CHOICES)
    round_steps: int = setting(
        0,
        "The steps between two fits, after ten shorter gaps. 0 fits the choices into ¾ of the budget.",
        0,
        MAX_STEPS,
    )
    fit_rate: float = setting(0.005, "Higher moves the reward further in each fit to the choices.", 1e-5, 0.1, log=True)
    fit_decay: float = setting(0.3, "Higher keeps the reward simpler, by shrinking its weights in each fit.", 0, 5)
    fit_steps: int = setting(16, "More steps sampled from each clip give a more exact fit, more slowly.", 2, 1000)

    def step_after(self, rounds: int) -> int:
        """The step at which so many rounds of training are over."""
        return round(self.round_steps * _full_rounds(rounds))

    def for_budget(self, steps: int) -> "PreferenceSettings":
        """The same with `round_steps` worked out, so that a later change of budget leaves the rounds as they are."""
        rounds = math.ceil(self.comparisons / self.round_choices)
        return self.replace(round_steps=max(self.round_steps or int(ASKING_SHARE * steps / _full_rounds(rounds)), 1))


def why_no_preferences(task: Task, algorithm: type[Learner[Any]]) -> str:
    """Why an algorithm cannot learn a task from choices, as a sentence. It is empty if it can."""
    if task.finite or task.masked:
        kind = "states that can be counted" if task.finite else "an action mask"
        return f"Choices are between clips of motion, and {task.name} has {kind}."
    if algorithm.plans or algorithm.looks_ahead:
        return f"{algorithm.title} plans through a model, and cannot learn from choices."
    if Dagger in lineage(algorithm):
        return f"{algorithm.title} copies an expert and uses no reward, so it cannot learn from choices."
    return algorithm.unsupported_reason(task)
