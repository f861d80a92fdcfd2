"""The microscope's view of one Bradley-Terry update."""

import numpy as np

from upright.agents.algorithms.explanation import Bars, Equation, Explanation, Ranking, Term
from upright.agents.algorithms.views.terms import counted

from .reward_model import RewardModel, chance_of_left, preference_gradient, preference_loss, trust


def explain_preference_update(model: RewardModel, choices: int) -> Explanation:
    """The view of the update that the model recorded in its last fit."""
    u = model.update_record
    assert u is not None
    lefts, rights = u.worths.T
    chances = chance_of_left(lefts, rights)
    chances_after = chance_of_left(*u.worths_after.T)
    losses = preference_loss(lefts, rights, u.targets)

    left = Term("R_{left}", "The left clip's worth: its mean reward, plus its gain in the learnt potential.", lefts)
    right = Term("R_{right}", "The right clip's worth.", rights)
    chance = Term("p", "The chance that the network gives to the left clip being chosen.", chances)
    target = Term("y", "The choice: 1 for the left clip, 0 for the right, and 0.5 for 'cannot tell'.", u.targets)
    loss = Term("L", "The loss: how surprised the network is by the choice.", losses)
    error = Term(
        r"\delta", "The error: the choice y minus the chance p.", -preference_gradient(lefts, rights, u.targets)
    )
    weight = Term("t", "The choice's weight. It is low if the choice looks mistaken.", trust(lefts, rights, u.targets))
    rate = Term(r"\alpha", "The reward network's learning rate. Adam then sizes each weight's step.", u.rate)
    weights = Term("w", "The reward network's weights.")
    update = RewardModel.update
    rule = [
        Equation("Chance", [chance, r"=\sigma(", left, "-", right, ")"], chance_of_left, ["return"]),
        Equation("Loss", [loss, "=-", target, r"\log p-(1-y)\log(1-p)"], preference_loss, ["return"]),
        Equation("Error", [error, r"=-\partial L/\partial R_{left}=y-p"], preference_gradient, ["return"]),
        Equation(
            "Step",
            [weights, r"\leftarrow w+", rate, weight, error, r"\nabla(R_{left}-R_{right})"],
            update,
            ["errors =", "descend"],
        ),
    ]
    series = {"before": np.stack([chances, 1 - chances], 1), "after": np.stack([chances_after, 1 - chances_after], 1)}
    return Explanation(
        f"One of {len(model.members)} reward networks learns from {len(losses)} draws of {counted(choices, 'choice')}.",
        rule,
        [
            Ranking("Loss of each draw", losses),
            Bars("Chance", ["left", "right"], series, (u.targets < 0.5).astype(int), percent=True),
        ],
        len(losses),
        "draw",
        focus=int(losses.argmax()),
    )
