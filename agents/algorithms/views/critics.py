"""TD3 and SAC: critics moved towards a cautious target, and an actor moved up their slope."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.explanation import Equation, Explanation, Profiles, Ranking, Term
from upright.agents.algorithms.memory import Batch
from upright.agents.algorithms.parts import measures
from upright.agents.networks.functions import Function
from upright.agents.policies.heads import BINS, HEADS, Draw, Head
from upright.sim.core.arrays import Array

from . import terms
from .own_losses import with_own_losses

_THETA = Term(r"\theta", "The actor's weights. They move by the mean of this over the minibatch.")


class EntropyTerms(NamedTuple):
    """What SAC's record has that TD3's lacks."""

    temperature: float
    next_log_probs: Array
    drawn: Draw


class OffPolicyUpdate(NamedTuple):
    """The record of one of TD3's or SAC's minibatches."""

    settings: Any
    rate: float
    batch: Batch
    next_actions: Array
    next_q: Array  # as each target critic has it
    targets: Array
    errors: Array  # of each critic, before the update
    actor: Head | None  # before the update, if it moved
    action_gradient: Array | None
    soft: EntropyTerms | None = None
    q_size: float | None = None  # the mean |Q₁| that TD3+BC divides by, if the actor moved with `cloning`

    def diagnostics(self) -> dict[str, float]:
        loss = {"loss": terms.half_mean_square(self.errors)}
        return loss | {"entropy": self.soft.drawn.entropy, "temperature": self.soft.temperature} if self.soft else loss

    def readings(self, learner: Any) -> dict[str, float]:
        obs, critics = self.batch.obs, learner.critics.networks
        fed = [(learner.actor, obs), (critics[0], np.hstack([obs, self.batch.actions]))]
        actions = self.soft.drawn.actions if self.soft else HEADS[learner.kind](learner.actor(obs)).greedy()
        cloning_loss = float(np.square(actions - self.batch.actions).mean())
        return (
            ({"cloning loss": cloning_loss} if learner.offline else {})
            | measures.value_fit(self.targets, self.errors[0], learner.worlds.reward_scale)
            | measures.gradient_norms(learner.actor, critics)
            | measures.idle_units(fed, self.settings.activation)
            | measures.action_spread(actions, learner.n_actions)
        )


def _over_actions(critic: Function, obs: Array, actions: Array) -> Callable[[int], Array]:
    """A function from a sample to its Q, as each action dimension varies and the others stay as they were."""

    def profile(sample: int) -> Array:
        dimensions = np.arange(actions.shape[1])
        inputs = np.tile(np.r_[obs[sample], actions[sample]], (len(dimensions), BINS, 1))
        inputs[dimensions, :, obs.shape[1] + dimensions] = np.linspace(-1, 1, BINS)
        return critic(inputs.reshape(-1, inputs.shape[-1])).reshape(-1, BINS)

    return profile


def _lower_target_value(u: OffPolicyUpdate) -> list[Term | str]:
    if len(u.next_q) == 1:
        return [Term(r"Q^{\!\!-}\!(S',A')", "The target critic's value of what came next.", u.next_q[0])]
    first, second = (
        Term(rf"Q_{n}^-", f"Target critic {n}'s value of A′ in S′. The lower of the two is believed.", values)
        for n, values in enumerate(u.next_q, 1)
    )
    return [r"\mathrm{min}(", first, ",", second, ")"]


def _action_gradient(u: OffPolicyUpdate, tex: str, of: str) -> Term:
    assert u.action_gradient is not None
    rest = ", …" if u.action_gradient.shape[1] > 2 else ""
    rows = (", ".join(f"{one:+.3g}".replace("-", "−") for one in row) for row in u.action_gradient[:, :2].tolist())
    figures = np.array([row + rest for row in rows])
    return Term(tex, f"How much {of} gains as the action rises by half its range: the way to move the action.", figures)


def _explanation(
    learner: Any,
    u: OffPolicyUpdate,
    summary: str,
    future: list[Term | str],
    before: list[Equation],
    after: list[Equation],
) -> Explanation:
    s = u.settings
    batch = u.batch
    update = type(learner).update
    space = learner.task.action_space
    errors = u.errors[0]
    taken = learner.worlds.raw_actions(batch.actions)
    target = terms.target(u.targets)
    twin = " The second critic learns from the same target." if s.twin_critics else ""
    value = Term("Q_1(S,A)", f"What the first critic said before the update.{twin}", u.targets - errors)
    next_values = u.next_q.min(0) - (u.soft.temperature * u.soft.next_log_probs if u.soft else 0)
    next_value = Term("V'", "What the next state is taken to be worth.", next_values)
    rule = [
        Equation("Future", [next_value, "=", *future], update, ["next_q =", "min_q =", "targets ="]),
        Equation("Target", [target, "=", *terms.replayed(learner, s, batch), next_value], update, ["targets ="]),
        Equation(
            "Critics",
            terms.critic_step(s, u.rate, ["(", target, "-", value, ")"], "Q_1", r"\lambda_w"),
            update,
            ["fit_critics"],
        ),
    ]
    critics = {
        f"Q{n}": _over_actions(critic, batch.obs, batch.actions)
        for n, critic in enumerate(learner.critics.freeze().parts, 1)
    }
    now = HEADS[learner.kind](learner.actor(batch.obs))
    view = Explanation(
        f"{terms.replay_summary(s, len(errors))} {summary}{terms.scale_note(learner)}",
        [*before, *rule, *after],
        [
            Ranking("The minibatch, by TD error", errors),
            Profiles("Q(S, ·) after", space.dimensions, critics, taken),
            terms.spreads(space, {"before": u.actor or now, "after": now}, taken),
        ],
        len(errors),
        "transition",
        terms.moments(learner, batch.obs, batch.actions, batch.next_obs),
        int(np.abs(errors).argmax()),
    )
    return with_own_losses(learner, view)


def _with_cloning(learner: Any, u: OffPolicyUpdate, slope: Term) -> list[Term | str]:
    """The way to move the action: up the critic's slope, and with `cloning` towards the data's action too."""
    if u.q_size is None:
        return [slope]
    size = Term(r"\overline{|Q_1|}", "The mean size of the values, so that their scale does not matter.", u.q_size)
    meaning = "The setting cloning, times 2 over the number of action dimensions."
    weight = Term("c", meaning, 2 * u.settings.cloning / learner.n_actions)
    meaning = "The way from the actor's action to the one in the data."
    pull = Term(r"(A-\mu(S))", meaning, terms.at_actions(learner, u.batch.actions))
    return ["(", slope, "/", size, "+", weight, pull, ")"]


def explain_td3(learner: Any, u: OffPolicyUpdate) -> Explanation:
    """The view of one of TD3's minibatches."""
    s, update = u.settings, type(learner).update
    choice: list[Term | str] = [
        Term("A'", "The next action that the target is about.", terms.action_names(learner, u.next_actions)),
        "=",
        Term(r"\mu^{\!\!-}\!(S')", "What the target actor would do in S′."),
    ]
    if s.target_noise:
        words = f"Noise of deviation {s.target_noise:g}, clipped to ±{s.noise_clip:g}, so that no narrow peak counts."
        choice += ["+", Term(r"\varepsilon", words)]
    summary = f"The actor waits: it moves once in {s.policy_delay} updates."
    actor_rule = []
    if u.actor is not None:
        towards_data = "" if u.q_size is None else ", and was drawn to the data's actions"
        summary = f"The actor climbed the first critic's slope{towards_data}."
        own = terms.at_actions(learner, u.actor.greedy())
        step = [
            terms.rate(s, u.rate, r"\lambda_\theta", "The actor's"),
            *_with_cloning(learner, u, _action_gradient(u, r"\nabla_a Q_1", "the first critic's value")),
            Term(r"\nabla \mu(S)", "The way to move the weights that raises the actor's action.", own),
        ]
        actor_rule = [
            Equation("Actor", [_THETA, r"\leftarrow", _THETA, "+", *step], update, ["dq_da = self", "descend"])
        ]
    return _explanation(
        learner,
        u,
        summary,
        _lower_target_value(u),
        [Equation("Choice", choice, update, ["next_actions ="])],
        actor_rule,
    )


def explain_sac(learner: Any, u: OffPolicyUpdate) -> Explanation:
    """The view of one of SAC's minibatches."""
    assert u.soft is not None
    s = u.settings
    update = type(learner).update
    temperature, next_log_probs, drawn = u.soft
    alpha = Term(r"\alpha", "The temperature: what a unit of entropy is worth in reward.", temperature)
    next_log_prob = Term(r"\log\pi'", "log π(A′|S′). An unlikely next action earns a bonus.", next_log_probs)
    fresh = terms.at_actions(learner, drawn.actions)
    less_random = "The way to move the weights that raises log π(Ã|S). Ã moves with them, so this lowers the entropy."
    actor_rule: list[Term | str] = [
        *(_THETA, r"\leftarrow", _THETA, "+", terms.rate(s, u.rate, r"\lambda_\theta", "The actor's"), "("),
        _action_gradient(u, r"\nabla_a Q", "the lower critic's value" if s.twin_critics else "the critic's value"),
        Term(r"\nabla \tilde{A}", "The way to move the weights that raises Ã, an action drawn afresh in S.", fresh),
        *("-", alpha, Term(r"\nabla\log\pi", less_random), ")"),
    ]
    entropy, aim = drawn.entropy, s.target_entropy * learner.n_actions
    temperature_rule: list[Term | str] = [
        *(Term(r"\log\alpha", "The temperature's logarithm, after the update.", learner.log_alpha), r"\leftarrow"),
        *(Term(r"\log\alpha", "The same before it.", np.log(temperature)), "+"),
        *(Term(r"\lambda_\alpha", "The temperature's learning rate.", s.temperature_rate), "("),
        *(Term(r"\bar{H}", "The target entropy.", aim), "-"),
        *(Term("H", "The policy's entropy, as this minibatch estimates it.", entropy), ")"),
    ]
    way = "under its target, so the temperature rises" if entropy < aim else "over its target, so the temperature falls"
    after = [
        Equation("Actor", actor_rule, update, ["drawn =", "dq_da =", "descend"]),
        Equation("Entropy", temperature_rule, update, ["log_alpha -="]),
    ]
    summary = f"The entropy is {way}." if s.temperature_rate else "The temperature is fixed."
    return _explanation(learner, u, summary, [*_lower_target_value(u), "-", alpha, next_log_prob], [], after)
