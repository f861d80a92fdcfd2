"""What pymunk makes of a failure."""

import math
from dataclasses import replace

import numpy as np
import pytest

from upright.sim.carts.solid_cart import BUMPER_TRAVEL
from upright.sim.carts.wreck import CartWreck
from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.episode import Episode
from upright.sim.lander.scene import HULL_OUTLINE
from upright.sim.lander.wreck import LanderWreck


def finished(task, action, seed=0):
    episode = Episode(task, seed)
    while not episode.done:
        episode.step(action)
    return episode


def area(outline):
    x, y = np.array(outline).T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def centre(piece):
    (x, y), (px, py, angle) = np.mean(piece.outline, axis=0), piece.pose
    return px + x * math.cos(angle) - y * math.sin(angle), py + x * math.sin(angle) + y * math.cos(angle)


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


@pytest.mark.parametrize("seed", range(4))
def test_a_crash_breaks_the_hull_into_pieces_that_settle_on_the_ground(seed):
    episode = finished(TASKS["lander"], 0, seed)
    wreck = episode.wreck()
    pieces = wreck.scene().pieces
    assert sum(area(piece.outline) for piece in pieces if piece.part == "hull") == pytest.approx(area(HULL_OUTLINE))
    assert [piece.part for piece in pieces].count("leg") == 2
    assert pieces[0].pose == pytest.approx(episode.scene().hull)
    wreck.step(5)
    wreck.step(5)
    xs, ys = np.array(episode.scene().ground).T
    for x, y in map(centre, wreck.scene().pieces):
        assert 0 < y - np.interp(x, xs, ys) < 0.6


def test_pieces_keep_the_speed_of_the_lander():
    episode = finished(TASKS["lander"], 0)
    scene = replace(episode.scene(), hull=episode.scene().hull._replace(y=10))
    wreck = LanderWreck(scene, gravity=-10, velocity=(8, 0), spin=0.0, crashed=True, seed=0)
    wreck.step(0.25)
    moved = np.mean([centre(piece)[0] for piece in wreck.scene().pieces[:6]]) - scene.hull.x
    assert moved == pytest.approx(2, abs=0.4)


def test_a_lander_out_of_range_falls_whole_and_then_breaks():
    episode = Episode(TASKS["lander"], 0)
    episode.physics.landers[0].lander.linearVelocity = (20, 0)
    while not episode.done:
        episode.step(0)
    assert episode.ending() == (False, "Flew out of range")
    wreck = episode.wreck()
    wreck.step(0.2)
    scene = wreck.scene()
    assert not scene.pieces and scene.hull.x > 22
    assert all(math.dist(leg[:2], scene.hull[:2]) < 1 for leg in scene.legs)
    wreck.step(3)
    assert wreck.scene().pieces
