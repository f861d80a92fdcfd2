"""Search for a `tuned` preset with Optuna: the settings that solve a task in the least CPU time.

    python benchmarks/tune.py two-poles ppo --seconds 120 --cap 3

Tuning draws its seeds from 1,000,000 up. `learning.py` reports on others.
"""

import argparse
import itertools
import json
import math
import statistics

import optuna

from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.sim.catalogue import get_task

SEEDS = itertools.count(1_000_000)


def suggest(trial, task, algorithm):
    def one_of(name, *choices):  # ordered choices, so that the search can tell near from far
        return choices[trial.suggest_int(name, 0, len(choices) - 1)]

    def log(name, low, high):
        return float(f"{trial.suggest_float(name, low, high, log=True):.2g}")

    if algorithm == "cem":
        return {
            "population": one_of("population", 30, 50, 100, 200),
            "trials": one_of("trials", 1, 2, 4),
            "elite_share": one_of("elite_share", 0.05, 0.1, 0.2),
            "added_variance": log("added_variance", 0.002, 1),
            "fade_generations": one_of("fade_generations", 50, 100, 200),
            "full_covariance": one_of("full_covariance", False, True),
            "shared_starts": one_of("shared_starts", False, True),
            "input_gain": one_of("input_gain", 1, 3, 10),
        }
    values = {
        "gamma": one_of("gamma", 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995),
        "input_gain": one_of("input_gain", 0.5, 1, 1.5, 2, 3, 4),
        "worlds": one_of("worlds", 4, 8, 16, 32, 64),
    }
    if algorithm in ("q-learning", "dqn", "double-dqn"):
        values["explore_steps"] = one_of("explore_steps", 2000, 5000, 10_000, 30_000, 100_000)
        values["epsilon_end"] = one_of("epsilon_end", 0.01, 0.05, 0.1, 0.2)
    if algorithm == "q-learning":
        return values | {
            "learning_rate": log("learning_rate", 0.05, 1),
            "tilings": one_of("tilings", 16, 32, 64),
            "start_value": one_of("start_value", 0, 20, 50, 100),
        }
    values |= {
        "hidden": one_of("hidden", [32], [64], [32, 32], [64, 64]),
        "learning_rate": log("learning_rate", 5e-4, 3e-2),
        "reward_scale": one_of("reward_scale", 0.02, 0.05, 0.1, 0.3),
        "activation": one_of("activation", "tanh", "relu"),
    }
    if algorithm in ("td3", "sac"):
        values |= {
            "hidden": one_of("widths", [16, 16], [32, 32], [48, 48], [64, 64]),
            "activation": "relu",
            "critic_speed": one_of("critic_speed", 0.5, 1, 2, 4),
            "lookahead": one_of("lookahead", 1, 2, 3, 5, 8),
            "train_every": one_of("train_every", 2, 4, 8, 16),
            "batch_size": one_of("batch_size", 48, 96, 192),
            "target_blend": log("target_blend", 0.01, 0.5),
            "warmup_steps": one_of("warmup_steps", 500, 1000, 2000, 4000),
        }
        if algorithm == "td3":
            return values | {"exploration": one_of("exploration", 0.1, 0.2, 0.4, 0.6)}
        return values | {"temperature": log("temperature", 0.003, 0.3)}
    if task.action_space.continuous:
        values["action_deviation"] = one_of("action_deviation", 0.4, 0.6, 1, 1.5)
    if "dqn" in algorithm:
        return values | {
            "lookahead": one_of("lookahead", 1, 2, 3, 5, 8),
            "train_every": one_of("train_every", 4, 8, 16),
            "batch_size": one_of("batch_size", 64, 128),
            "target_blend": log("target_blend", 0.01, 0.3),
        }
    values["critic_speed"] = one_of("critic_speed", 0.5, 1, 2, 4, 8)
    values["entropy_bonus"] = one_of("entropy_bonus", 0, 0.001, 0.003, 0.01)
    if algorithm in ("a2c", "ppo"):
        values["gae_lambda"] = one_of("gae_lambda", 0.6, 0.8, 0.9, 0.95, 1)
    if algorithm == "a2c":
        values["rollout_steps"] = one_of("rollout_steps", 4, 8, 16, 32)
        values["standardise"] = one_of("standardise", False, True)
    if algorithm == "ppo":
        values["rollout_steps"] = one_of("rollout_steps", 16, 32, 64, 128)
        values["epochs"] = one_of("epochs", 2, 4, 8)
        values["batch_size"] = one_of("batch_size", 128, 256, 512)
        values["clip"] = one_of("clip", 0.2, 0.3, 0.4)
    return values


def cost(task, algorithm, values, cap):
    """The logarithm of the CPU seconds to solve. A run that fails within `cap` costs more, the lower it scored."""
    run = Run(resolve(task, algorithm, values, {"seed": next(SEEDS), "until_solved": True, "steps": 10**9}))
    while run.outcome is None and run.train_seconds < cap:
        run.advance(seconds=0.05)
    if run.solved:
        return math.log(run.train_seconds), True
    score, goal = run.best.score, run.task.solved_score
    return math.log(cap) + 2.5 - 1.5 * (score / goal if goal > 0 else goal / score), False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("algorithm")
    parser.add_argument("--seconds", type=float, default=60, help="how long to search")
    parser.add_argument("--cap", type=float, default=3, help="CPU seconds that one run may take")
    parser.add_argument("--seeds", type=int, default=3, help="runs for each trial")
    parser.add_argument("--set", type=json.loads, default={}, help='settings to hold, as {"eval_every": 500}')
    args = parser.parse_args()

    def objective(trial):
        values = suggest(trial, get_task(args.task), args.algorithm) | args.set
        trial.set_user_attr("values", values)
        costs = []
        for _ in range(args.seeds):
            spent, solved = cost(args.task, args.algorithm, values, args.cap)
            costs.append(spent)
            if not solved:
                break
        return statistics.mean(costs)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0, multivariate=True))
    study.optimize(objective, timeout=args.seconds)
    print(f"{args.task} {args.algorithm}: the best of {len(study.trials)} trials")
    for trial in sorted(study.trials, key=lambda trial: trial.value)[:4]:
        print(f"  {math.exp(trial.value):.3f} s {json.dumps(trial.user_attrs['values'])}", flush=True)


if __name__ == "__main__":
    main()
