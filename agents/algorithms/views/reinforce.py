"""REINFORCE: whole episodes, each step weighed by what followed it."""

from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.explanation import Equation, Explanation, Strip, Term
from upright.agents.algorithms.memory import Trajectory
from upright.agents.algorithms.parts import measures
from upright.agents.policies.heads import Distribution
from upright.sim.core.arrays import Array

from . import terms
from .own_losses import with_own_losses


class EpisodesUpdate(NamedTuple):
    """The record of REINFORCE's update from one round of episodes."""

    settings: Any
    rate: float
    obs: Array
    actions: Array
    pi: Distribution  # before the update
    episodes: list[Trajectory]  # only their rewards last beyond the update
    futures: list[float]
    returns: Array
    baseline: Array | float
    advantages: Array
    weights: Array

    def diagnostics(self) -> dict[str, float]:
        return {"loss": terms.half_mean_square(self.advantages), "entropy": float(self.pi.entropy().mean())}

    def readings(self, learner: Any) -> dict[str, float]:
        found = measures.actor_and_critic(learner, self.obs, self.actions)
        if learner.critic is not None:
            found |= measures.value_fit(self.returns, self.advantages, learner.worlds.reward_scale)
        return found | measures.policy_step(learner, self.obs, self.actions, self.pi)


_BASELINES = {
    "none": "There is no baseline, so every action with a positive return is pushed up.",
    "average": "The baseline: the average return in earlier rounds.",
    "value": "The baseline: the return that the critic expected from this state.",
}


def explain_episodes(learner: Any, u: EpisodesUpdate) -> Explanation:
    """The view of REINFORCE's update."""
    s = u.settings
    update = type(learner).update
    lengths = [len(one.rewards) for one in u.episodes]
    following = np.roll(u.returns, -1)
    following[np.cumsum(lengths) - 1] = u.futures
    whole = Term("G_t", "The return: every reward from this step on, discounted.", u.returns)
    earned = terms.reward(learner, np.concatenate([one.rewards for one in u.episodes]), "R_{t+1}")
    gamma = Term(r"\gamma", "The discount (gamma): how much the future counts.", s.gamma)
    rest = Term(
        "G_{t+1}", "The return from the next step. Past a time limit, a learnt baseline stands in for it.", following
    )
    if s.baseline == "none":
        meaning = "With no baseline this is the return itself, which does not say what is better than usual."
    else:
        meaning = "The advantage: how much better than usual things went from here."
    weight = advantage = Term(r"\hat{A}_t", meaning, u.advantages)
    rule = [
        Equation("Return", [whole, "=", earned, "+", gamma, rest], update, ["returns ="]),
        Equation(
            "Advantage",
            [advantage, "=", whole, "-", Term("b", _BASELINES[s.baseline], u.baseline)],
            update,
            ["baseline =", "advantages ="],
        ),
    ]
    if s.standardise or s.discount_updates:
        numerator = r"\gamma^t" if s.discount_updates else "1"
        tex = f"{numerator}/s" if s.standardise else numerator
        words = []
        if s.discount_updates:
            words.append("γᵗ counts late steps for less.")
        if s.standardise:
            words.append("s is the usual size of an advantage.")
        factor = Term(tex, " ".join(words), u.weights / np.where(u.advantages == 0, np.nan, u.advantages))
        weight = Term(r"\psi_t", "How hard this step pushes. Pushes are summed over an episode.", u.weights)
        rule.append(Equation("Weight", [weight, "=", factor, advantage], update, ["weights ="]))
    rule.append(
        Equation("Actor", terms.actor_step(learner, s, u.rate, weight, u.actions), update, ["pi =", "mean_over_steps"])
    )
    view = Explanation(
        f"{terms.counted(len(lengths), 'whole episode')}, of {terms.counted(sum(lengths), 'step')} in all."
        + terms.scale_note(learner)
        + terms.momentum(s),
        rule,
        [
            Strip("Return minus baseline, step by step", u.advantages, lengths),
            terms.chances(learner, u.obs, u.actions, u.pi),
        ],
        sum(lengths),
        "step",
        terms.moments(learner, u.obs, u.actions),
        0,
    )
    return with_own_losses(learner, view)
