"""Model-predictive control: candidate plans, their returns, and the weighted mean that is the new plan."""

from typing import Any

import numpy as np

from upright.agents.algorithms.explanation import Bars, Chart, Cloud, Equation, Explanation, Ranking, Scatter, Term
from upright.agents.policies.planning import Search
from upright.sim.core.arrays import Array

_NEGLIGIBLE = 0.1  # a weight below this share of an equal one is drawn grey


def _weighing(learner: Any, returns: Array, score: Term, weight: Term) -> Equation:
    kind, s = type(learner), learner.settings
    if s.method == "mppi":
        best = Term(r"R_\mathrm{max}", "The best candidate's return.", returns.max())
        heat = Term(r"\lambda", "The temperature. Lower trusts the best candidate more.", s.temperature)
        total = Term("Z", "The sum of all the exponentials.", np.exp((returns - returns.max()) / s.temperature).sum())
        parts: list[Term | str] = [weight, r"= \exp((", score, "-", best, ") /", heat, ") /", total]
        return Equation("Weigh", parts, kind.mppi_weights, ["weights"])
    count = int(np.count_nonzero(weight.value))
    elite = Term("k", "How many of the best candidates count. In shooting it is 1.", count)
    least = Term(r"R_\mathrm{elite}", "Their lowest return. The earlier of a tie wins.", np.sort(returns)[-count])
    return Equation("Weigh", [weight, "= [", score, r"\geq", least, "] /", elite], kind.weights, ["elite", "ranks"])


def explain_search(learner: Any, u: Search) -> Explanation:
    """The view of the last round of one search. Its equations follow one number of the plan's first action."""
    kind = type(learner)
    s, space = learner.settings, learner.task.action_space
    before, candidates, returns, weights, plan = (array[0] for array in u)
    count, knots = candidates.shape[:2]
    number = 0 if space.continuous else int(plan[0].argmax())
    name = space.names[number]
    what = f"first {name}, from -1 to 1" if space.continuous else f"chance of beginning with '{name}'"
    first = candidates[:, 0, number]

    candidate = Term("u_i", f"This candidate's {what}.", first)
    old = Term("u", f"The last plan's {what}.", before[0, number])
    change = Term(r"\varepsilon_i", "What the noise changed in this candidate.", first - before[0, number])
    score = Term("R_i", "This candidate's return in the model.", returns)
    rewards = Term(r"\Sigma_t \gamma^t r_t", f"Its rewards over {knots * s.hold} imagined steps.", returns)
    weight = Term("w_i", "How much this candidate counts in the new plan.", weights)
    new = Term("u", f"The new plan's {what}.", plan[0, number])
    mean = Term(r"\Sigma_i w_i u_i", "The weighted mean of all the candidates.", weights @ first)

    faint = weights < _NEGLIGIBLE / count
    charts: list[Chart] = [Ranking("The candidates by return; grey ones hardly count", returns, faint)]
    if space.continuous:
        cloud = Cloud("", first, returns, faint)
        charts.append(Scatter("Return against the first action", f"share of {name}", "return", [cloud]))
    else:
        series = {"before": np.tile(before[0], (count, 1)), "after": np.tile(plan[0], (count, 1))}
        charts.append(Bars("The plan's first action", space.names, series, candidates[:, 0].argmax(-1), percent=True))
    seconds = knots * s.hold * learner.task.step_seconds
    return Explanation(
        f"It tried {count:,} plans, each {seconds:.3g} s long. In effect, {1 / (weights**2).sum():.1f} of them count.",
        [
            Equation("Draw", [candidate, "=", old, "+", change], kind.draw, ["noise =", "candidates ="]),
            Equation("Imagine", [score, "=", rewards], kind.improve, ["returns ="]),
            _weighing(learner, returns, score, weight),
            Equation("Update", [new, r"\leftarrow", mean], kind.improve, ["plans = np"]),
        ],
        charts,
        count,
        "candidate",
        focus=int(returns.argmax()),
    )
