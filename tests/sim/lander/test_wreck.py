"""How a lander breaks up."""

import math
from dataclasses import replace

import numpy as np
import pytest

from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.lander.mechanics import VX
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
    episode.physics.states[0, VX : VX + 2] = 20, 0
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
