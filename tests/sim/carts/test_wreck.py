"""How poles fall once the episode is over."""

import numpy as np
import pytest

from upright.sim.carts.solid_cart import BUMPER_TRAVEL
from upright.sim.carts.wreck import CartWreck
from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.episode import Episode


def finished(task, action, seed=0):
    episode = Episode(task, seed)
    while not episode.done:
        episode.step(action)
    return episode


def test_only_a_failure_leaves_a_wreck():
    assert Episode(TASKS["cartpole"], 0, [0, 1]).wreck() is None
    assert finished(get_task("cartpole", {"max_steps": 3}), 0).wreck() is None
    assert finished(get_task("lander", {"max_steps": 3}), 0).wreck() is None
    assert finished(get_task("MountainCar-v0"), 0).wreck() is None


@pytest.mark.parametrize("name", ["cartpole", "two-poles", "jointed-pole"])
def test_poles_topple_from_where_they_were_and_come_to_hang(name):
    episode = finished(TASKS[name], 1)
    wreck = episode.wreck()
    assert (wreck.scene().x, *wreck.scene().angles) == pytest.approx((episode.scene().x, *episode.scene().angles))
    for _ in range(4):
        wreck.step(5)
    assert np.cos(wreck.scene().angles).max() < -0.95


def test_the_cart_bounces_off_an_end_stop():
    rig = TASKS["cartpole"].params
    wreck, path = CartWreck(rig, [2.41, 4.0, 0.0, 0.0]), []
    for _ in range(50):
        wreck.step(0.02)
        path.append(wreck.scene().x)
    assert max(path) < rig.track + BUMPER_TRAVEL + 0.02
    assert path[-1] < 1.5


def test_the_frame_rate_does_not_matter():
    episode = finished(TASKS["jointed-pole"], 0)
    coarse, fine = episode.wreck(), episode.wreck()
    coarse.step(0.501)
    for _ in range(1000):
        fine.step(0.000501)
    assert coarse.scene() == fine.scene()
