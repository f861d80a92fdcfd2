"""The rules that find faults in the environment."""

from collections.abc import Sequence

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.number_text import significant

from .evidence import Evidence
from .finding import GREEDY, RETURN, SUCCESS_RATE, Finding
from .remedies import further_exploration
from .standing import PATIENCE, Standing
from .survey import Survey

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


def _all_ran_out_of_time(e: Evidence) -> bool:
    return e.survey is not None and bool(np.all(e.recent_episodes["length"] >= e.survey.time_limit))


def _pays_for_lasting(found: Survey) -> bool:
    """Whether every step earns the same positive reward, so that there is no goal to find."""
    return found.lowest_reward == found.highest_reward > 0


def _never_succeeded(e: Evidence) -> bool:
    """Whether the environment marks its successes, and has marked none."""
    found = e.survey
    if found is None or not found.marks_success or _pays_for_lasting(found):
        return False
    return SUCCESS_RATE in e.readings and not e.readings[SUCCESS_RATE]["value"].any()


def _expects_a_reward(e: Evidence) -> bool:
    """Whether the task is known to pay more for something that the episodes have not reached."""
    found, episodes = e.survey, e.recent_episodes
    if found is None or found.true_reward:
        return False
    if found.has_goal is not None:
        return found.has_goal
    if _pays_for_lasting(found):
        return False
    if found.solved_score is None:
        return _never_succeeded(e)
    return _all_ran_out_of_time(e) and found.solved_score > episodes["return"].max()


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
    elif len(episodes) and returns[0] <= 0 and _all_ran_out_of_time(e):
        settings = further_exploration(e)
    message = f"{fact}, so there is nothing to learn from. {advice}"
    return Finding("constant-reward", message, RETURN, e.whole_span, settings)


def pays_only_for_time(s: Standing) -> Finding | None:
    """Without a solved line, one reward for every step is a fault if the agent cannot change how long episodes last."""
    e, found = s.evidence, s.evidence.survey
    if found is None or s.goal is not None or found.lowest_reward != found.highest_reward or not _has_had_time(e):
        return None
    episodes = e.recent_episodes
    if not found.returns or not np.allclose(episodes["shaped_return"], found.lowest_reward * episodes["length"]):
        return None
    if np.median(found.returns) >= episodes["return"].max():
        fact = "random play already earns the most that any episode has"
    elif s.is_at_chance and not s.has_ever_improved:
        fact = f"in {e.steps:,} steps the agent has found no way to change that"
    else:
        return None
    message = (
        f"Every reward was {significant(found.lowest_reward)}, so only an episode's length counts, and {fact}. "
        "Check that step() pays more for what you want."
    )
    return Finding("constant-reward", message, RETURN, e.whole_span)


def success_never_found(s: Standing) -> Finding | None:
    """While the return is rising, the agent may still be on its way to a first success."""
    e = s.evidence
    if s.goal is not None or not _has_had_time(e) or not _never_succeeded(e):
        return None
    if s.score_rose or (s.is_improving and not e.outcome):
        return None
    message = (
        f"The environment has marked none of {len(e.recent_episodes):,} episodes as a success. The agent has never "
        "reached the goal, so it cannot know what that pays."
    )
    return Finding("reward-never-found", message, SUCCESS_RATE, e.whole_span, further_exploration(e))


def reward_never_found(e: Evidence) -> Finding | None:
    found, episodes = e.survey, e.recent_episodes
    if found is None or found.solved_score is None or not _has_had_time(e) or not _expects_a_reward(e):
        return None
    best = float(episodes["return"].max())
    if best >= found.solved_score:
        return None
    if _all_alike(episodes["return"]):
        fact = f"All {len(episodes):,} episodes scored {significant(best)}"
    elif _all_ran_out_of_time(e) and (best <= 0 < found.solved_score or found.has_goal):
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
