"""The compiled lander against Box2D: steps a second, and how each pilot fares in both from the same starts.

    python benchmarks/landers.py [--starts 1000] [NAME ...]

A shipped policy that trained in the compiled lander, and had learnt to exploit it, would show here. The others trained
in Box2D, and Gymnasium's scripted pilot was written for it.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from time import process_time

import gymnasium
import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic

import upright
from upright.agents.files import library
from upright.sim.catalogue import TASKS

FIRST_SEED = 3_000_000
PILOTS = {
    "scripted": ("lander", "LunarLander-v3"),
    "scripted-throttle": ("lander-throttle", "LunarLanderContinuous-v3"),
}


def flights(task, pilot, count):
    """Scores, crashes, and the physics' time for a step, its resets included."""
    physics, flying, scores, steps = task.physics(count), np.ones(count, bool), np.zeros(count), 0
    physics.reset(0, 0)  # loads its kernel
    seconds = -process_time()
    for index in range(count):
        physics.reset(index, FIRST_SEED + index)
    seconds += process_time()
    for _ in range(task.max_steps):
        actions = task.action_space.zeros(count)
        actions[flying] = pilot(physics.obs[flying])
        seconds -= process_time()
        physics.step(actions, flying)
        seconds, steps, scores = seconds + process_time(), steps + flying.sum(), scores + physics.rewards * flying
        if not (flying := flying & ~physics.terminated).any():
            break
    return scores, np.count_nonzero(physics.rewards == -100), seconds / steps


def scripted(env, observations):
    return [heuristic(env, obs) for obs in observations]


def compare(name, starts):
    if name in PILOTS:
        task, pilot = TASKS[PILOTS[name][0]], partial(scripted, gymnasium.make(PILOTS[name][1]))
    else:
        policy = upright.load_policy(library.find_file(name))
        task, pilot = policy.task, policy.act
    count = 1 if task.deterministic else starts
    (theirs, their_crashes, slow), (ours, our_crashes, fast) = (
        flights(one, pilot, count) for one in (task.judged, task.quick)
    )
    print(
        f"{name}: Box2D {theirs.mean():.1f}, compiled {ours.mean():.1f} ({ours.mean() - theirs.mean():+.1f}); "
        f"crashes {their_crashes} and {our_crashes}; {slow * 1e6:.1f} and {fast * 1e6:.2f} µs ({slow / fast:.0f}×)",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--starts", type=int, default=1000)
    args = parser.parse_args()
    names = args.names or [*PILOTS, *(one.name for one in library.entries("shipped") if "lander" in one.task)]
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(compare, starts=args.starts), names))


if __name__ == "__main__":
    main()
