"""The readings that a run records as it learns: what each is called, how to plot it, and what healthy looks like."""

from typing import NamedTuple


class Reading(NamedTuple):
    """One number that is recorded over a run. Its `key` names it in `History.diagnostics` and in files."""

    key: str
    label: str
    tooltip: str
    log: bool = False  # it wants a logarithmic axis
    share: bool = False  # it runs from 0 to 1


_ALL = (
    Reading(
        "predicted value",
        "Predicted value",
        "The return that the agent expects, on average, in the states that it learns from. Healthy: it levels off "
        "near the real discounted return. Far above that, the agent overrates itself.",
    ),
    Reading(
        "start value",
        "Predicted at the start",
        "The return that the agent expects at the start of an evaluation's episodes. Healthy: near the real return.",
    ),
    Reading(
        "real return",
        "Real return",
        "The discounted sum of the rewards that followed in those episodes, with no estimate in it. Healthy: the "
        "prediction at the start comes close to it.",
    ),
    Reading(
        "largest value",
        "Largest value",
        "The size of the largest prediction in an update, ignoring its sign. Healthy: it levels off at a return that "
        "the task can pay. Growth without end means that the values are exploding.",
        log=True,
    ),
    Reading(
        "loss",
        "Value loss",
        "Half the mean squared error of the predicted values, in scaled rewards. Healthy: it stays within a few powers "
        "of ten. It need not fall, because the targets move as the agent improves.",
        log=True,
    ),
    Reading(
        "explained variance",
        "Explained variance",
        "How much of the variation in the targets the predictions account for. Healthy: it climbs towards 1. At 0 or "
        "less, the predictions are no better than a constant. Values below −1 are shown as −1.",
    ),
    Reading(
        "gradient norm",
        "Gradient norm",
        "The length of the gradient of the network that chooses actions, before clipping. Healthy: it stays within a "
        "few powers of ten. Steady growth means instability, and a fall to nothing means that learning has stopped.",
        log=True,
    ),
    Reading(
        "critic gradient norm",
        "Critic's gradient norm",
        "The length of the critic's gradient, before clipping. Healthy: it stays within a few powers of ten. Steady "
        "growth means that the learning rate or the reward scale is too high.",
        log=True,
    ),
    Reading(
        "dead units",
        "Dead units",
        "The share of ReLU units that give 0 for every state in a sample, in the worst hidden layer. Healthy: under "
        "about a half. Near 1 the network cannot learn, which usually follows too high a learning rate.",
        share=True,
    ),
    Reading(
        "saturated units",
        "Saturated units",
        "The share of tanh outputs that are beyond ±0.99, in the worst hidden layer. Healthy: under about a half. Near "
        "1 little gradient gets through, because the learning rate, the inputs or the values are too large.",
        share=True,
    ),
    Reading(
        "entropy",
        "Entropy",
        "How random the policy is, in nats. Healthy: it falls slowly as the score rises. A quick fall while the score "
        "is still poor means that the policy has stopped exploring. For continuous actions it may be negative.",
    ),
    Reading(
        "kl",
        "KL divergence",
        "How far the policy has moved from the one that collected the experience. Healthy: about 0.001 to 0.05 for "
        "PPO, and less for methods that update once. Above 0.1 the steps are too large.",
        log=True,
    ),
    Reading(
        "clipped share",
        "Clipped share",
        "The share of PPO's samples whose probability ratio is outside the clip range, in the last epoch. Healthy: "
        "about 0.02 to 0.3. Much more means too high a learning rate or too many epochs.",
        share=True,
    ),
    Reading(
        "tied groups",
        "Tied groups",
        "The share of GRPO's groups whose episodes all earned the same, and so teach nothing. Healthy: low until the "
        "task is solved. Near 1 before that, no episode finds a reward.",
        share=True,
    ),
    Reading(
        "kl from start",
        "KL from the start",
        "How far the policy has moved from the one that the run started from. Healthy: it levels off, and sooner with "
        "a higher KL penalty.",
    ),
    Reading(
        "value gap",
        "Best value over the data's",
        "In a run from data: how far the best action's value is above that of the action in the data. Healthy: it "
        "stays small beside the values. Growth means that the agent trusts actions that it has never seen tried.",
    ),
    Reading(
        "cloning loss",
        "Cloning loss",
        "How far the policy's actions are from the ones that it is to copy: a cross-entropy for discrete actions, and "
        "a mean squared error for continuous ones. Healthy: it falls, and levels off.",
        log=True,
    ),
    Reading(
        "learnt return",
        "Learnt return",
        "In a run from choices: the learnt reward of the last 20 episodes. It is rescaled at each fit. Once the "
        "choices have stopped, a rise may only mean that the agent has found the reward's mistakes.",
    ),
    Reading(
        "preference loss",
        "Preference loss",
        "In a run from choices: how surprised the reward was by new choices, before it was fitted to them. Guessing "
        "gives 0.69. Healthy: a little below that, since the pairs are the hardest that could be found.",
    ),
    Reading("choices", "Choices", "In a run from choices: how many the reward has been fitted to."),
    Reading(
        "action spread",
        "Spread of actions",
        "How varied the policy's actions are over the states that it learns from. It is 0 if they are all the same, "
        "and 1 if they are as varied as they can be. Healthy: well above 0.",
        share=True,
    ),
    Reading(
        "success rate",
        "Success rate",
        "The share of the last 50 training episodes that succeeded, by the environment's is_success or else by a large "
        "last reward. Healthy: it rises with the return. If it falls as the return rises, the reward is being gamed.",
        share=True,
    ),
    Reading(
        "epsilon",
        "Chance of a random action (ε)",
        "How often the agent tries a random action. Healthy: it is still high when the first rewards are found.",
        share=True,
    ),
    Reading(
        "novelty",
        "Novelty",
        "How new the states that a curious agent learns from seem to it, where 1 is wholly new. Healthy: it falls, and "
        "rises for a while whenever the agent gets somewhere new.",
        log=True,
    ),
    Reading(
        "temperature",
        "Temperature (α)",
        "What SAC is paid for each unit of entropy. Healthy: it falls, and then levels off. Growth without end means "
        "that the target entropy is out of reach.",
        log=True,
    ),
    Reading(
        "model error",
        "Model error",
        "How far the model's predictions were from real steps that it had not yet learnt from, as a share of each "
        "variable's usual range. Healthy: it falls, and rises for a while whenever the agent gets somewhere new.",
        log=True,
    ),
    Reading(
        "disagreement",
        "Disagreement",
        "How much the ensemble's networks differed on those steps, in the same units. Healthy: it falls with the "
        "model error. Far below that error, the model is sure of something that is wrong.",
        log=True,
    ),
    Reading(
        "value error",
        "Value error",
        "The root mean squared difference between the agent's values and the true ones. Healthy: it falls. It stays "
        "above 0 while some states are seldom visited.",
    ),
    Reading(
        "episode length",
        "Episode length",
        "The mean number of steps in the last 20 episodes. Healthy: on the way to a goal, it falls and levels off.",
    ),
    Reading(
        "largest change",
        "Largest change",
        "The most that any value changed in a sweep. Healthy: it falls steadily, to the tolerance.",
        log=True,
    ),
    Reading(
        "spread",
        "Spread of the weights",
        "The deviation with which the next candidates are drawn. Healthy: it shrinks only as the score rises.",
        log=True,
    ),
    Reading("elite score", "Elite's score", "The mean score of a generation's best candidates. Healthy: it rises."),
    Reading(
        "elite shaped return",
        "Elite's shaped return",
        "The mean return of a generation's best candidates, in the reward that you designed. Healthy: it rises, and "
        "the task's own score rises with it.",
    ),
)
READINGS: dict[str, Reading] = {one.key: one for one in _ALL}


def reading(key: str) -> Reading:
    """The reading with this key. A plugin's own is labelled with its key."""
    return READINGS.get(key) or Reading(key, key, "A reading of the algorithm's own.")
