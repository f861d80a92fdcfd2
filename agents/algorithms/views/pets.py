"""PETS: one member's prediction of a real step, and how far the others differ from it."""

from typing import Any, NamedTuple

import numpy as np

from upright.agents.algorithms.explanation import Bars, Cloud, Equation, Explanation, Ranking, Scatter, Term
from upright.agents.algorithms.parts.model_data import Examples
from upright.agents.policies.planning import Search
from upright.sim.core.arrays import Array
from upright.sim.core.spaces import Variable, Vector

from . import terms
from .mpc import explain_search


class ModelUpdate(NamedTuple):
    """The record of one update of the first member."""

    examples: Examples
    rows: Array  # its minibatch
    units: Array
    means: Array  # before the update, in those units
    deviations: Array
    rate: float


def quantities(space: Vector, places: Array) -> list[Variable]:
    """What the model predicts the change of, in the order of its outputs."""
    angles = {angle.cos: axis for angle, axis in zip(space.angles, space.axes[space.size :], strict=True)}
    return [angles.get(place, space.variables[place]) for place in places[:, 0].tolist()]


def explain_pets(learner: Any, u: ModelUpdate | Search) -> Explanation:
    """The view of an update of the model, or of a search for a plan."""
    return explain_search(learner, u) if isinstance(u, Search) else _explain_update(learner, u)


def _explain_update(learner: Any, u: ModelUpdate) -> Explanation:
    """Its equations follow the last quantity, which is a speed, in the units of the network's outputs."""
    kind = type(learner)
    s, space = learner.settings, learner.task.action_space
    inputs, changes, next_obs = (array[u.rows] for array in u.examples)
    predicted = quantities(learner.task.observation_space, learner.places)
    shown = predicted[-1]
    targets = changes / u.units
    after = np.array([member(inputs)[:, : len(u.units)] for member in learner.members])
    errors = (u.means - targets)[:, -1] / u.deviations[:, -1]

    of = f"of the {shown.name}, in units of {u.units[-1]:.3g} {shown.unit}"
    real = Term(r"\Delta", f"The real change {of}.", targets[:, -1])
    mean = Term(r"\mu", f"The first network's prediction of the change {of}.", u.means[:, -1])
    deviation = Term(r"\sigma", "How far off that network expects to be.", u.deviations[:, -1])
    error = Term("z", "The error, in deviations. It is also the loss's gradient with respect to μ.", errors)
    losses = u.deviations[:, -1] * (errors**2 / 2 + np.log(u.deviations[:, -1]))
    loss = Term("J", "This example's loss. It is least when μ is right and σ is the size of the error.", losses)
    weight = Term(r"\bar\sigma", "σ as a constant, so that hard examples still count.", u.deviations[:, -1])
    surprise = Term(r"z^2/2", "The cost of being wrong.", errors**2 / 2)
    doubt = Term(r"\log\sigma", "The cost of being unsure.", np.log(u.deviations[:, -1]))
    weights = Term(r"\theta", "The first network's weights. The others learn from minibatches of their own.")
    rate = Term(r"\alpha", "The learning rate, which falls to 0 over each fit. Adam sizes each weight's step.", u.rate)
    gradient = Term(r"\nabla J", "The gradient of the mean loss in the minibatch, summed over the quantities.")
    decay = Term(r"\kappa", "The weight decay.", s.weight_decay)

    obs, actions = inputs[:, : learner.n_inputs], inputs[:, learner.n_inputs : -space.size]
    names = [one.name for one in predicted]
    scatter = Cloud("", changes[:, -1], u.means[:, -1] * u.units[-1])
    stretches = f"{len(u.examples.inputs):,} examples of {terms.counted(s.hold, 'real step')}"
    return Explanation(
        f"Update {s.fit_updates - learner.updates_left:,} of {s.fit_updates:,} in this fit, from {stretches}.",
        [
            Equation("Error", [error, "= (", mean, "-", real, ") /", deviation], kind.update, ["means,", "errors ="]),
            Equation("Loss", [loss, "=", weight, "(", surprise, "+", doubt, ")"], kind.update, ["_gradient ="]),
            Equation(
                "Update",
                [weights, r"\leftarrow", weights, "-", rate, "(", gradient, "+", decay, weights, ")"],
                kind.update,
                ["descend(", "soft_update("],
            ),
        ],
        [
            Bars("Scaled changes", names, {"real": targets, "predicted": u.means}),
            Scatter(f"The change of the {shown.label}", "real", "predicted", [scatter]),
            Ranking("The networks' disagreement", after.std(axis=0).mean(axis=1)),
        ],
        len(inputs),
        "example",
        terms.moments(learner, obs, actions if space.continuous else actions.argmax(axis=1), next_obs),
    )
