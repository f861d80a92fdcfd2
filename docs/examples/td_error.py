"""The TD error says how much better a step went than was expected.

    delta = reward + gamma * next_value - value

Fill in the function, and hand in this file.
"""

EXERCISE = "td-error"


def td_error(reward, value, next_value, terminated, gamma):
    """Give one step's TD error. `terminated` is true if the task ended the episode."""
    raise NotImplementedError


# ---- Teacher only: the starter ends here ----


def answer(reward, value, next_value, terminated, gamma, mistakes=()):
    if terminated and "past the end" not in mistakes:
        next_value = 0
    return reward + gamma * next_value - value


def ordinary_steps(rng):
    yield 1.0, 2.0, 4.0, False, 0.5  # the first wrong case is shown, so begin with an easy one
    for _ in range(20):
        yield *rng.normal(size=3).round(2), False, 0.9


def last_steps(rng):
    yield 1.0, 2.0, 4.0, True, 0.5
    for _ in range(20):
        yield *rng.normal(size=3).round(2), True, 0.9


PARTS = {
    "Ordinary steps": {"points": 3, "cases": ordinary_steps},
    "An episode's last step": {"points": 2, "cases": last_steps},
}
MISTAKES = {"past the end": "Nothing follows an episode's last step, so its next value is 0."}
