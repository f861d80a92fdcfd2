"""A learnt model on a stage: its members' predictions beside the real body, and its card."""

import math

import numpy as np
import pytest
from helpers import new_run, shipped

from upright.app.model.stage.frame import Frame
from upright.app.model.stage.hud import Hud
from upright.app.model.stage.predictions import with_model_card, with_predictions
from upright.app.model.stage.race import Race
from upright.app.model.stage.replayer import Replayer
from upright.app.model.stage.timeline import Timeline
from upright.sim.carts.rig import COAST


def policy_after(steps, task="pendulum", **settings):
    learner = new_run(task, "pets", **settings).learner
    while learner.worlds.steps < steps or learner.updates_left:
        learner.tick()
    return learner.policy()


@pytest.fixture(scope="module")
def trained():
    return policy_after(200, hold=2, seed=3)


def frame_at(timeline, cursor, policy):
    timeline.cursor = cursor
    return with_predictions(Frame(timeline.scene(), "agent"), timeline, policy)


def test_a_trained_models_ghosts_are_beside_the_real_pole_and_a_new_ones_are_not(trained):
    timeline = Timeline(trained.task, 4)
    for _ in range(80):
        timeline.step(trained.act(timeline.observations[-1]), False)

    def mean_miss(policy):
        frames = [frame_at(timeline, cursor, policy) for cursor in (12, 30.5, 60, 78)]
        assert [len(frame.ghosts) for frame in frames] == [3] * 4
        return np.mean([math.dist(one.scene.tip, frame.scene.tip) for frame in frames for one in frame.ghosts])

    assert mean_miss(trained) < min(0.15, mean_miss(policy_after(0, hold=2)) / 3)
    assert not frame_at(timeline, 1, trained).ghosts  # no whole step of the model has passed


def test_it_goes_on_predicting_while_a_player_coasts():
    policy = policy_after(0, "cartpole")
    assert len(frame_at(Timeline(policy.task, 0, [0, COAST, 1, COAST]), 4, policy).ghosts) == 3


def test_a_film_has_the_ghosts(trained):
    replayer = Replayer(trained.task, 0, [(0.0,)] * 8)
    replayer.planner = trained
    while not replayer.over:
        replayer.advance(0.1)
    assert [ghost.role for ghost in replayer.frame().ghosts] == ["prediction"] * 3


def test_it_races_as_it_plays_alone(trained, monkeypatch):
    monkeypatch.setattr("upright.app.model.stage.race.ready", lambda *_: True)
    race = Race([("PETS", trained), ("SAC", shipped("pendulum-sac"))])
    timeline = race.lanes[0].timeline
    while timeline.length < 20:
        race.advance(0.1)
    trained.reset()
    alone = [trained.act(obs) for obs in timeline.observations[:20]]
    np.testing.assert_allclose(timeline.episode.actions[:20], alone)


def test_only_a_learnt_model_has_a_card(trained):
    card = with_model_card(Hud(), trained).model
    assert card.key == "Predicted 0.5 s ago" and card.steps == tuple(range(40, 201, 20))
    assert with_model_card(Hud(), policy_after(0)).model.steps == ()
    assert with_model_card(Hud(), shipped("pendulum-sac")).model is None
