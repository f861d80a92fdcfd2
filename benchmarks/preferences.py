"""Do scripted choosers teach their tricks? Run: python benchmarks/preferences.py [TRICK ...] [NAME=VALUE ...]

`seeds=0,1,2` picks the seeds, and any other NAME is a setting, such as wrong_choices=0.1. Each run's last policy plays
100 episodes that training never saw.
"""

import contextlib
import sys
import time

import numpy as np

import upright
from upright.agents.preferences.scripted import CORNERS
from upright.agents.training.config import resolve
from upright.agents.training.run import Run

EPISODES = 100
SEEDS = "100,101,102,103,104"  # the settings were tuned on seeds below 100
NEAR = 0.25  # to the corner, in the lander's own units
SETTLING_STEPS = 300
STEPS_UP_AFTER_A_FLIP = 50
LEAST_SHARE = 0.8  # of the episodes, which must show the trick


def observations_of(policy):
    """An array of (step, episode, variable), which is NaN from an episode's terminal step on."""
    sim = upright.simulator(policy.task_name)
    states = sim.reset(list(range(EPISODES)))
    over = np.zeros(EPISODES, bool)
    seen = []
    for _ in range(policy.task.max_steps):
        states, _, terminated = sim.step(states, policy.act(sim.observe(states)))
        over |= terminated
        seen.append(np.where(over[:, None], np.nan, sim.observe(states)))
    return np.array(seen)


def lands(policy):
    """The mean score in Box2D reaches 200."""
    return policy.score >= 200, f"score {policy.score:.0f}"


def hovers(policy):
    """From 6 s until the time limit, the lander never leaves the corner."""
    distances = np.linalg.norm(observations_of(policy)[SETTLING_STEPS:, :, :2] - CORNERS["top-left"], axis=2)
    share = (distances < NEAR).all(0).mean()
    return share >= LEAST_SHARE, f"{share:.0%} hover, median distance {np.median(np.nan_to_num(distances, nan=2)):.2f}"


def flips(policy):
    """The body turns backwards through a whole turn, and a second later the hopper has still not fallen."""
    names = [one.name for one in policy.task.observation_space.variables]
    seen = observations_of(policy)
    angles = np.unwrap(np.arctan2(seen[..., names.index("body sine")], seen[..., names.index("body cosine")]), axis=0)
    turns = angles / (2 * np.pi)
    is_up_later = ~np.isnan(turns[STEPS_UP_AFTER_A_FLIP:])
    share = ((turns[:-STEPS_UP_AFTER_A_FLIP] >= 1) & is_up_later).any(0).mean()
    return share >= LEAST_SHARE, f"{share:.0%} flip, {np.nanmax(turns, 0).mean():.1f} turns an episode"


TRICKS = {"landing": ("lander", 300, lands), "top-left": ("lander", 150, hovers), "backflip": ("hopper", 450, flips)}


def main(arguments):
    settings = dict(one.split("=") for one in arguments if "=" in one)
    seeds = settings.pop("seeds", SEEDS).split(",")
    for chooser in [one for one in arguments if "=" not in one] or TRICKS:
        task, comparisons, judge = TRICKS[chooser]
        successes = 0
        for seed in seeds:
            config = resolve(task, "ppo", {"chooser": chooser, "comparisons": comparisons, "seed": seed}, settings)
            with contextlib.closing(Run(config)) as run:
                started = time.process_time()
                run.advance()
                seconds = time.process_time() - started
            succeeded, words = judge(run.best)
            successes += succeeded
            print(f"{chooser}, seed {seed}: {words}; {seconds:.1f} s", flush=True)
        print(f"{chooser} {settings}: {successes} of {len(seeds)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
