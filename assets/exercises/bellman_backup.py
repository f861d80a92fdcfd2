"""Value iteration gives each state the worth of its best action, over and over, until nothing changes.

    V(s) = max over actions of the sum over outcomes of  chance * (reward + gamma * V(next state))

Fill in the function. To check it, run `upright check` on this file, or drop the file on Upright's window.
"""

import numpy as np

EXERCISE = "bellman-backup"


def backup(values, outcomes, gamma):
    """Give one state's new value, as a number.

    values: a 1-D NumPy array, with every state's present value
    outcomes: for each action, a list of (chance, next_state, reward, terminated)
    gamma: the discount
    """
    # Hint: nothing follows an outcome that has terminated, whatever its next state's value.
    raise NotImplementedError


# ---- Teacher only: the starter ends here ----
# ruff: noqa: E402

from upright.app.course.homework.cases import GAMMAS, floats, kinds_of_values, one_of, random_rewards
from upright.app.course.homework.common_mistakes import ARGMAX, ENDINGS, FLOOR, MEAN, best_value, discounted_future
from upright.app.course.homework.results import result_of

ABOUT = "One backup of value iteration"
ORDER = 30
RUN = {"task": "rover", "algorithm": "value-iteration", "preset": "textbook", "max_sweeps": 100}
MISTAKES = (
    ENDINGS
    | MEAN
    | ARGMAX
    | FLOOR
    | {
        "unweighted": "You do not weigh each outcome by its chance.",
        "brackets": "You weigh the reward by its chance, but not the next value. Are brackets missing?",
        "not reset": "You carry one action's sum on into the next. Start each from 0.",
        "skips endings": "You skip the outcomes that end the episode, but their rewards count.",
        "bare reward": "You weigh the next value by its chance, but not the reward.",
        "first": "You discount the reward too, which should count in full.",
    }
)


def answer(values, outcomes, gamma, mistakes=()):
    def weighted(chance, next_state, reward, terminated):
        if "skips endings" in mistakes and terminated:
            return 0
        if "first" in mistakes:
            reward = gamma * reward
        if "unweighted" in mistakes:
            chance = 1
        future = discounted_future(values[next_state], terminated, gamma, mistakes)
        if "bare reward" not in mistakes:
            reward = chance * reward
        if "brackets" not in mistakes:
            future = chance * future
        return float(reward + future)

    q = np.array([sum(weighted(*outcome) for outcome in action) for action in outcomes])
    if "not reset" in mistakes:
        q = q.cumsum()
    return float(best_value(q, mistakes))


def _outcomes(rng, terminal):
    """One action's outcomes, given which states are terminal."""
    splits = [[1.0], [0.75, 0.25], [0.1, 0.8, 0.1], [1 / 3] * 3, [0.02, 0.3, 0.6, 0.08]]
    chances = splits[rng.integers(len(splits))]
    next_states = rng.integers(len(terminal), size=len(chances))
    rewards = random_rewards(rng, len(chances))
    return list(zip(chances, next_states.tolist(), rewards.tolist(), terminal[next_states].tolist(), strict=True))


def cases(rng):
    yield floats(2, 8), [[(1.0, 0, 1.0, False)], [(0.5, 0, 2.0, False), (0.5, 1, 4.0, False)]], 0.5
    yield floats(2, 8), [[(1.0, 0, 1.0, False)], [(0.75, 1, 4.0, True), (0.25, 0, 0.0, False)]], 0.5
    yield floats(-4, -8), [[(1.0, 0, -1.0, False)], [(1.0, 1, -2.0, False)]], 0.5
    yield floats(-40, -80), [[(1.0, 1, -1.0, False)], [(1.0, 0, -1.0, False)]], 0.9
    yield floats(4, 2), [[(0.25, 0, 0.0, False), (0.25, 0, 0.0, False), (0.5, 1, 1.0, False)]], 0.5
    yield floats(-4, 6), [[(1.0, 1, 0.0, True)], [(1.0, 0, -1.0, False)]], 1.0
    for values in (floats(0.5, 0.25, 0.75), floats(0.25, 0.75, 0.5), floats(-0.5, -0.25, -0.75)):
        yield values, [[(1.0, next_state, 0.0, False)] for next_state in range(3)], 0.5  # the actions are close
    for states, actions in ((3, 2), (4, 3), (6, 4), (9, 4), (16, 6)):
        for values in kinds_of_values(rng, states):
            terminal = rng.random(states) < (0.3 if rng.random() < 0.6 else 0.0)
            yield values, [_outcomes(rng, terminal) for _ in range(actions)], one_of(rng, *GAMMAS)


def agent(function):
    from upright.agents.algorithms.value_iteration import ValueIteration

    class Agent(ValueIteration):
        """Value iteration, with the student's backup."""

        def backup(self, state):
            actions = zip(*(part[state].tolist() for part in self.model.outcomes), strict=True)
            outcomes = [[one for one in zip(*action, strict=True) if one[0]] for action in actions]
            return result_of(function, (), self.v, outcomes, self.settings.gamma)

    return Agent
