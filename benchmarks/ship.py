"""Rebuild saved_models/: a policy for every task and algorithm, and an LQR controller for each cart.

    python benchmarks/ship.py [TASK-ALGORITHM ...]

Each is trained on its `tuned` preset, trying the next seed if one fails. Its score is the greedy mean over 1,000 starts
that played no part in training or in choosing it.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor

from upright.agents.algorithms.catalogue import ALGORITHMS
from upright.agents.policies.lqr import lqr_policy
from upright.agents.support.disk import SAVED_MODELS
from upright.agents.training.config import resolve
from upright.agents.training.evaluation import evaluate, with_score
from upright.agents.training.run import Run
from upright.sim.catalogue import TASKS

EPISODES = 1000
SEEDS = (100, 101, 102)
# The policy that the window opens on gets a far longer run than the preset's.
CHAMPION = {
    "steps": 4_000_000, "decay_steps": 4_000_000, "final_rate": 0.01, "eval_every": 40_000, "gamma": 0.997,
    "worlds": 32, "hidden": (128, 128), "input_gain": 2, "learning_rate": 0.001, "critic_speed": 2,
    "entropy_bonus": 0.001, "epochs": 5, "batch_size": 512,
}  # fmt: skip


def champion():
    """A hundred episodes cannot tell good policies apart, so the last few are compared on 300 more."""
    run = Run(resolve("lander", "ppo", CHAMPION, {"seed": SEEDS[0]}))
    run.advance()
    finalists = [run.best, *(snapshot.policy for snapshot in run.history.snapshots[-3:])]
    return max(finalists, key=lambda policy: evaluate(policy, 300, seed=10**6).mean)


def build(name, algorithm):
    task = TASKS[name]
    if algorithm == "lqr":
        policy = lqr_policy(task)
    elif (name, algorithm) == ("lander", "ppo"):
        policy = champion()
    else:
        runs = []
        for seed in SEEDS[: 1 if algorithm == "q-learning" else None]:
            runs.append(run := Run(resolve(task, algorithm, {"seed": seed})))
            run.advance()
            if run.solved:
                break
        policy = max((run.best for run in runs), key=lambda best: best.score)
    policy = with_score(policy, EPISODES)
    policy.save(SAVED_MODELS / f"{name}-{algorithm}.safetensors")
    print(f"{name} {algorithm}: {policy.score:.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="names such as lander-ppo; all by default")
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    pairs = [
        (name, algorithm)
        for name, task in TASKS.items()
        for algorithm in [*ALGORITHMS, *["lqr"] * (task.preset_table == "carts")]
    ]
    pairs = [pair for pair in pairs if not args.only or "-".join(pair) in args.only]
    with ProcessPoolExecutor(args.workers) as pool:
        list(pool.map(build, *zip(*pairs, strict=True)))


if __name__ == "__main__":
    main()
