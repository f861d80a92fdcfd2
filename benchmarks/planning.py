"""Model-predictive control on its `tuned` presets: its scores, and the share of one core that it needs in real time.

    python benchmarks/planning.py [TASK[:EPISODES] ...] [--ship]

The best shipped policy plays the same starts, on which the presets were not tuned. With --ship, the planners of
`SHIPPED` are saved to saved_models/.
"""

import argparse
import time

from figures import publish, rounded

import upright
from upright.agents.files import library
from upright.agents.support.disk import SAVED_MODELS
from upright.agents.training.evaluation import scored
from upright.agents.training.planner import planner
from upright.sim.catalogue import TASKS

FIRST_SEED = 5000
SHIPPED = ("swing-up", "lander-throttle", "hopper")


def measure(name, episodes, ship):
    policy = planner(name)
    upright.evaluate(policy, 1, max_steps=2)  # compiling stays off the clock
    started = time.process_time()
    scores = upright.evaluate(policy, episodes, FIRST_SEED)
    share = (time.process_time() - started) / (scores.steps * policy.task.step_seconds)
    learnt = [entry for entry in library.entries("shipped") if entry.task == name and entry.algorithm != "mpc"]
    best = max((entry for entry in learnt if not entry.variant), key=lambda entry: entry.score)
    cells = {
        "Episodes": str(episodes),
        "Score": rounded(scores.mean, 4 if abs(scores.mean) >= 100 else 3),
        "Best trained policy": rounded(upright.evaluate(best.path, episodes, FIRST_SEED).mean, 4),
        "Share of a core": f"{share:.1%}",
    }
    publish("planning", f"`{name}`", cells)
    if ship and name in SHIPPED:
        scored(policy, scores).save(SAVED_MODELS / f"{name}-mpc.safetensors")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=[name for name, task in TASKS.items() if task.planning])
    parser.add_argument("--ship", action="store_true")
    args = parser.parse_args()
    for wanted in args.tasks:
        name, _, episodes = wanted.partition(":")
        measure(name, int(episodes or 100), args.ship)


if __name__ == "__main__":
    main()
