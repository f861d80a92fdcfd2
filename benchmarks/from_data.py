"""What offline learning makes of 100,000 steps of poor lander policies, and what DAgger makes of an expert.

    python benchmarks/from_data.py

Each seed has a data set of its own. Scores are means over 100 test flights in Box2D.
"""

import statistics
import tempfile
from pathlib import Path
from time import process_time

from figures import SEEDS, publish, rounded

import upright
from upright.agents.files.data_set import DataSet
from upright.agents.training.config import resolve
from upright.agents.training.run import Run

STEPS = 100_000
OFFLINE = {  # the policy, its share of random actions, the learner's settings, and the number of seeds
    "`lander-ppo`, 20% random": ("lander-ppo", 0.2, {}, 5),
    "The same, with `conservative` 0": ("lander-ppo", 0.2, {"conservative": 0}, 3),
    "`lander-dqn`, 25% random": ("lander-dqn", 0.25, {}, 3),
    "`lander-novice`, an early PPO that seldom lands": ("lander-novice", 0.0, {}, 2),
}


def span(values):
    """The median, and in brackets the lowest and the highest."""
    middle, low, high = (rounded(round(pick(values)), 4) for pick in (statistics.median, min, max))
    return f"{middle} ({low} to {high})"


def offline(row, policy, epsilon, settings, seeds, folder):
    means, runs = [], []
    for seed in SEEDS[:seeds]:
        path = folder / f"{seed}.npz"
        means.append(DataSet(**upright.collect(policy, STEPS, out=path, epsilon=epsilon, seed=seed)).mean_return)
        runs.append(Run(resolve("lander", "dqn", {"data": str(path), "seed": seed} | settings)))
        runs[-1].advance()
    cells = {
        "The data's return": span(means),
        "Solved": f"{sum(run.solved for run in runs)}/{seeds}",
        "Best policy": span([run.best.score for run in runs]),
        "Last policy": span([run.last().score for run in runs]),
        "CPU s learning": rounded(statistics.median(run.train_seconds for run in runs)),
    }
    publish("offline", row, cells)


def dagger(expert, task, seeds=3):
    began = process_time()
    scores = [upright.teach(expert=expert, task=task, seed=seed).score for seed in SEEDS[:seeds]]
    cells = {"The pupil's score": span(scores), "CPU s, with its tests": rounded((process_time() - began) / seeds)}
    publish("dagger", f"`{expert}` on `{task}`", cells)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for row, case in OFFLINE.items():
            offline(row, *case, Path(name))
    dagger("lander-ppo", "lander")
    dagger("mpc", "pendulum")
