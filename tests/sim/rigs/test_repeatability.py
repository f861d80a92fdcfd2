"""A rig's episode depends on its seed and actions alone: not on the worlds beside it, nor on the processor."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from random_rigs import simulator_of, wild_rig

import upright
from upright.agents.files.replay import load_replay
from upright.app.model.stage.rerun import Rerun
from upright.sim.core.dynamics import step_states
from upright.sim.rigs.tasks import RIGS

FIXTURES = Path(__file__).parents[2] / "fixtures" / "format-3"
CHAOTIC = FIXTURES / "rig-long-walk.json"  # an error in the last digit of one state would topple it


@pytest.mark.parametrize("rig", [*(rig.name for rig in RIGS), *range(8)])
def test_a_world_steps_the_same_alone_as_in_a_batch(rig):
    sim = upright.simulator(rig) if isinstance(rig, str) else simulator_of(wild_rig(np.random.default_rng(rig)))
    rng = np.random.default_rng(0)
    count = 11
    states = sim.reset(range(count))
    for _ in range(60):
        actions = rng.uniform(-1, 1, (count, sim.task.action_space.size)).astype(np.float32)
        alone = [np.concatenate(parts) for parts in zip(*map(sim.step, states[:, None], actions[:, None]), strict=True)]
        active = rng.random(count) < 0.9
        expected = np.where(active[:, None], alone[0], states)
        obs = np.zeros((count, sim.task.observation_space.size), np.float32)
        scores, terminated = np.zeros(count), np.zeros(count, bool)
        step_states(sim.dynamics, states, actions, active, obs, scores, terminated)
        np.testing.assert_array_equal(states, expected)
        np.testing.assert_array_equal(scores, alone[1] * active)
        np.testing.assert_array_equal(terminated, alone[2] & active)
        np.testing.assert_array_equal(obs[active], sim.observe(states)[active])


def test_a_long_replay_repeats_to_the_last_digit():
    replay = load_replay(CHAOTIC)
    assert replay.episode().score == replay.score


@pytest.mark.slow
def test_it_repeats_on_a_processor_with_no_wide_registers_or_fused_multiply():
    script = "import sys, pathlib; from upright.agents.files.replay import load_replay as load; "
    script += "print(load(pathlib.Path(sys.argv[1])).episode().score)"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    printed = subprocess.check_output([sys.executable, "-P", "-c", script, CHAOTIC], env=plain, text=True)
    assert float(printed) == load_replay(CHAOTIC).score


def test_a_replay_that_has_drifted_plays_as_far_as_it_goes():
    replay = load_replay(FIXTURES / "rig-drifted-hop.json")
    episode = Rerun.of_replay(replay).advance().episode
    assert len(replay.actions) == 500
    assert episode.done
    assert 300 < len(episode.actions) < 500
