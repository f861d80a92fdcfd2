"""Q-learning, DQN and Double DQN: a value moved towards its target."""

from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.explanation import Bars, Equation, Explanation, Ranking, Term
from upright.agents.algorithms.memory import Batch
from upright.agents.algorithms.rules import pick
from upright.agents.networks.network import Network
from upright.sim.core.arrays import Array
from upright.sim.core.worlds import Step

from . import terms


class TableUpdate(NamedTuple):
    settings: Any
    rate: float
    obs: Array
    actions: Array
    step: Step
    q: Array  # of every action, before any world's update
    next_q: Array
    targets: Array
    errors: Array

    def diagnostics(self) -> dict[str, float]:
        return {"loss": terms.half_mean_square(self.errors)}


class ReplayUpdate(NamedTuple):
    settings: Any
    rate: float
    batch: Batch
    learning: Network
    evaluator: Network
    q: Array  # of every action, before the update
    next_q: Array  # as the evaluator has them
    ranking: Array  # the values that chose the next action
    targets: Array
    errors: Array

    def diagnostics(self) -> dict[str, float]:
        return {"loss": terms.half_mean_square(self.errors)}


def _error(target: Term, value: Term, errors: Array) -> tuple[Term, list[Term | str]]:
    error = Term(r"\delta", "The TD error: how much better things went than the value said.", errors)
    return error, [error, "=", target, "-", value]


def explain_table(learner: Any, u: TableUpdate) -> Explanation:
    names, tick, before = learner.task.action_space.names, type(learner).tick, u.q.copy()
    before[np.arange(len(before)), u.actions] = used = u.targets - u.errors  # earlier worlds may have moved it
    target, value = (
        terms.target(u.targets),
        Term("Q(S,A)", "The table's value of this action here, before the update.", used),
    )
    future = Term(r"\mathrm{max}_a\,Q(S',a)", "The value of the best action in the next state.", u.next_q.max(1))
    error, difference = _error(target, value, u.errors)
    moved = Term(
        "Q(S,A)",
        "The value after this step. Other worlds on the same tiles may move it further.",
        used + u.rate * u.errors,
    )
    estimate: list[Term | str] = [
        terms.reward(learner, u.step.rewards),
        "+",
        terms.discount(u.settings.gamma, u.step.terminated),
        future,
    ]
    return Explanation(
        f"One step in {terms.counted(len(used), 'world')}. Each moves one value towards its target.",
        [
            Equation("Target", [target, "=", *estimate], tick, ["next_q =", "targets ="]),
            Equation("Error", difference, tick, ["errors ="]),
            Equation(
                "Update", [moved, r"\leftarrow", value, "+", terms.rate(u.settings, u.rate), error], tick, ["errors ="]
            ),
        ],
        [
            Ranking("TD error in each world", u.errors),
            Bars("Q(S, ·)", names, {"before": before, "after": learner.q(u.obs)}, u.actions),
            Bars("Q(S′, ·): the best is taken", names, {"table": u.next_q}, u.next_q.argmax(1)),
        ],
        len(used),
        "world",
        terms.moments(learner, u.obs, u.actions, u.step.next_obs),
    )


def _networks(learner: Any, u: ReplayUpdate) -> list[tuple[str, str]]:
    """The symbol and the name of the network that learnt, and of the one that valued."""
    if getattr(u.settings, "two_estimators", False):
        pair = [("Q_A", "network A"), ("Q_B", "network B")]
        return pair if u.learning is learner.online else pair[::-1]
    online = "Q", "the online network"
    return [online, online if u.evaluator is u.learning else (r"Q^{\!\!-}\!", "the target network")]


def explain_replay(learner: Any, u: ReplayUpdate) -> Explanation:
    s, batch, names, fit = u.settings, u.batch, learner.task.action_space.names, type(learner).fit
    (q, learning), (q_next, valuing) = _networks(learner, u)
    chosen = u.ranking.argmax(1)
    q_choice, choosing = (q_next, valuing) if u.ranking is u.next_q else (q, learning)
    target = terms.target(u.targets)
    best = Term(r"a^{\!\!*}", f"The best next action, as {choosing} chose it.", terms.action_names(learner, chosen))
    choice = Term(rf"\mathrm{{argmax}}_a\,{q_choice}(S',a)", f"The action that {choosing} values most in S′.")
    future = Term(
        rf"{q_next}(S',a^{{\!\!*}}\!)", f"That action's worth, as {valuing} valued it.", pick(u.next_q, chosen)
    )
    error, difference = _error(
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
    next_values = {"chose and valued": u.next_q} if u.ranking is u.next_q else {"chose": u.ranking, "valued": u.next_q}
    return Explanation(
        f"{terms.counted(len(chosen), 'transition')} replayed. "
        f"{choosing[0].upper()}{choosing[1:]} chose each next action, and "
        f"{'it' if choosing == valuing else valuing} valued it.",
        [
            Equation("Choice", [best, "=", choice], type(learner).ranking, ["return"]),
            Equation(
                "Target", [target, "=", *terms.replayed(learner, s, batch), future], fit, ["next_q =", "targets ="]
            ),
            Equation("Error", difference, fit, [" q =", "errors ="]),
            Equation(
                "Update", [weights, r"\leftarrow", weights, "+", terms.rate(s, u.rate), error, slope], fit, ["descend"]
            ),
        ],
        [
            Ranking("The minibatch, by TD error", u.errors),
            Bars("Q(S, ·)", names, {"before": u.q, "after": u.learning(batch.obs)}, batch.actions),
            Bars("Q(S′, ·)", names, next_values, chosen),
        ],
        len(chosen),
        "transition",
        terms.moments(learner, batch.obs, batch.actions, batch.next_obs),
        int(np.abs(u.errors).argmax()),
    )
