"""RLtools' side of against_rltools.py. It runs in an environment of its own, and answers one line of JSON at a time."""

import json
import os
import sys
import tempfile
from pathlib import Path
from time import process_time

import numpy as np
import rltools

ENVIRONMENT = """
#include <rl_tools/rl/environments/pendulum/operations_cpu.h>
template <typename T, typename TI>
using ENVIRONMENT_FACTORY =
    rl_tools::rl::environments::Pendulum<rl_tools::rl::environments::pendulum::Specification<T, TI>>;
"""
SETTINGS = {
    "sac": {"STEP_LIMIT": 30_000},  # its defaults: 64-64 ReLU, batch 100, rate 0.001, τ 0.005, one update a step
    "ppo": {
        "N_ENVIRONMENTS": 4, "ON_POLICY_RUNNER_STEPS_PER_ENV": 1024, "BATCH_SIZE": 256, "N_EPOCHS": 2, "GAMMA": 0.9,
        "INITIAL_ACTION_STD": 2, "ACTION_ENTROPY_COEFFICIENT": 0, "NORMALIZE_OBSERVATIONS": True,
        "TOTAL_STEP_LIMIT": 1_000_000,
    },
}  # fmt: skip
STEPS_PER_CALL = {"sac": 1, "ppo": 4096}


def main(algorithm):
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # its C++ prints progress
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "environment.h").write_text(ENVIRONMENT)
        module = getattr(rltools, algorithm.upper())(
            {"path": folder, "action_dim": 1, "observation_dim": 3},
            enable_evaluation=False,
            interface_name="pendulum",
            EPISODE_STEP_LIMIT=200,
            **SETTINGS[algorithm],
        )
    state = None
    for line in sys.stdin:
        order, value = json.loads(line)
        if order == "seed":
            state, answer = module.State(value), None
        elif order == "train":
            started = process_time()
            for _ in range(value // STEPS_PER_CALL[algorithm]):
                state.step()
            answer = process_time() - started
        else:
            answer = [state.action(obs).tolist() for obs in np.array(value, np.float32)]
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
