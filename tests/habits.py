"""Small environments, each with a habit that home-made ones have. In `Quiz`, eight right answers earn 8."""

import enum
import random
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Quiz(gymnasium.Env):
    """Say which of two doors is open."""

    observation_space = spaces.Box(0, 1, (2,))
    action_space = spaces.Discrete(2)
    questions, reward_threshold = 8, 7.9

    def draw(self):
        return int(self.np_random.integers(2))

    def show(self):
        return np.eye(2, dtype=np.float32)[self.door]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.asked, self.door = 0, self.draw()
        return self.show(), {}

    def step(self, action):
        right = action - self.action_space.start == self.door
        self.asked, self.door = self.asked + 1, self.draw()
        return self.show(), float(right), self.asked == self.questions, False, {}


def seeing(space, show):
    return type("Seeing", (Quiz,), {"observation_space": space, "show": lambda self: show(self.door)})


class FromGlobals(Quiz):
    def draw(self):
        drawn = random.getrandbits(1) + (random.gauss(0, 1) > 0) + np.random.randint(2)
        return int(drawn + self.action_space.sample()) % 2


class SeedsGlobals(Quiz):
    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)
        random.seed(seed)
        return super().reset(seed=seed)

    def draw(self):
        return (
            int(np.random.randint(2) + (random.gauss(0, 1) > 0) + (self.asked_before() and random.random() > 0.5)) % 2
        )

    def asked_before(self):
        return getattr(self, "np_random_seed", 0) % 2


class Unrepeatable(Quiz):
    def draw(self):
        return int(np.random.default_rng().integers(2))


class Sized(Quiz):
    def __init__(self, questions, pay=1, names=("left", "right"), gamma=0.5, max_steps=None, table=np.zeros(2)):  # noqa: B008
        self.questions, self.pay, self.action_names, self.given = questions, pay, names, (gamma, max_steps)

    def step(self, action):
        obs, reward, *rest = super().step(action)
        return obs, np.array([reward * self.pay]), *rest


class FromFive(Quiz):
    action_space = spaces.Discrete(2, start=5)


class Long(Quiz):
    questions, reward_threshold = 12_345, None


class Endless(Quiz):
    questions, reward_threshold = -1, None


class Tidy(Quiz):
    """Each copy that is open has a file in ./open."""

    fails_at = -1

    def __init__(self):
        self.mark = Path("open", f"{id(self)}-{np.random.default_rng().integers(2**60)}")
        self.mark.parent.mkdir(exist_ok=True)
        self.mark.touch()

    def step(self, action):
        print("chatter")
        self.fails_at -= 1
        if not self.fails_at:
            raise KeyError("a door")
        return super().step(action)

    def render(self):
        return np.full((2, 2, 3), float(self.door))

    def close(self):
        self.mark.unlink()


class TidyButFailing(Tidy):
    fails_at = 150


class Walker(Quiz):
    class Actions(enum.IntEnum):
        NORTH, EAST, SOUTH, WEST = range(4)

    metadata = {"render_modes": ["ansi"]}  # noqa: RUF012
    action_space = spaces.Discrete(4)
    observation_names = ("near", "far")

    def step(self, action):
        return self.show(), 10.0 if action == 1 else -1.0, action in (1, 2), False, {}

    def render(self):
        return "S.\n.G"


def make_quiz(questions=3):
    return Sized(questions)
