"""How often, and how soon, each `tuned` preset solves each task. It also rewrites the window's forecasts.

    python benchmarks/learning.py [--tasks T ...] [--algorithms A ...] [--seeds N] [--workers N]

A pair whose first five seeds all fail is given no more, and has no time to solve.
"""

import argparse
import json
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

from figures import SEEDS, publish, quartiles, rounded

from upright.agents.algorithms.catalogue import ALGORITHMS, able_to_learn
from upright.agents.support.disk import ASSETS
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.sim.catalogue import TASKS

FORECASTS = ASSETS / "expectations.json"
FAILURES_TO_GIVE_UP = 5
FEW_EVALUATIONS = 10


class Result(NamedTuple):
    solved: bool
    seconds: float  # of CPU time, with evaluations
    steps: int
    best: float


def is_rig(task):
    return "rigs" in TASKS[task].preset_table.split()


def pairs():
    """Monte Carlo and SARSA have no presets for the landers. The rigs are measured with three algorithms.

    The algorithms that plan as they play are slow to evaluate, and have scripts of their own.
    """
    for name, task in TASKS.items():
        if is_rig(name):
            yield from ((name, one) for one in (("ppo",) if name == "triple-swing-up" else ("ppo", "sac", "cem")))
            continue
        left_out = ("monte-carlo", "sarsa") if "lander" in name else ()
        learners = [one for one in able_to_learn(task) if not ALGORITHMS[one].looks_ahead and one != "dagger"]
        yield from ((name, algorithm) for algorithm in learners if algorithm not in left_out)


def train_seeds(task, algorithm, seeds, on_result=lambda _: None, **options):
    results = []
    for seed in SEEDS[:seeds]:
        run = Run(resolve(task, algorithm, {"seed": seed, "until_solved": True} | options))
        run.advance()
        results.append(Result(run.solved, run.train_seconds + run.eval_seconds, run.steps, run.best.score))
        on_result(results[-1])
        if len(results) == FAILURES_TO_GIVE_UP and not any(one.solved for one in results):
            break
    return results


def median_steps(results):
    solved = [one.steps for one in results if one.solved]
    return round(statistics.median(solved)) if solved else None


def refined(task, algorithm, seeds, steps):
    """The steps to solve. If that was only a few evaluations, it is measured again with more of them."""
    config = resolve(task, algorithm)
    if steps is None or config.algorithm.plans or steps >= FEW_EVALUATIONS * config.options.eval_every:
        return steps
    gap = min(config.options.eval_every, max(steps // (2 * FEW_EVALUATIONS), 25))
    return median_steps(train_seeds(task, algorithm, seeds, eval_every=gap)) or steps


def measure(task, algorithm, seeds):
    results = train_seeds(task, algorithm, seeds)
    return results, refined(task, algorithm, seeds, median_steps(results))


def table_of(task):
    if is_rig(task):
        return "solving-rigs"
    if TASKS[task].finite:
        return "solving-tables"
    return "solving-continuous" if TASKS[task].action_space.continuous else "solving-discrete"


def record(task, algorithm, results, steps):
    solved = [one for one in results if one.solved]
    best = statistics.median(one.best for one in results)
    unit, scale = ("ms", 1000) if TASKS[task].finite else ("s", 1)
    cost = quartiles([scale * one.seconds for one in solved], unit) if solved else f"best {rounded(best, 3)}"
    publish(table_of(task), algorithm, {task: f"{len(solved)}/{len(results)}, {cost}"})
    record_forecast(task, algorithm, results, steps)


def record_forecast(task, algorithm, results, steps):
    solved = [one for one in results if one.solved]
    best = statistics.median(one.best for one in results)
    forecasts = json.loads(FORECASTS.read_text())
    forecasts.setdefault(task, {})[algorithm] = {
        "runs": len(results),
        "solved": len(solved),
        "steps": steps,
        "best": None if solved else float(f"{best:.3g}"),
    }
    FORECASTS.write_text(json.dumps(forecasts, indent=1, sort_keys=True) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=list(TASKS))
    parser.add_argument("--algorithms", nargs="+", default=list(ALGORITHMS))
    parser.add_argument("--seeds", type=int, default=len(SEEDS))
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    chosen = [(task, algorithm) for task, algorithm in pairs() if task in args.tasks and algorithm in args.algorithms]
    with ProcessPoolExecutor(args.workers) as pool:
        for pair, measured in zip(
            chosen, pool.map(partial(measure, seeds=args.seeds), *zip(*chosen, strict=True)), strict=True
        ):
            record(*pair, *measured)


if __name__ == "__main__":
    main()
