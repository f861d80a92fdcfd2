"""Rebuild assets/rivals/: for each task, four snapshots of a run, from just above doing nothing to near the best.

python benchmarks/rivals.py [TASK ...]
"""

import sys
from dataclasses import replace

import numpy as np
from learning import is_rig

from upright.agents.files.library import best_shipped
from upright.agents.training.config import resolve
from upright.agents.training.evaluation import evaluate, with_score
from upright.agents.training.run import Run
from upright.app.course.rivals import NAMES, RIVALS
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.core.worlds import Worlds

SHARES = (0.07, 0.28, 0.52, 0.8)
SEEDS = range(200, 204)


def random_score(task):
    rng, space, size = np.random.default_rng(0), task.action_space, task.observation_space.size
    worlds = Worlds(task, 200, 0, np.zeros(size, "f4"), np.ones(size, "f4"), 1.0, in_rounds=True)
    while not worlds.round_over:
        worlds.step(rng.uniform(-1, 1, (200, space.size)) if space.continuous else rng.integers(space.size, size=200))
    return worlds.true_scores.mean()


def idle_score(task):
    episodes = [Episode(task, seed) for seed in range(100)]
    for episode in episodes:
        while not episode.done:
            episode.step(task.action_space.idle)
    return np.mean([episode.score for episode in episodes])


def snapshots(task, seed, enough):
    """Ever further apart, each with a quick score."""
    run = Run(resolve(task, "q-learning" if task.finite else "ppo", {"seed": seed, "eval_every": 10**9}))
    found = {}
    while run.outcome is None and max(found, default=-np.inf) < enough:
        run.advance(steps=max(8, run.steps // 25))
        policy = replace(run.policy(), critic=None, visits=None)
        found.setdefault(with_score(policy).score if task.finite else evaluate(policy, 60, 10**6, task).mean, policy)
    return found


def build(task):
    low, high = random_score(task), best_shipped(task.name).score
    low = min(low, 0) if task.finite else max(low, idle_score(task))  # a random walk gets out of the maze too
    targets, ladders = [low + share * (high - low) for share in SHARES], []
    for seed in SEEDS[: 1 if "swing" in task.name or is_rig(task.name) else None]:
        found = snapshots(task, seed, targets[-1] if is_rig(task.name) else low + 0.97 * (high - low))
        nearest = [min(found, key=lambda score, target=target: abs(score - target)) for target in targets]
        ladders.append((np.abs(np.subtract(nearest, targets)).sum(), [found[score] for score in nearest]))
    for old in (RIVALS / f"{task.name}-{name.lower()}.safetensors" for name in NAMES):
        old.unlink(missing_ok=True)
    below, gap = -np.inf, 0.03 * (high - low)
    for name, policy in zip(NAMES, min(ladders, key=lambda ladder: ladder[0])[1], strict=False):
        if below + gap < (policy := with_score(policy, 200)).score < high - gap:
            policy.save(RIVALS / f"{task.name}-{name.lower()}.safetensors")
            below = policy.score
            print(f"{task.name} {name}: {below:.2f} of {low:.2f} to {high:.2f}, at step {policy.steps:,}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or TASKS:
        build(TASKS[name])
