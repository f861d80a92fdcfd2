"""What the readings cost, as a share of the CPU time that a run spends learning. Evaluation is left out of both.

    python benchmarks/readings.py

Each algorithm trains on its preset for its budget, or for `MOST_STEPS`. `Learner.readings` is timed apart from the
loss, entropy and exploration rate, which are recorded more often.
"""

import numpy as np
from figures import publish
from threadpoolctl import threadpool_limits

from upright.agents.algorithms.catalogue import able_to_learn
from upright.agents.algorithms.learner import Learner
from upright.agents.support.systems import work_seconds
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.sim.catalogue import TASKS

MOST_STEPS = {"dqn": 150_000, "double-dqn": 150_000}  # for any other, 600,000
PAIRS = [
    *(("cartpole", algorithm) for algorithm in able_to_learn(TASKS["cartpole"])),
    *(("pendulum", algorithm) for algorithm in ("ppo", "td3", "sac")),
    *(("lander", algorithm) for algorithm in ("ppo", "dqn")),
]
spent = {}


def time_calls(owner, name):
    """Add the time of each call of a method to `spent`."""
    method = getattr(owner, name)

    def timed(self):
        started = work_seconds()
        result = method(self)
        spent[name] = spent.get(name, 0) + work_seconds() - started
        return result

    setattr(owner, name, timed)


def shares(task, algorithm):
    """The shares of `Learner.readings`, and of all that the run records."""
    steps = min(resolve(task, algorithm).options.steps, MOST_STEPS.get(algorithm, 600_000))
    run = Run(resolve(task, algorithm, {"steps": steps}))
    spent.clear()
    run.advance()
    found = [spent[name] / run.train_seconds for name in ("readings", "_take_readings")]
    print(f"{task} {algorithm}: {found[0]:.1%} and {found[1]:.1%} of {run.train_seconds:.2f} s", flush=True)
    return found


if __name__ == "__main__":
    time_calls(Learner, "readings")
    time_calls(Run, "_take_readings")
    with threadpool_limits(1):
        table = np.array([shares(*pair) for pair in PAIRS])
    rows = (
        f"The readings' share of learning, on {len(PAIRS)} pairs",
        "The same with the loss, entropy and exploration rate, and storing them all",
    )
    for row, column in zip(rows, table.T, strict=True):
        result = f"Median {np.median(column):.1%}; at most {column.max():.1%}, for {' '.join(PAIRS[column.argmax()])}"
        publish("runs", row, {"Result": result})
