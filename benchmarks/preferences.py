"""Whether scripted choosers teach their tricks, with every choice right and with a tenth of them wrong.

    python benchmarks/preferences.py [CHOOSER ...]

Each run's last policy plays 100 episodes that training never saw.
"""

import contextlib
import sys
import time

import numpy as np
from figures import publish, rounded

import upright
from upright.agents.preferences.scripted import CORNERS
from upright.agents.training.config import resolve
from upright.agents.training.run import Run

EPISODES = 100
SEEDS = range(400, 420)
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
    return policy.score >= 200, policy.score


def hovers(policy):
    """From 6 s until the time limit, the lander never leaves the corner."""
    distances = np.linalg.norm(observations_of(policy)[SETTLING_STEPS:, :, :2] - CORNERS["top-left"], axis=2)
    share = (distances < NEAR).all(0).mean()
    return share >= LEAST_SHARE, np.median(np.nan_to_num(distances, nan=np.inf))


def flips(policy):
    """The body turns backwards through a whole turn, and a second later the hopper has still not fallen."""
    names = [one.name for one in policy.task.observation_space.variables]
    seen = observations_of(policy)
    angles = np.unwrap(np.arctan2(seen[..., names.index("body sine")], seen[..., names.index("body cosine")]), axis=0)
    turns = angles / (2 * np.pi)
    is_up_later = ~np.isnan(turns[STEPS_UP_AFTER_A_FLIP:])
    share = ((turns[:-STEPS_UP_AFTER_A_FLIP] >= 1) & is_up_later).any(0).mean()
    return share >= LEAST_SHARE, np.nanmax(turns, 0).mean()


TRICKS = {"landing": ("lander", 300, lands), "top-left": ("lander", 150, hovers), "backflip": ("hopper", 450, flips)}


def note_times_of_asking(feedback, times):
    """Add to `times` the moment at which each pair is put to the scripted chooser."""
    choose = feedback.chooser

    def timed(left, right):
        times.append(time.perf_counter())
        return choose(left, right)

    feedback.chooser = timed


def measure(chooser, wrong_choices):
    task, comparisons, judge = TRICKS[chooser]
    settings = {"chooser": chooser, "comparisons": comparisons, "wrong_choices": wrong_choices}
    results, seconds, waits = [], [], []
    for seed in SEEDS:
        with contextlib.closing(Run(resolve(task, "ppo", settings, {"seed": seed}))) as run:
            asked_at = []
            note_times_of_asking(run.feedback, asked_at)
            started = time.process_time()
            run.advance()
            seconds.append(time.process_time() - started)
        waits.extend(np.diff(asked_at))
        results.append(judge(run.best))
        print(chooser, seed, *results[-1], flush=True)
    cells = {
        "Seeds that learn it": f"{sum(succeeded for succeeded, _ in results)}/{len(results)}",
        "Median figure": rounded(np.median([figure for _, figure in results]), 3),
        "CPU s a run": rounded(np.median(seconds)),
        "Longest wait for a pair, s": rounded(max(waits)),
    }
    publish("preferences", f"`{chooser}`, {comparisons} choices, {wrong_choices:.0%} wrong", cells)


if __name__ == "__main__":
    for name in sys.argv[1:] or TRICKS:
        for share in (0, 0.1):
            measure(name, share)
