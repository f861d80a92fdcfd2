"""How few real steps PETS needs to solve a task, and how much CPU time. It also rewrites the window's forecasts.

python benchmarks/pets.py [--tasks T ...] [--seeds N]
"""

import argparse
from functools import partial

from figures import publish, quartiles, rounded
from learning import median_steps, record_forecast, train_seeds

BUDGETS = {"pendulum": (600,), "swing-up": (1750, 6000)}  # of real steps; a run is given the last
MOST_SECONDS = 120


def measure(task, seeds):
    results = train_seeds(task, "pets", seeds, partial(print, flush=True), steps=BUDGETS[task][-1])
    solved = [one for one in results if one.solved and one.seconds <= MOST_SECONDS]
    counts = [f"{sum(one.steps <= most for one in solved)}/{len(results)} by {most:,}" for most in BUDGETS[task]]
    steps = [one.steps for one in solved] or [0]
    cells = {
        "Solved, by real steps": "; ".join(counts),
        "Fewest and most steps": f"{min(steps):,}–{max(steps):,}",
        "CPU time": quartiles([one.seconds for one in results], "s"),
        "Slowest": f"{rounded(max(one.seconds for one in results))} s",
        "Test scores": " to ".join(rounded(pick(one.best for one in results), 3) for pick in (min, max)),
    }
    publish("pets", task, cells)
    record_forecast(task, "pets", results, median_steps(results))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=list(BUDGETS), choices=list(BUDGETS))
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    for task in args.tasks:
        measure(task, args.seeds)


if __name__ == "__main__":
    main()
