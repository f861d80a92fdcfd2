"""Rebuild saved_models/: a policy for every pair that learns, PPO's for each rig, and an LQR controller for each cart.

    python benchmarks/ship.py [TASK-ALGORITHM ...]

Each is trained on its `tuned` preset, trying the next seed if one fails. Its score is the greedy mean over 1,000 starts
that played no part in training or in choosing it. Two more are trained in an imperfect world: see `VARIANTS`.
"""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from learning import is_rig, pairs

from upright.agents.policies.lqr import lqr_policy
from upright.agents.support.disk import SAVED_MODELS
from upright.agents.training.config import resolve
from upright.agents.training.evaluation import evaluate, scored, with_score
from upright.agents.training.expectations import expectation
from upright.agents.training.run import Run
from upright.sim.catalogue import TASKS

EPISODES = 1000
SEEDS = range(100, 104)
LEARNT = {
    "swing-up": 500,
    "double-swing-up": 500,
    "lander-throttle": 0,
    "two-poles": 100,
    "jointed-pole": 100,
}  # a lower score is not worth watching
# Each task's best policies get longer runs than the preset's.
LANDER = {
    "steps": 4_000_000, "decay_steps": 4_000_000, "final_rate": 0.01, "eval_every": 40_000, "gamma": 0.997,
    "worlds": 32, "hidden": (128, 128), "input_gain": 2, "learning_rate": 0.001, "critic_speed": 2,
    "entropy_bonus": 0.001, "epochs": 5, "batch_size": 512,
}  # fmt: skip
LONG_LANDER = {
    "gamma": 0.999, "worlds": 256, "hidden": (96, 96), "learning_rate": 0.002, "entropy_bonus": 0.004, "epochs": 3,
    "batch_size": 2048, "rollout_steps": 64, "reward_scale": 0.05, "max_grad_norm": 1, "eval_every": 1_000_000,
}  # fmt: skip
PENDULUM = {"hidden": (64, 64), "gamma": 0.99, "eval_every": 200_000}
TD3 = {
    "learning_rate": 0.002,
    "critic_speed": 2,
    "lookahead": 2,
    "batch_size": 256,
    "target_blend": 0.05,
    "exploration": 0.3,
}
SWING = {"gamma": 0.986, "gae_lambda": 0.95, "entropy_bonus": 0.003, "critic_first": 30_000}


def lasting(steps, final_rate=0.01):
    return {"steps": int(steps), "decay_steps": int(steps), "final_rate": final_rate}


CHAMPIONS = {  # its settings, and the score at which no more seeds are tried
    "lander-ppo": (LANDER | LONG_LANDER | lasting(6e7, 0), 289),
    "lander-throttle-ppo": (LANDER, 283),
    "pendulum-ppo": (
        PENDULUM | {"learning_rate": 0.003, "gae_lambda": 0.9, "batch_size": 512, "epochs": 4} | lasting(6e6),
        -160,
    ),
    "pendulum-td3": (PENDULUM | TD3 | lasting(8e5), -160),
    "swing-up-ppo": (SWING | lasting(8e6, 0.02), 878),
    "double-swing-up-ppo": (lasting(2e7), 880),
}


WINDY = {"wind": 15, "turbulence": 1.5, "history": 2, "hidden": (64, 64), "input_gain": 2, "critic_speed": 2}
SHOVED = {
    "pushes": 1.2, "vary": 0.1, "track": 1.2, "learning_rate": 0.004, "gamma": 0.99, "hidden": (32, 32), "worlds": 64,
    "rollout_steps": 64, "batch_size": 512, "gae_lambda": 0.95, "eval_every": 300_000, "until_solved": False,
}  # fmt: skip
VARIANTS = {  # its task, its settings in training, and the task settings that it ships with in place of those
    "lander-ppo-windy": ("lander", LONG_LANDER | WINDY | lasting(4e7, 0), {}),
    # Half the track teaches it to brake hard, and so to take several shoves in a row.
    "cartpole-ppo-robust": ("cartpole", SHOVED | lasting(3e6), {"track": 2.4, "pushes": 0.7}),
}


def build_variant(name):
    task, settings, shipped_with = VARIANTS[name]
    run = Run(resolve(task, "ppo", settings, {"seed": SEEDS[0]}))
    run.advance()
    ship_variant(name, run.history.snapshots[-1].policy, shipped_with)


def ship_variant(name, policy, task_settings):
    policy = with_score(replace(policy, task_settings=policy.task_settings | task_settings), EPISODES)
    policy.save(SAVED_MODELS / f"{name}.safetensors")
    print(f"{name}: {policy.score:.1f}", flush=True)


def champion(name, algorithm):
    """A hundred episodes cannot tell good policies apart, so the last few are compared on 2,000 more."""
    (settings, enough), finalists = CHAMPIONS[f"{name}-{algorithm}"], []
    for seed in range(SEEDS[0], SEEDS[0] + 6):
        run = Run(resolve(name, algorithm, settings, {"seed": seed}))
        run.advance()
        last = [run.best, *(snapshot.policy for snapshot in run.history.snapshots[-3:])]
        finalists += [scored(policy, evaluate(policy, 2000, 10**6, policy.task)) for policy in last]
        if (best := max(finalists, key=lambda policy: policy.score)).score >= enough:
            break
    return best


def robust(policy):
    """With only one start, a policy can land a millimetre from a crash. It has to land in both kinds of physics."""
    return (
        not (policy.task.deterministic and policy.task.judge())
        or abs(evaluate(policy, 1, task=policy.task).mean - policy.score) < 5
    )


def build(name, algorithm):
    task = TASKS[name]
    if algorithm == "lqr":
        policy = lqr_policy(task)
    elif f"{name}-{algorithm}" in CHAMPIONS:
        policy = champion(name, algorithm)
    else:
        runs = []
        usual = expectation(name, algorithm)
        if task.finite and not usual.solved:
            return
        for seed in SEEDS:
            runs.append(run := Run(resolve(task, algorithm, {"seed": seed})))
            run.advance()
            if not robust(run.best):
                runs.pop()
                continue
            is_good_enough = usual and not usual.solved and run.best.score >= LEARNT.get(name, math.inf)
            if run.solved or is_good_enough:
                break
        policy = max((run.best for run in runs), key=lambda best: best.score)
    policy = with_score(policy, EPISODES)
    if policy.score >= LEARNT.get(name, -math.inf) and not (task.finite and not any(run.solved for run in runs)):
        policy.save(SAVED_MODELS / f"{name}-{algorithm}.safetensors")
    print(f"{name} {algorithm}: {policy.score:.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="names such as lander-ppo; all by default")
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    learnt = [(name, algorithm) for name, algorithm in pairs() if algorithm == "ppo" or not is_rig(name)]
    every = [*learnt, *((name, "lqr") for name, task in TASKS.items() if task.preset_table == "carts")]
    chosen = [pair for pair in every if not args.only or "-".join(pair) in args.only]
    with ProcessPoolExecutor(args.workers) as pool:
        list(pool.map(build, [name for name, _ in chosen], [algorithm for _, algorithm in chosen]))
        list(pool.map(build_variant, [name for name in VARIANTS if not args.only or name in args.only]))


if __name__ == "__main__":
    main()
