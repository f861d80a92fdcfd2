"""Many episodes at one instant, as arrays that the art draws in one go."""

from dataclasses import dataclass

import numpy as np

from upright.sim.core.arrays import Array

PLAYING, SUCCEEDED, FAILED, TIMED_OUT = range(4)  # how an episode stands
_FULL_ADVANTAGE = 1.5  # in deviations; it gets the last colour of the scale


@dataclass(frozen=True, eq=False)
class Crowd:
    """Episodes that are drawn behind the main one. A pose is a row of `Physics.poses`."""

    past: Array  # (step, episode, pose) over the last few steps; the latest is last
    share: float  # how far the screen is from the last but one of those steps to the last
    step_seconds: float
    labels: Array  # a number for each episode, which it keeps for as long as it is shown
    ages: Array  # seconds since each began
    endings: Array
    since_end: Array  # seconds, and 0 for one that is playing
    final_rates: Array  # how fast each pose was changing at its episode's end, per second
    fading: Array  # from 0 until an episode ends, to 1 when it is no longer shown
    generations: Array | None = None  # for a run's snapshots: from 0 for the first to 1 for the last
    elite: Array | None = None  # for a population: which are in its elite
    advantages: Array | None = None  # for GRPO's group: each return so far, standardised within the group

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def grades(self) -> Array | None:
        """Each episode's place on a scale of colours, from 0 to 1, if it is coloured by generation or by advantage."""
        if self.advantages is None:
            return self.generations
        return np.clip(0.5 + self.advantages / (2 * _FULL_ADVANTAGE), 0, 1)

    @property
    def poses(self) -> Array:
        """Each episode's pose on screen."""
        before, after = self.past[-2:]
        return np.asarray(before + (after - before) * self.share)

    def trails(self, seconds: float, stride: int = 1) -> Array:
        """The poses of the last so many seconds, as (step, episode, pose). They end with those on screen.

        A `stride` leaves out all but every so many steps, which is enough for a path that bends slowly.
        """
        steps = max(2, round(seconds / self.step_seconds))
        return np.concatenate([self.past[-steps:-1:stride], self.poses[None]])
