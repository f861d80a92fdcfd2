"""DQN and Double DQN: a value moved towards its target."""

from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.explanation import Bars, Equation, Explanation, Ranking, Term
from upright.agents.algorithms.memory import Batch
from upright.agents.algorithms.parts import measures
from upright.agents.algorithms.parts.rules import pick
from upright.agents.networks.network import Network
from upright.sim.core.arrays import Array

from . import terms


class ReplayUpdate(NamedTuple):
    """The record of one of DQN's minibatches."""

    settings: Any
    rate: float
    batch: Batch
    online: Network  # the one that learnt
    target: Network  # the one that evaluated the next action
    q: Array  # of every action, before the update
    next_q: Array  # as the target network has them
    selection_values: Array  # the values that chose the next action
    targets: Array
    errors: Array

    def diagnostics(self) -> dict[str, float]:
        return {"loss": terms.half_mean_square(self.errors)}

    def readings(self, learner: Any) -> dict[str, float]:
        return (
            measures.value_fit(self.targets, self.errors, learner.worlds.reward_scale)
            | measures.gradient_norms(self.online)
            | measures.idle_units([(self.online, self.batch.obs)], self.settings.activation)
            | measures.action_spread(self.q.argmax(1), learner.n_actions)
        )


def _networks(learner: Any, u: ReplayUpdate) -> list[tuple[str, str]]:
    """The symbol and the name of the network that learnt, and of the one that valued."""
    if getattr(u.settings, "two_estimators", False):
        pair = [("Q_A", "network A"), ("Q_B", "network B")]
        return pair if u.online is learner.online else pair[::-1]
    online = "Q", "the online network"
    return [online, online if u.target is u.online else (r"Q^{\!\!-}\!", "the target network")]


def explain_replay(learner: Any, u: ReplayUpdate) -> Explanation:
    """The view of one of DQN's minibatches."""
    s = u.settings
    batch = u.batch
    names = learner.task.action_space.names
    fit = type(learner).fit
    (q, learning), (q_next, valuing) = _networks(learner, u)
    chosen = u.selection_values.argmax(1)
    q_choice, choosing = (q_next, valuing) if u.selection_values is u.next_q else (q, learning)
    target = terms.target(u.targets)
    best = Term(r"a^{\!\!*}", f"The best next action, as {choosing} chose it.", terms.action_names(learner, chosen))
    choice = Term(rf"\mathrm{{argmax}}_a\,{q_choice}(S',a)", f"The action that {choosing} values most in S′.")
    future = Term(
        rf"{q_next}(S',a^{{\!\!*}}\!)", f"That action's worth, as {valuing} valued it.", pick(u.next_q, chosen)
    )
    error, difference = terms.td_error(
        target, Term(f"{q}(S,A)", f"What {learning} said before the update.", pick(u.q, batch.actions)), u.errors
    )
    if s.huber:
        error = Term(
            r"\mathrm{clip}(\delta)", f"The TD error, limited to ±{s.huber:g}.", u.errors.clip(-s.huber, s.huber)
        )
    weights = Term("w", f"The weights of {learning}. They move by the mean of this over the minibatch.")
    slope = Term(
        rf"\nabla {q}(S,A)",
        "The way to move the weights that raises this value fastest.",
        terms.action_names(learner, batch.actions),
    )
    next_values = (
        {"chose and valued": u.next_q}
        if u.selection_values is u.next_q
        else {"chose": u.selection_values, "valued": u.next_q}
    )
    return Explanation(
        f"{terms.replay_summary(s, len(chosen))} "
        f"{choosing[0].upper()}{choosing[1:]} chose each next action, and "
        f"{'it' if choosing == valuing else valuing} valued it.{terms.scale_note(learner)}",
        [
            Equation("Choice", [best, "=", choice], type(learner).selection_values, ["return"]),
            Equation(
                "Target",
                [target, "=", *terms.replayed(learner, s, batch), future],
                type(learner).td_targets,
                ["return batch"],
            ),
            Equation("Error", difference, fit, [" q =", "errors ="]),
            Equation(
                "Update", [weights, r"\leftarrow", weights, "+", terms.rate(s, u.rate), error, slope], fit, ["descend"]
            ),
        ],
        [
            Ranking("The minibatch, by TD error", u.errors),
            Bars("Q(S, ·)", names, {"before": u.q, "after": u.online(batch.obs)}, batch.actions),
            Bars("Q(S′, ·)", names, next_values, chosen),
        ],
        len(chosen),
        "transition",
        terms.moments(learner, batch.obs, batch.actions, batch.next_obs),
        int(np.abs(u.errors).argmax()),
    )
