"""Copies of a Gymnasium environment, stepped one after another."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import notify
from upright.sim.core.model import Model
from upright.sim.core.task import Physics, Task

from .generators import put_back
from .guest import Guest
from .scene import PictureScene
from .scouting import ENDLESS_LIMIT


def model_of(env: Any) -> Model | None:
    """The toy-text environments give theirs as `P`: for each state and action, (chance, next state, reward, ends).

    A wrapper hides it, as it should: it may have changed the rules.
    """
    table, starts = (getattr(env, name, None) for name in ("P", "initial_state_distrib"))
    seen, acts = env.observation_space, env.action_space
    plain = all(isinstance(one, gymnasium.spaces.Discrete) and not one.start for one in (seen, acts))
    if not plain or table is None or np.array(starts).shape != (seen.n,):
        return None
    try:
        listed = [list(table[state][action]) for state in range(seen.n) for action in range(acts.n)]
        width = max(map(len, listed))
        padded = np.array([one + [(0, 0, 0, True)] * (width - len(one)) for one in listed], float)
        chances, to, rewards, ends = padded.T.transpose(0, 2, 1).reshape(4, seen.n, acts.n, width).copy()
    except (LookupError, TypeError, ValueError):  # its `P` is something else
        return None
    if not (np.allclose(chances.sum(-1), 1) and np.isin(to, range(seen.n)).all()):
        return None
    return Model(chances, to.astype(np.int64), rewards, ends > 0, np.array(starts, float), np.arange(seen.n))


# Gymnasium does not say whether an ending is a goal or a failure. For its own environments we know.
_ENDINGS = {
    "AcrobotEnv": (True, "Swung above the line"),
    "MountainCarEnv": (True, "Reached the flag"),
    "Continuous_MountainCarEnv": (True, "Reached the flag"),
    "CartPoleEnv": (False, "The pole fell, or the cart left the track"),
    "TaxiEnv": (True, "Delivered the passenger"),
    "CliffWalkingEnv": (True, "Reached the goal"),
}


class GymPhysics(Physics):
    def __init__(self, task: Task, count: int, guest: Callable[[], Guest]) -> None:
        super().__init__(task, count)
        self.task, self.guests = task, [guest() for _ in range(count)]
        self._guard = task.max_steps if task.open_ended and task.max_steps >= ENDLESS_LIMIT else 0  # less is the user's
        self._scores, self._most = [0.0] * count, [0.0] * count  # the latter is the largest reward before the last
        self._infos: list[Mapping[str, Any]] = [{}] * count

    def reset(self, index: int, seed: int) -> None:
        self._scores[index] = self._most[index] = self.rewards[index] = 0.0
        self.obs[index] = self.guests[index].reset(seed)

    @put_back()
    def step(self, actions: Array, active: Array) -> None:
        for i in np.flatnonzero(active).tolist():
            self._most[i] = max(self._most[i], self.rewards.item(i))
            self.obs[i], reward, terminated, truncated, self._infos[i] = self.guests[i].step(actions[i])
            self.rewards[i], self.terminated[i], self.truncated[i] = reward, terminated, truncated
            self._scores[i] += reward
            if self.guests[i].steps == self._guard and not (terminated or truncated):
                notify(
                    f"{self.task.title} has no time limit, so an episode that had not ended was cut after "
                    f"{self._guard:,} steps. The setting {self.task.params.limit} moves that."
                )

    def close(self) -> None:
        for guest in self.guests:
            guest.close()

    def ending(self, index: int) -> tuple[bool | None, str]:
        """With no evidence either way, an ending is neither good nor bad."""
        info, guest, words = self._infos[index], self.guests[index], super().ending(index)[1]
        kind, ended, last = type(guest.core), self.terminated[index], self.rewards.item(index)
        if (success := info.get("is_success", info.get("success"))) is not None:
            return bool(success), "Reached the goal" if success else words
        if ended and kind.__module__.startswith("gymnasium.") and kind.__name__ in _ENDINGS:
            return _ENDINGS[kind.__name__]
        if (goal := self.task.solved_score) is not None and self._scores[index] >= goal:
            return True, "Reached the solved line"
        if ended and last > 2 * self._most[index] and last > 0 < self._scores[index] + last:
            return True, f"Ended with a reward of {last:+.3g}"
        if guest.steps == self._guard and not (ended or self.truncated[index]):
            return None, f"Cut after {self._guard:,} steps"
        return None, words

    def scene(self, index: int, action: Any) -> PictureScene:
        """No picture: an environment's own renderer may start SDL's display, so another process draws it."""
        return PictureScene(None)
