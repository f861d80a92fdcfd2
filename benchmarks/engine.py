"""Upright against itself: the two engines, a whole process, evaluation's share, a long run, teaching, and what ships.

python benchmarks/engine.py [PART ...] [--device cuda]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from time import perf_counter

import gymnasium
import numpy as np
import psutil
from gymnasium.envs.box2d.lunar_lander import heuristic
from threadpoolctl import threadpool_limits

import upright
from upright.agents.algorithms.catalogue import able_to_learn
from upright.agents.files.library import best_shipped
from upright.agents.files.replay import Replay
from upright.agents.networks.engine import Engine
from upright.agents.networks.network import random_layers
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.agents.training.teach import settings_to_continue, teach
from upright.agents.training.warm_up import warm_up
from upright.sim.catalogue import get_task

CARTS = ("cartpole", "two-poles", "jointed-pole")


def microseconds(act):
    for _ in range(3):
        act()
    started, count = perf_counter(), 0
    while perf_counter() - started < 0.4:
        act()
        count += 1
    return (perf_counter() - started) / count * 1e6


def finished(task, algorithm, start=None, /, **settings):
    run = Run(resolve(task, algorithm, settings), start)
    run.advance()
    return run


def engines(args):
    """One forward pass, one backward pass and one Adam step."""
    import torch

    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    shapes = [
        ((4, 20, 2), 1),
        ((4, 64, 64, 2), 256),
        ((4, 128, 128, 128, 2), 32),
        ((8, 256, 256, 4), 128),
        ((8, 1024, 1024, 4), 512),
    ]
    for sizes, batch in shapes:
        x, times = rng.standard_normal((batch, sizes[0]), np.float32), []
        for engine in (Engine(), Engine("torch", args.device)):
            network = engine.build(random_layers(sizes, "relu", 1, rng), "adam", 0)
            times.append(microseconds(lambda n=network, x=x: n.descend(n.forward(x) / len(x), 1e-6)))
        name, ratio = "-".join(map(str, sizes)), times[1] / times[0]
        print(f"{name}, batch {batch}: compiled {times[0]:,.0f} µs, torch {times[1]:,.0f} µs, ratio {ratio:.3g}")


def process(_):
    def once(seed):
        started = perf_counter()
        command = f"upright train cartpole ppo --until-solved --seed {seed}".split()
        subprocess.run([sys.executable, "-P", "-m", *command], check=True, capture_output=True)
        return perf_counter() - started

    print(f"upright train cartpole ppo --until-solved: {statistics.median(map(once, range(5))):.2f} s (median of 5)")


def evaluation(_):
    """Over a preset's whole budget, and when a run stops as soon as it has solved."""
    pairs = [
        (task, algorithm)
        for task in CARTS
        for algorithm in able_to_learn(get_task(task))
        if algorithm not in ("q-learning", "sarsa", "monte-carlo") or task == CARTS[0]
    ]
    for until_solved in (False, True):
        shares = {}
        for pair in (*pairs, ("lander", "ppo")):
            run = finished(*pair, until_solved=until_solved)
            shares[" ".join(pair)] = run.eval_seconds / (run.eval_seconds + run.train_seconds)
        worst = max(shares, key=shares.get)
        print(
            f"evaluation's share, {'until solved' if until_solved else 'whole budget'}: "
            f"median {np.median([*shares.values()]):.0%}, "
            f"most {shares[worst]:.0%} ({worst}), lander ppo {shares['lander ppo']:.0%}"
        )


def long_run(_):
    """A run of ten budgets beside a new one. They take turns, so that the machine's drift is the same for both."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtWidgets import QWidget

    from upright.app.gui.plots.run_plots import ReturnsPlot
    from upright.app.gui.services.context import AppContext
    from upright.app.gui.shell.application import make_application
    from upright.app.model.training.curves import Curves

    application, window = make_application(), QWidget()
    plot = ReturnsPlot(AppContext(window))
    plot.resize(560, 170)
    for task, algorithm in (("cartpole", "ppo"), ("two-poles", "dqn")):
        usual = resolve(task, algorithm).options.steps
        young, old = runs = [Run(resolve(task, algorithm, {"steps": 10 * usual})) for _ in range(2)]
        old.advance(steps=usual)
        memory = psutil.Process().memory_info().rss
        old.advance(steps=8 * usual)
        growth, before = (psutil.Process().memory_info().rss - memory) / 2**20, old.train_seconds
        for run in runs * 20:
            run.advance(steps=usual / 20)
        frames = []
        for run in runs:
            plot.runs.present = Curves.of(run)
            frames.append(microseconds(lambda: (plot.redraw(), plot.grab())) / 1000)
        print(
            f"{task} {algorithm}: {young.train_seconds / (old.train_seconds - before):.0%} of a new run's speed, "
            f"{growth:.1f} MB more memory, plot {frames[1]:.1f} ms against {frames[0]:.1f} ms"
        )
    application.quit()


def stock_episode(env, seed, pilot):
    obs, actions, score, over = env.reset(seed=seed)[0], [], 0.0, False
    while not over:
        actions.append(int(pilot(obs)))
        obs, reward, terminated, truncated, _ = env.step(actions[-1])
        score, over = score + reward, terminated or truncated
    return Replay(task="lander", seed=seed, actions=actions, score=score), reward == -100


def teaching(_):
    """Twenty demonstrations by Gymnasium's scripted pilot, then PPO from the clone against PPO from nothing."""
    env, usual, taught_steps = gymnasium.make("LunarLander-v3"), [], []
    for seed in range(3):
        replays = [stock_episode(env, 20 * seed + n, lambda obs: heuristic(env, obs))[0] for n in range(20)]
        started = perf_counter()
        taught = teach(replays, seed=seed)
        seconds = perf_counter() - started
        run = finished(
            "lander",
            "ppo",
            taught.policy,
            **settings_to_continue(taught.policy, "ppo") | {"seed": seed, "steps": 100_000},
        )
        evaluations = run.history.evaluations.rows
        taught_steps.append(evaluations["step"][run.solved_at] if run.solved else np.inf)
        usual.append(finished("lander", "ppo", seed=seed, until_solved=True).steps)
        scores = [upright.evaluate(snapshot.policy, 50, 10**6).mean for snapshot in run.history.snapshots]
        print(
            f"seed {seed}: clone {taught.after:.0f} in {seconds:.1f} s; under PPO, on 50 starts:",
            *(f"{s:.0f}" for s in scores),
        )
    print(f"steps to solve: {np.median(taught_steps):,.0f} from the clone, {np.median(usual):,.0f} from nothing")


def shipped(_):
    env, policy = gymnasium.make("LunarLander-v3"), upright.load_policy(best_shipped("lander").path)
    flights = [stock_episode(env, 2_000_000 + n, policy.act) for n in range(1000)]
    mean, crashes = np.mean([replay.score for replay, _ in flights]), sum(crashed for _, crashed in flights)
    print(f"best lander policy on stock LunarLander-v3: mean {mean:.1f}, {crashes} crashes in 1,000 starts")
    for task in CARTS:
        policy = upright.load_policy(best_shipped(task).path)
        scores = [
            upright.evaluate(policy, 100, 2_000_000, get_task(task, {"physics": p})).mean
            for p in ("equations", "pymunk")
        ]
        print(f"{task} {policy.algorithm}: {scores[0]:.1f} on the equations, {scores[1]:.1f} in pymunk")


def others(_):
    for task, algorithm in (("Acrobot-v1", "ppo"), ("MountainCar-v0", "q-learning")):
        scores = [upright.evaluate(finished(task, algorithm, seed=seed).best, 300).mean for seed in range(3)]
        print(f"{task} {algorithm}, seeds 0 to 2, on 300 fresh starts:", *(f"{score:.1f}" for score in scores))


def main():
    parts = {part.__name__: part for part in (engines, process, evaluation, long_run, teaching, shipped, others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--device", default="cpu", help="for the torch engine")
    args = parser.parse_args()
    warm_up()
    with tempfile.TemporaryDirectory() as home, threadpool_limits(1):
        os.environ["UPRIGHT_HOME"] = home
        for name in args.parts:
            parts[name](args)


if __name__ == "__main__":
    main()
