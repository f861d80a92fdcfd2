"""DQN and Double DQN: a value moved towards its target."""

from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.explanation import Bars, Equation, Explanation, Ranking, Term
from upright.agents.algorithms.memory import Batch
from upright.agents.algorithms.parts import measures
from upright.agents.algorithms.parts.rules import pick
from upright.agents.algorithms.prioritised_memory import LEAST_ERROR
from upright.agents.networks.dueling import dueling_part, joined_heads
from upright.agents.networks.network import Network
from upright.sim.core.arrays import Array

from . import terms
from .own_losses import with_own_losses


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
    weights: Array | None = None  # the importance weights of prioritised replay
    correction: float = 1.0  # their exponent β

    def diagnostics(self) -> dict[str, float]:
        return {"loss": terms.half_mean_square(self.errors)}

    def readings(self, learner: Any) -> dict[str, float]:
        gap = (self.q.max(1) - pick(self.q, self.batch.actions)).mean() / learner.worlds.reward_scale
        return (
            ({"value gap": float(gap)} if learner.offline else {})
            | measures.value_fit(self.targets, self.errors, learner.worlds.reward_scale)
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


def _dueling(u: ReplayUpdate, q: str) -> list[Equation]:
    """The equation that joins a dueling network's two heads, if it has them."""
    if (network := dueling_part(u.online)) is None:
        return []
    advantages = np.ascontiguousarray(network.heads[:, 1:])
    parts: list[Term | str] = [
        Term(f"{q}(S,A)", "The action's value, before the update.", pick(u.q, u.batch.actions)),
        "=",
        Term("V(S)", "The value head: what the state is worth. Every action's error teaches it.", network.heads[:, 0]),
        "+",
        Term(r"\mathrm{Adv}(S,A)", "The advantage head: what this action adds.", pick(advantages, u.batch.actions)),
        "-",
        Term(
            r"\overline{\mathrm{Adv}}", "The mean advantage. Without it, V would be free to drift.", advantages.mean(1)
        ),
    ]
    return [Equation("Dueling", parts, joined_heads, ["q[i, a] ="])]


def _prioritised(learner: Any, u: ReplayUpdate) -> tuple[list[Term], list[Equation], list[Equation]]:
    """Prioritised replay's weight in the update, its equation, and that of the new priority. Each may be empty."""
    if u.weights is None or (chances := u.batch.chances) is None:
        return [], [], []
    fit, exponent = type(learner).fit, u.settings.priority_exponent
    weight = Term(
        "c", "The importance weight: a step that is replayed more often counts for less each time.", u.weights
    )
    correction: list[Term | str] = [
        *(weight, "=", "("),
        Term(r"P_\mathrm{min}", "The lowest chance of any step in this minibatch.", chances.min()),
        "/",
        Term("P", "This step's chance of being drawn, as a multiple of the average chance.", chances),
        ")",
        Term(r"{}^{\beta}", "The correction. At 1 it undoes all the bias of drawing by priority.", u.correction),
    ]
    size = np.abs(u.errors) + LEAST_ERROR
    priority: list[Term | str] = [
        Term("p", "The step's new priority. It will be drawn in proportion to this.", size**exponent),
        r"\leftarrow",
        Term(r"(|\delta|+\varepsilon)", f"The TD error's size, plus {LEAST_ERROR:g} so that no priority is 0.", size),
        Term(r"{}^{\omega}", "The priority exponent. At 0, every step is drawn equally often.", exponent),
    ]
    return (
        [weight],
        [Equation("Weight", correction, fit, ["weights = None if"])],
        [Equation("Priority", priority, fit, ["update_priorities"])],
    )


def _conservative(learner: Any, u: ReplayUpdate, q: str, weights: Term) -> list[Equation]:
    """The part of the step that comes from CQL's penalty, if there is one."""
    if not u.settings.conservative or "loss" in learner.own_losses:
        return []
    meaning = "It lowers each action's value by its share of softmax(Q), so the highest values fall most."
    highest = np.array([f"most for {name}" for name in terms.action_names(learner, u.q.argmax(1))])
    parts: list[Term | str] = [
        *(weights, r"\leftarrow", weights, "+", terms.rate(u.settings, u.rate)),
        Term(r"\alpha_\mathrm{CQL}", "The weight of the conservative penalty.", u.settings.conservative),
        "(",
        Term(rf"\nabla {q}(S,A)", "It raises the data's own action.", terms.action_names(learner, u.batch.actions)),
        "-",
        Term(rf"\nabla \log \Sigma_a e^{{{q}(S,a)}}", meaning, highest),
        ")",
    ]
    return [Equation("Penalty", parts, type(learner).fit, ["conservative"])]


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
    importance, weight_rule, priority_rule = _prioritised(learner, u)
    next_values = (
        {"chose and valued": u.next_q}
        if u.selection_values is u.next_q
        else {"chose": u.selection_values, "valued": u.next_q}
    )
    view = Explanation(
        f"{terms.replay_summary(s, len(chosen))} "
        f"{choosing[0].upper()}{choosing[1:]} chose each next action, and "
        f"{'it' if choosing == valuing else valuing} valued it.{terms.scale_note(learner)}",
        [
            Equation("Choice", [best, "=", choice], type(learner).selection_values, ["return"]),
            Equation(
                "Target",
                [target, "=", *terms.replayed(learner, s, batch), future],
                type(learner).td_targets,
                ["targets: Array ="],
            ),
            *_dueling(u, q),
            Equation("Error", difference, fit, [" q =", "errors ="]),
            *weight_rule,
            Equation(
                "Update",
                [weights, r"\leftarrow", weights, "+", terms.rate(s, u.rate), *importance, error, slope],
                fit,
                ["descend"],
            ),
            *_conservative(learner, u, q, weights),
            *priority_rule,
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
    return with_own_losses(learner, view)
