"""Cloning a player."""

import numpy as np
import pytest
from helpers import played, scripted_landing, shipped

from upright.agents.files.replay import Replay
from upright.agents.training.teach import examples, teach
from upright.sim.carts.rig import COAST
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError


def test_a_player_who_mostly_coasts_still_teaches_a_balance():
    controller = shipped("cartpole-lqr")

    def pilot(obs):
        return controller.act(obs) if abs(controller.outputs(obs)[0]) > 5 else COAST

    replays = [Replay.of(played("cartpole", seed, pilot)) for seed in range(4)]
    assert np.mean([action == COAST for replay in replays for action in replay.actions]) > 0.5
    taught = teach(replays)
    assert taught.before < 200 and taught.after >= 475


def test_only_the_players_own_steps_are_examples():
    replay = Replay.of(Episode(TASKS["cartpole"], 0, [0, 1, COAST, 0, 1]), yours=[(1, 3)])
    obs, wanted = examples([replay])
    assert wanted.tolist() == [[0, 1], [0.5, 0.5]]
    assert np.array_equal(obs[0], Episode(TASKS["cartpole"], 0, [0]).obs)


def test_a_correction_leaves_the_pupil_able():
    base = shipped("cartpole-dqn")
    correction = Replay.of(played("cartpole", 0, shipped("cartpole-lqr").act), yours=[(0, 15)])
    taught = teach([correction], base)
    assert taught.examples == 15 and taught.after > 400


def test_replays_of_two_tasks_are_refused():
    with pytest.raises(UserError, match="one task at a time"):
        teach([scripted_landing(0), Replay.of(Episode(TASKS["cartpole"], 0, [0]))])
