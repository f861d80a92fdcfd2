"""The rig solver beside MuJoCo, and the `tuned` presets on varied rigs.

    python benchmarks/rigs.py [PART ...] [--folder report] [--algorithms A ...] [--seeds 3]

steps     steps a second on the same bodies and actions, with one thread
training  PPO's steps a second on the hopper, with the same settings, in each kind of physics
varied    whether each rig in benchmarks/varied_rigs/FOLDER reaches its goal in 20 s of CPU time, with evaluations

The presets were tuned on the folder `tuning` and the built-in rigs, and never on `report`.
"""

import argparse
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import process_time

import gymnasium
import mujoco
import numpy as np
from figures import headline, publish, rounded, times
from mujoco.rollout import rollout

import upright
from upright.agents.training.config import resolve
from upright.agents.training.evaluation import evaluate
from upright.agents.training.run import Run
from upright.sim.catalogue import TASKS, get_task
from upright.sim.rigs.settings import STEP

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from mujoco_twin import twin

FOLDERS = Path(__file__).with_name("varied_rigs")
CPU_SECONDS = 20
SUBSTEPS = 4  # of MuJoCo in a step, as in Gymnasium's hopper. Each is then 5 ms, against 2 ms there


def seconds_for(work):
    started = process_time()
    work()
    return process_time() - started


def step_seconds(name):
    """Upright's and MuJoCo's time for a step. MuJoCo runs whole episodes in C, with its quickest integrator."""
    sim = upright.simulator(name)
    model, data = twin(sim.task.params.design, STEP / SUBSTEPS, "Euler")
    actions = np.random.default_rng(0).uniform(-1, 1, (100, 256, model.nu))
    controls = np.ascontiguousarray(actions.swapaxes(0, 1).repeat(SUBSTEPS, axis=1))
    rest = np.zeros(mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_FULLPHYSICS))

    def ours():
        states = sim.reset(range(256))
        for action in actions:
            states, _, _ = sim.step(states, action)

    turns = [(seconds_for(ours), seconds_for(lambda: rollout(model, data, rest, controls))) for _ in range(5)]
    return np.median(turns, axis=0) / (100 * 256)


def steps(_):
    ratios = []
    for name in ("hopper", "walker", "crawler", "rocket", "acrobot", "triple-swing-up"):
        ours, theirs = step_seconds(name)
        ratios.append(theirs / ours)
        cells = {"MuJoCo's steps a second": rounded(1 / theirs), "Upright's": rounded(1 / ours)}
        publish("rig-steps", f"`{name}`", cells | {"Ratio": times(ratios[-1])})
    headline("The rig solver's speed against MuJoCo's, on six bodies", f"{times(min(ratios))} to {times(max(ratios))}")


class MujocoHopper(gymnasium.Env):
    """The hopper in MuJoCo, with as little Python as an environment can have."""

    def __init__(self):
        self.model, self.data = twin(TASKS["hopper"].params.design, STEP / SUBSTEPS, "Euler")
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2 * self.model.nq - 1,), np.float64)
        self.action_space = gymnasium.spaces.Box(-1, 1, (self.model.nu,))

    def observe(self):
        return np.concatenate([self.data.qpos[1:], self.data.qvel])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[2:] = self.np_random.uniform(-0.05, 0.05, self.model.nq - 2)
        return self.observe(), {}

    def step(self, action):
        self.data.ctrl = action
        mujoco.mj_step(self.model, self.data, SUBSTEPS)
        return self.observe(), 0.3 + self.data.qvel[0] / 3.7, bool(self.data.qpos[1] < -0.6), False, {}


def training(_):
    settings = resolve("hopper", "ppo").settings.model_dump() | {"steps": 300_000, "eval_every": 10**9}

    def speed(task, seed):
        run = Run(resolve(task, "ppo", settings, {"seed": seed, "max_steps": 500}))
        run.advance()
        return run.steps / run.train_seconds

    ours, theirs = np.median([(speed("hopper", seed), speed(MujocoHopper, seed)) for seed in range(3)], axis=0)
    cells = {"MuJoCo's steps a second": rounded(theirs), "Upright's": rounded(ours), "Ratio": times(ours / theirs)}
    publish("rig-steps", "PPO training `hopper`", cells)


def goal_line(task):
    """A rig's solved line. A runner must cover five times its size, and a jumper must clear a third of it."""
    design = task.params.design
    return {"run": 5 * design.size, "jump": design.size / 3}.get(design.goal, task.solved_score)


def score_in_time(path, algorithm, seed):
    run = Run(resolve(str(path), algorithm, {"seed": seed}))
    while run.outcome is None and run.train_seconds + run.eval_seconds < CPU_SECONDS:
        run.advance(seconds=0.05)
    return evaluate(run.best, 100, 2_000_000).mean


def varied(args):
    with ProcessPoolExecutor() as pool:
        for path in sorted((FOLDERS / args.folder).glob("*.rig")):
            task = get_task(path)
            design, line = task.params.design, goal_line(task)
            build = f"{len(design.parts)} parts, {rounded(design.size)} m, {rounded(design.mass)} kg"
            cells = {"Build": build, "Goal": f"{design.goal}, {rounded(line, 3)}"}
            jobs = {
                name: [pool.submit(score_in_time, path, name, seed) for seed in range(args.seeds)]
                for name in args.algorithms
            }
            for algorithm, futures in jobs.items():
                scores = [future.result() for future in futures]
                reached = sum(score >= line for score in scores)
                cells[f"`{algorithm}`"] = f"{reached}/{len(scores)}, {rounded(statistics.median(scores), 3)}"
            publish(f"rigs-{args.folder}", path.stem, cells)


PARTS = {part.__name__: part for part in (steps, training, varied)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--folder", default="report")
    parser.add_argument("--algorithms", nargs="+", default=["ppo", "sac", "cem"])
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    for name in args.parts:
        PARTS[name](args)
