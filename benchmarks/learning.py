"""How often, and how soon, each `tuned` preset solves each task. Rewrites assets/expectations.json.

    python benchmarks/learning.py [--tasks T ...] [--algorithms A ...]

Seeds count up from 0; tuning used others. `--table` only prints what is on record.
"""

import argparse
import json
import statistics
from concurrent.futures import ProcessPoolExecutor

from filelock import FileLock

from upright.agents.algorithms.catalogue import ALGORITHMS, able_to_learn
from upright.agents.support.disk import ASSETS, home
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.sim.catalogue import TASKS

RECORD = ASSETS / "expectations.json"


TABULAR = ("value-iteration", "policy-iteration", "monte-carlo", "sarsa", "q-learning", "dyna-q")


def pairs():
    """Monte Carlo and SARSA are measured on the tables and the balancing carts."""
    for name, task in TASKS.items():
        yield from ((name, one) for one in able_to_learn(task) if not ("lander" in name and one in TABULAR[2:4]))


def seeds(task, algorithm):
    if TASKS[task].finite:
        return 10 if algorithm in TABULAR else 3
    if algorithm in TABULAR[2:4] and task != "cartpole":
        return 3
    if task == "double-swing-up":
        return 5 if algorithm == "ppo" else 3
    if TASKS[task].action_space.continuous:
        return 10 if task == "pendulum" or algorithm in ("ppo", "sac") else 5 if algorithm == "td3" else 3
    if TASKS[task].preset_table == "carts" or algorithm in ("ppo", "dqn", "double-dqn"):
        return 10
    return 5


def measure(task, algorithm):
    runs = []
    for seed in range(seeds(task, algorithm)):
        runs.append(run := Run(resolve(task, algorithm, {"seed": seed, "until_solved": True})))
        run.advance()
    solved = [run for run in runs if run.solved]
    speed = sum(run.steps for run in runs) / sum(run.train_seconds for run in runs)
    row = {
        "runs": len(runs),
        "solved": len(solved),
        "seconds": float(f"{statistics.median(run.train_seconds for run in solved):.2g}") if solved else None,
        "steps": round(statistics.median(run.steps for run in solved)) if solved else None,
        "best": None if solved else float(f"{statistics.median(run.best.score for run in runs):.3g}"),
    }
    each = " ".join(f"{run.train_seconds:.2f}" if run.solved else f"(best {run.best.score:.0f})" for run in runs)
    longest = max(run.train_seconds + run.eval_seconds for run in runs)
    print(
        f"{task} {algorithm}: {each} s; the longest with its evaluations {longest:.3g} s; "
        f"the whole budget is {run.config.options.steps / speed:.0f} s",
        flush=True,
    )
    with FileLock(home("learning.lock")):
        table = json.loads(RECORD.read_text())
        table.setdefault(task, {})[algorithm] = row
        RECORD.write_text(json.dumps(table, indent=1, sort_keys=True) + "\n")


def cell(row):
    ending = f", {row['seconds']:g} s" if row["solved"] else f", best {row['best']:g}" if "best" in row else ""
    return f"{row['solved']}/{row['runs']}{ending}"


def print_table():
    table = json.loads(RECORD.read_text())
    for kind in ((False, False), (True, False), (False, True)):
        tasks = [name for name, task in TASKS.items() if (task.action_space.continuous, task.finite) == kind]
        print("\n| | " + " | ".join(tasks) + " |\n" + "|---" * (len(tasks) + 1) + "|")
        for algorithm in able_to_learn(TASKS[tasks[0]]):
            rows = [table.get(task, {}).get(algorithm) for task in tasks]
            print(f"| {algorithm} | " + " | ".join(cell(row) if row else "" for row in rows) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=list(TASKS))
    parser.add_argument("--algorithms", nargs="+", default=list(ALGORITHMS))
    parser.add_argument("--workers", type=int)
    parser.add_argument("--table", action="store_true")
    args = parser.parse_args()
    if not args.table:
        chosen = [
            (task, algorithm) for task, algorithm in pairs() if task in args.tasks and algorithm in args.algorithms
        ]
        with ProcessPoolExecutor(args.workers) as pool:
            list(pool.map(measure, *zip(*chosen, strict=True)))
    print_table()


if __name__ == "__main__":
    main()
