"""This checkout beside an earlier commit: steps a second for every algorithm, and the time of a whole command.

    python benchmarks/against_release.py [COMMIT] [--rounds 7]

Both sides get this checkout's settings, and take turns, so that the machine's drift is the same for both.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from upright.agents.algorithms.catalogue import able_to_learn
from upright.agents.training.config import resolve
from upright.sim.catalogue import TASKS

ROOT = Path(__file__).resolve().parents[1]
# The task, algorithm, preset, steps and engine.
CASES = [
    *(
        ("two-poles", name, "tuned", 100_000 if "dqn" in name else 400_000, "compiled")
        for name in able_to_learn(TASKS["two-poles"])
    ),
    *(("two-poles", name, "textbook", 30_000, "compiled") for name in ("reinforce", "actor-critic", "ppo")),
    *(("lander", name, "tuned", 40_000, "compiled") for name in ("dqn", "ppo")),
    ("two-poles", "ppo", "tuned", 40_000, "torch"),
]
SERVER = """
import json, sys, upright
for line in sys.stdin:
    task, algorithm, settings = json.loads(line)
    run = upright.train(task, algorithm, **settings)
    print(run.steps / run.train_seconds, flush=True)
"""


def speed(server, task, algorithm, settings):
    print(json.dumps([task, algorithm, settings]), file=server.stdin, flush=True)
    return float(server.stdout.readline())


def command_seconds(env):
    started, command = perf_counter(), "-P -m upright train cartpole ppo --steps 20000"
    subprocess.run([sys.executable, *command.split()], env=env, check=True, capture_output=True)
    return perf_counter() - started


def compare(envs, rounds):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    servers = [subprocess.Popen([sys.executable, "-P", "-c", SERVER], env=env, **pipes) for env in envs]
    for task, algorithm, preset, steps, engine in CASES:
        settings = resolve(task, algorithm, preset=preset).settings.model_dump(exclude={"action_deviation"}) | {
            "steps": steps,
            "engine": engine,
        }
        turns = [[speed(one, task, algorithm, settings | {"seed": n}) for one in servers] for n in range(rounds + 1)]
        ratio = statistics.median(now / then for then, now in turns[1:])  # the first turn may compile
        print(f"{task} {algorithm}, {preset}, {engine}: {ratio:.0%} of the earlier speed", flush=True)
    for server in servers:
        server.communicate()
    turns = [[command_seconds(env) for env in envs] for _ in range(rounds)]
    print(f"a whole command: {statistics.median(then / now for then, now in turns):.0%} of the earlier speed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="bf926b9", help="release 0.1 by default")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", "--prefix=upright/", args.commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        now = os.environ | {"UPRIGHT_HOME": str(Path(folder, "home"))}
        compare([now | {"PYTHONPATH": folder}, now], args.rounds)


if __name__ == "__main__":
    main()
