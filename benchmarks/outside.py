"""The default settings on Gymnasium's environments.

    python benchmarks/outside.py [tuned] [held-out] [walker] [--seeds N]

The defaults were chosen on the environments in `TUNED_ON` and on BipedalWalker-v3, with other seeds. Those in
`HELD_OUT` played no part in that. The last of them needs gymnasium[mujoco].
Times are CPU seconds, and include evaluations.
"""

import argparse
import contextlib
from dataclasses import replace
from time import process_time

import gymnasium
import numpy as np
from figures import SEEDS, publish, rounded

from upright.agents.algorithms.catalogue import get_algorithm
from upright.agents.training.config import resolve
from upright.agents.training.evaluation import with_test_score
from upright.agents.training.run import Run
from upright.sim.catalogue import get_task

TUNED_ON = ("Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0")
HELD_OUT = ("CartPole-v1", "Pendulum-v1", "LunarLander-v3", "InvertedPendulum-v5")
ALGORITHMS = ("ppo", "dqn", "sac")
OWN_LINES = {"Pendulum-v1": -200, "BipedalWalker-v3": 250}  # Gymnasium gives the first none, and the second 300
MOST_SECONDS = 300


def line_of(name):
    return OWN_LINES.get(name, gymnasium.spec(name).reward_threshold)


def outside(name):
    """The id, or a factory where it needs a line of its own or stands for a built-in task, which has presets."""
    if get_task(name).external and name not in OWN_LINES:
        return name

    def make():
        return gymnasium.make(replace(gymnasium.spec(name), reward_threshold=line_of(name)))

    make.__name__ = make.__qualname__ = name.partition("-")[0]
    return make


def trained(name, algorithm, seed):
    """Whether a run reached its line on fresh starts, its score there, and the steps and seconds that it took."""
    began = process_time()
    with contextlib.closing(Run(resolve(outside(name), algorithm, {"seed": seed, "until_solved": True}))) as run:
        while run.outcome is None and process_time() - began < MOST_SECONDS:
            run.advance(0.2)
        seconds = process_time() - began
        score = (run.best if run.outcome else with_test_score(run.best)).score
        print(f"{name} {algorithm}, seed {seed}: {score:.1f} after {run.steps:,} steps and {seconds:.1f} s", flush=True)
        return run.solved, score, run.steps, seconds


def measure(table, name, algorithm, seeds):
    """Publish one row. It is published again after each seed, since a row may take many minutes."""
    results = []
    first = int(name == "BipedalWalker-v3")  # its seed 0 guided the defaults
    for seed in SEEDS[first : first + seeds]:
        results.append(trained(name, algorithm, seed))
        reached, scores, steps, seconds = np.array(results).T
        cells = {
            "Line": rounded(line_of(name), 3),
            "Reached": f"{int(reached.sum())}/{len(results)}",
            "Lowest score": rounded(scores.min(), 3),
            "Median steps": rounded(np.median(steps)),
            "Median CPU s": rounded(np.median(seconds)),
            "Most CPU s": rounded(seconds.max()),
        }
        publish(table, f"`{name} {algorithm}`", cells)


def measure_all(table, names, seeds):
    for name in names:
        for algorithm in ALGORITHMS:
            if not get_algorithm(algorithm).unsupported_reason(get_task(name)):
                measure(table, name, algorithm, seeds)


PARTS = {
    "tuned": lambda seeds: measure_all("outside", TUNED_ON, seeds),
    "held-out": lambda seeds: measure_all("outside-held-out", HELD_OUT, seeds),
    "walker": lambda seeds: measure("outside", "BipedalWalker-v3", "ppo", seeds),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    for part in args.parts:
        PARTS[part](args.seeds)
