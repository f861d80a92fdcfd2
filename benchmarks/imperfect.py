"""An imperfect world: learning without speeds, the lander for wind, and the robust cart.

python benchmarks/imperfect.py [blind] [wind] [topple]
"""

import sys

import gymnasium
import numpy as np
from figures import SEEDS, publish, quartiles

import upright
from upright.agents.training.config import resolve
from upright.agents.training.run import Run

FIRST_SEED = 2_000_000
FLIGHTS = 500
ROUNDS = 100


def blind():
    for task in ("cartpole", "two-poles"):
        runs = [Run(resolve(task, "ppo", {"hide": "speeds", "history": 4, "seed": seed})) for seed in SEEDS]
        for run in runs:
            run.advance()
        steps = [run.best.steps for run in runs if run.solved]
        publish("imperfect-blind", f"`{task}`", {"Solved": f"{len(steps)}/{len(runs)}", "Steps": quartiles(steps)})


def flight(env, policy, seed):
    policy.reset()
    obs, score, over = env.reset(seed=seed)[0], 0.0, False
    while not over:
        obs, reward, terminated, truncated, _ = env.step(policy.act(obs))
        score, over = score + reward, terminated or truncated
    return score


def wind():
    env = gymnasium.make("LunarLander-v3", enable_wind=True, wind_power=15, turbulence_power=1.5)
    for name in ("lander-ppo", "lander-ppo-windy"):
        policy = upright.load_policy(name)
        scores = [flight(env, policy, FIRST_SEED + number) for number in range(FLIGHTS)]
        error = np.std(scores, ddof=1) / FLIGHTS**0.5
        publish("imperfect-wind", f"`{name}`", {"Mean": f"{np.mean(scores):.1f}", "Standard error": f"{error:.1f}"})


def is_toppled(policy, seed, strength):
    """A scripted player shoves the pole's tip three times in one direction, 0.2 to 1 s apart, and waits for 4 s."""
    rng = np.random.default_rng(seed)
    task = policy.task.perfect
    world = task.sandbox(task, seed)
    first, gap, direction = rng.integers(25, 50), rng.integers(10, 50), rng.choice([-1, 1])
    for step in range(first + 2 * gap + 200):
        if step in (first, first + gap, first + 2 * gap):
            world.aim(*world.top)
            world.shove(direction * strength * task.hardest_shove, 0)
        world.step(policy.greedy(world.obs))
        if world.fallen:
            return True
    return False


def topple():
    for name in ("cartpole-ppo", "cartpole-lqr", "cartpole-ppo-robust"):
        policy = upright.load_policy(name)
        cells = {}
        for strength in (0.7, 0.85, 1):
            falls = sum(is_toppled(policy, FIRST_SEED + number, strength) for number in range(ROUNDS))
            cells[f"Falls at {strength:.0%} strength"] = f"{falls}/{ROUNDS}"
        cells["Mean with `pushes=1`"] = f"{upright.evaluate(policy, 1000, FIRST_SEED, pushes=1, vary=0).mean:.0f}"
        publish("imperfect-topple", f"`{name}`", cells)


if __name__ == "__main__":
    for part in (blind, wind, topple):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
