"""The rules that find faults in the environment."""

from collections.abc import Sequence

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.number_text import significant

from .evidence import Evidence
from .finding import GREEDY, RETURN, Finding
from .remedies import further_exploration
from .standing import PATIENCE

FEWEST_EPISODES = 20  # before a run that is still going is judged by their returns


def _names(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def action_without_range(e: Evidence) -> Finding | None:
    if e.survey is None or not (names := e.survey.without_range):
        return None
    if names == ["action"]:
        message = "The action space holds only one action, so there is nothing to choose. Check the action_space."
    else:
        message = (
            f"The lower and upper bounds of {_names(names)} are equal, so the agent can never vary it. "
            "Check low and high in the action_space."
        )
    return Finding("action-without-range", message, GREEDY, e.whole_span)


def action_without_effect(e: Evidence) -> Finding | None:
    if e.survey is None or not (names := e.survey.without_effect):
        return None
    what = "the action" if names == ["action"] else _names(names)
    message = (
        f"Changing {what} made no difference to any observation or reward, in episodes that were otherwise the same. "
        "Check that step() uses it."
    )
    return Finding("action-without-effect", message, GREEDY, e.whole_span)


def spoils_only_part(e: Evidence, faults: Sequence[Finding]) -> bool:
    """Whether the faults are only in some numbers of the action, so that the agent can still learn with the rest."""
    if e.survey is None or any(not fault.kind.startswith("action-") for fault in faults):
        return False
    return len(e.survey.without_range) + len(e.survey.without_effect) < e.survey.action_size


def constant_observation(e: Evidence) -> Finding | None:
    """A bandit has nothing to observe, and nothing has to follow the only step of an episode."""
    found = e.survey
    if found is None or found.changes or found.has_one_state or found.steps <= 2 * len(found.returns):
        return None
    message = (
        f"The observation never changed in {found.steps:,} random steps, so the agent cannot see what is happening. "
        "Check that step() returns the new observation."
    )
    return Finding("constant-observation", message, GREEDY, e.whole_span)


def _all_alike(returns: Array) -> bool:
    return bool(np.ptp(returns) <= 1e-9 * np.abs(returns).max())


def _expects_a_reward(e: Evidence) -> bool:
    """Whether the task is known to pay more for something that the episodes have not reached."""
    found, episodes = e.survey, e.recent_episodes
    if found is None or found.true_reward:
        return False
    if found.has_goal is not None:
        return found.has_goal
    ran_out = bool(np.all(episodes["length"] >= found.max_steps))
    return ran_out and found.solved_score is not None and found.solved_score > episodes["return"].max()


def _has_had_time(e: Evidence) -> bool:
    count = len(e.recent_episodes)
    return count >= 2 if e.outcome else count >= FEWEST_EPISODES and e.share_of_usual_budget >= PATIENCE


def constant_reward(e: Evidence) -> Finding | None:
    """One reward for every step is no fault if episodes differ in length, as a cart-pole's do."""
    found, episodes = e.survey, e.recent_episodes
    returns = episodes["shaped_return"]
    every_step = found.lowest_reward if found and found.lowest_reward == found.highest_reward else None
    if len(episodes) < 2 and e.outcome and every_step == 0 and not returns.any() and found and not found.has_goal:
        fact = f"Every reward was 0 in {found.steps:,} random steps"
    elif not _has_had_time(e) or not _all_alike(returns) or _expects_a_reward(e):
        return None
    elif every_step is not None and np.allclose(returns, every_step * episodes["length"]):
        fact = f"Every reward was {significant(every_step)}, and all {len(returns):,} episodes earned the same"
    else:
        fact = f"All {len(returns):,} episodes earned {significant(returns[0])}"
    advice = "Check the reward that step() returns; if it pays only at a goal, the agent has never got there."
    settings = found.true_reward if found else {}
    if settings:
        advice = "The reward's weights leave nothing that depends on what the agent does."
    elif found and found.has_goal is False:
        advice = "No goal or reward can be reached within the time limit."
    message = f"{fact}, so there is nothing to learn from. {advice}"
    return Finding("constant-reward", message, RETURN, e.whole_span, settings)


def reward_never_found(e: Evidence) -> Finding | None:
    found, episodes = e.survey, e.recent_episodes
    if found is None or found.solved_score is None or not _has_had_time(e) or not _expects_a_reward(e):
        return None
    best = float(episodes["return"].max())
    if best >= found.solved_score:
        return None
    if _all_alike(episodes["return"]):
        fact = f"All {len(episodes):,} episodes scored {significant(best)}"
    elif np.all(episodes["length"] >= found.max_steps) and (best <= 0 < found.solved_score or found.has_goal):
        if found.has_one_state:
            return None
        fact = f"All {len(episodes):,} episodes ran out of time, and the best scored {significant(best)}"
    else:
        return None
    message = (
        f"{fact}, where {significant(found.solved_score)} solves the task. The agent has never reached the goal, "
        "so it has had no reward to learn from."
    )
    return Finding("reward-never-found", message, RETURN, e.whole_span, further_exploration(e))
