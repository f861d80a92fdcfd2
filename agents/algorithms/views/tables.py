"""Q-learning, SARSA, Dyna-Q and Monte Carlo: one entry of a table, moved towards its target."""

from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.explanation import Bars, Chart, Equation, Explanation, Moments, Ranking, Strip, Term
from upright.agents.algorithms.parts import measures
from upright.sim.core.arrays import Array
from upright.sim.core.worlds import Step

from . import terms

_BEST = r"\mathrm{max}_a\,Q(S',a)", "The value of the best action in the next state."


class TableUpdate(NamedTuple):
    """The record of one step of Q-learning or SARSA."""

    settings: Any
    rate: float
    obs: Array
    actions: Array
    step: Step
    q: Array  # of every action, before any world's update
    next_q: Array
    targets: Array
    errors: Array
    future: Array | None = None  # SARSA's value of the next state
    next_actions: Array | None = None

    def diagnostics(self) -> dict[str, float]:
        return {"loss": terms.half_mean_square(self.errors)}

    def readings(self, learner: Any) -> dict[str, float]:
        return measures.values(self.targets - self.errors, learner.worlds.reward_scale)


class Planned(NamedTuple):
    """The record of one step of Dyna-Q, with the planning that followed it."""

    real: TableUpdate
    pairs: Array
    remembered: Array  # for each, the model's reward, next state and ending
    values: Array  # its value before
    next_values: Array  # and the best that followed

    def diagnostics(self) -> dict[str, float]:
        return self.real.diagnostics()

    def readings(self, learner: Any) -> dict[str, float]:
        return self.real.readings(learner)


class ReturnsUpdate(NamedTuple):
    """The record of Monte Carlo's update from one episode."""

    settings: Any
    rate: float
    obs: Array
    actions: Array
    rewards: Array
    returns: Array
    future: float
    steps: Array  # those that it learnt from
    step_sizes: Array | None  # W / C for each of those, off-policy
    errors: Array

    def diagnostics(self) -> dict[str, float]:
        return {"loss": terms.half_mean_square(self.errors)} if len(self.errors) else {}

    def readings(self, learner: Any) -> dict[str, float]:
        predictions = self.returns[self.steps] - self.errors
        return measures.values(predictions, learner.worlds.reward_scale) if len(predictions) else {}


def _rates(learner: Any, u: TableUpdate | ReturnsUpdate, obs: Array, actions: Array) -> Array:
    """The step size of each update, which with `averaging` depends on its count."""
    if not len(counts := learner.q.counts):
        return np.full(len(obs), u.rate)
    return np.asarray(np.maximum(u.rate, 1 / counts[learner.q.rows(obs), actions[:, None]].clip(1)).mean(1))


def _value_before(target: Term, errors: Array) -> Term:
    return Term("Q(S,A)", "The table's value of this action here, before the update.", target.value - errors)


def _update_rule(settings: Any, value: Term, error: Term, rates: Array) -> list[Term | str]:
    moved = Term(
        "Q(S,A)", "The value after this update. Others may move it further.", value.value + rates * error.value
    )
    rate = terms.rate(settings, rates)
    if settings.averaging:
        rate = rate._replace(meaning="1/N at this value's Nth update, or the learning rate once that is larger.")
    if getattr(settings, "off_policy", False):
        rate = Term("W/C", "This return's importance weight, as a share of the fading sum of all its value's.", rates)
    return [moved, r"\leftarrow", value, "+", rate, error]


def _one_step(
    learner: Any, u: TableUpdate, rewards: Array, ends: Array, future: Term, errors: Array, rates: Array
) -> list[Equation]:
    function = learner.learns_in
    if learner.learns_in.__name__ == "dyna_q":  # one line for the real step, and the others for the remembered steps
        target_lines = ["q_learning_step(worlds,", "td_target("]
        error_lines = update_lines = ["q_learning_step(worlds,", "+= alpha"]
    else:
        target_lines = ["td_target("] if u.future is None else ["next_values[i] =", "next_values[i] +=", "td_target("]
        error_lines = ["error_of("]
        update_lines = ["update_value("]
    target = terms.target(rewards + u.settings.gamma * ~ends * future.value)
    value = _value_before(target, errors)
    error, difference = terms.td_error(target, value, errors)
    estimate: list[Term | str] = [terms.reward(learner, rewards), "+", terms.discount(u.settings.gamma, ends), future]
    return [
        Equation("Target", [target, "=", *estimate], function, target_lines),
        Equation("Error", difference, function, error_lines),
        Equation("Update", _update_rule(u.settings, value, error, rates), function, update_lines),
    ]


def explain_table(learner: Any, u: TableUpdate) -> Explanation:
    """The view of a step of Q-learning or SARSA."""
    names = learner.task.action_space.names
    before = u.q.copy()
    step = u.step
    before[np.arange(len(before)), u.actions] = u.targets - u.errors  # earlier worlds may have moved it
    future = Term(*_BEST, u.next_q.max(1))
    marked = u.next_q.argmax(1)
    how = "the best is taken"
    if u.future is not None and u.settings.expected:
        meaning = "The next state's values, averaged over what the exploring policy may do there."
        future = Term(r"\Sigma_a\,\pi(a|S')\,Q(S',a)", meaning, u.future)
        marked = None
        how = "all are averaged"
    elif u.future is not None:
        meaning = "The value of the action that it will really take next, even if that is to explore."
        future = Term("Q(S',A')", meaning, u.future)
        marked = u.next_actions
        how = "the next is taken"
    rates = _rates(learner, u, u.obs, u.actions)
    summary = f"One step in {terms.counted(len(before), 'world')}. Each moves one value towards its target."
    traced = int(learner.traces.any(1).sum()) - 1 if hasattr(learner, "traces") else 0
    if traced > 0:
        summary += (
            f" The error also reaches up to {terms.counted(traced, 'earlier step')}, times γλ for each step back."
        )
    charts: list[Chart] = [
        Bars("Q(S, ·)", names, {"before": before, "after": learner.q(u.obs)}, u.actions),
        Bars(f"Q(S′, ·): {how}", names, {"table": u.next_q}, marked),
    ]
    if len(before) > 1:
        charts.insert(0, Ranking("TD error in each world", u.errors))
    return Explanation(
        summary + terms.scale_note(learner),
        _one_step(learner, u, step.rewards, step.terminated, future, u.errors, rates),
        charts,
        len(before),
        "world",
        terms.moments(learner, u.obs, u.actions, step.next_obs),
    )


def explain_planning(learner: Any, planned: Planned) -> Explanation:
    """The view of a step of Dyna-Q. Its samples are the real steps, followed by the remembered steps."""
    u = planned.real
    rewards, next_states, ended = planned.remembered.T
    values, futures = planned.values, planned.next_values
    states, taken = np.divmod(planned.pairs, learner.n_actions)
    errors = np.r_[u.errors, rewards + u.settings.gamma * (1 - ended) * futures - values]
    rates = np.r_[_rates(learner, u, u.obs, u.actions), np.full(len(states), u.rate)]
    outcomes = (
        np.r_[u.step.rewards, rewards],
        np.r_[u.step.terminated, ended > 0],
        Term(*_BEST, np.r_[u.next_q.max(1), futures]),
    )
    every = learner.task.observation_space.every
    real = terms.moments(learner, u.obs, u.actions, u.step.next_obs)
    actions = np.r_[u.actions, taken]
    assert real.next_obs is not None
    moments = Moments(np.r_[real.obs, every[states]], actions, np.r_[real.next_obs, every[next_states.astype(int)]])
    return Explanation(
        f"{terms.counted(len(u.errors), 'real step')}, and then {len(states):,} from its model, which are grey."
        + terms.scale_note(learner),
        _one_step(learner, u, *outcomes, errors, rates),
        [
            Ranking("TD error of each update", errors, np.arange(len(errors)) >= len(u.errors)),
            Bars(
                "Q(S, ·) after them all",
                learner.task.action_space.names,
                {"table": learner.q(moments.obs - learner.worlds.shift)},
                actions,
            ),
        ],
        len(errors),
        "update",
        moments,
    )


def explain_returns(learner: Any, u: ReturnsUpdate) -> Explanation:
    """The view of Monte Carlo's update."""
    obs = u.obs[u.steps]
    actions = u.actions[u.steps]
    update = learner.learns_in
    earned = Term("G_t", "The return: the discounted sum of all the rewards that really followed.", u.returns[u.steps])
    rest = "0 after the end, or the table's guess where the time limit cut it"
    later = Term("G_{t+1}", f"The return from the next step on: {rest}.", np.r_[u.returns[1:], u.future][u.steps])
    gamma = Term(r"\gamma", "The discount (gamma): how much the future counts.", u.settings.gamma)
    rates = _rates(learner, u, obs, actions) if u.step_sizes is None else u.step_sizes
    value = _value_before(earned, u.errors)
    meaning = "The Monte Carlo error: how far the whole return was above the value. It looks to the episode's end."
    error = Term("e", meaning, u.errors)
    return Explanation(
        f"An episode of {terms.counted(len(u.obs), 'step')} has ended. {terms.counted(len(obs), 'visit')} to a state "
        f"and an action each move one value towards the return that followed.{terms.scale_note(learner)}",
        [
            Equation(
                "Return",
                [earned, "=", terms.reward(learner, u.rewards[u.steps]), "+", gamma, later],
                update,
                ["gamma * discounted_return"],
            ),
            Equation("Error", [error, "=", earned, "-", value], update, ["errors[k] ="]),
            Equation(
                "Update",
                _update_rule(u.settings, value, error, rates),
                update,
                ["update_value(", "weight_sums[row, action] =", "values[row"],
            ),
        ],
        [
            Strip("The return from each visit", earned.value, [len(obs)]),
            Bars("Q(S, ·) after the episode", learner.task.action_space.names, {"table": learner.q(obs)}, actions),
        ],
        len(obs),
        "visit",
        terms.moments(learner, obs, actions),
    )
