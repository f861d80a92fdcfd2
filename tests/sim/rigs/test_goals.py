"""Each goal's score, on motions that can be worked out by hand."""

import math

import numpy as np
import pytest
from random_rigs import simulator_of

from upright.sim.rigs.design import Design, Part
from upright.sim.rigs.settings import STEP

G = 9.81


def play(design, act, start=(), **settings):
    """The score and the length of an episode. `act` is given the step's number and the state."""
    sim = simulator_of(design, **settings)
    state, score = sim.reset([0]), 0.0
    state[0, : len(start)] = start
    for step in range(sim.max_steps):
        state, reward, terminated = sim.step(state, [[act(step, state[0])]])
        score += reward[0]
        if terminated[0]:
            break
    return score, step + 1


def platform(height, goal, **more):
    """A level rod of 2 kg, with a thruster that can lift twice its weight."""
    deck = Part("deck", (-0.5, height + 0.05), (0.5, height + 0.05), joint="free")
    return Design(
        (deck, Part("jet", (0, height + 0.1), (0, height + 0.3), 0.05, 1, 0, "weld", thrust=4 * G)), goal=goal, **more
    )


def test_running_scores_the_metres_moved_by_the_centre_of_mass():
    sledge = Part("sledge", (0, 0.05), (1, 0.05), mass=2, joint="free", thrust=3)
    score, _ = play(Design((sledge,)), lambda *_: 1, friction=0)
    assert score == pytest.approx(1.5 * 10**2 / 2, rel=1e-3)


def test_jumping_scores_the_greatest_clearance():
    """Half a second at one g upwards, and then as much again in free flight."""
    score, _ = play(platform(0, "jump"), lambda step, _: 5 <= step < 30)
    assert score == pytest.approx(G * 0.5**2, rel=0.01)


def test_a_drop_from_a_high_start_is_not_a_jump():
    assert play(platform(3, "jump"), lambda *_: 0)[0] == pytest.approx(0, abs=0.002)


def test_balancing_scores_the_steps_until_it_falls():
    design = Design((Part("pole", (0, 0), (0, 1), 0.001, motor=20),), goal="balance", ground=())
    score, steps = play(design, lambda *_: 0, [0.01])
    seconds = math.acosh(math.acos(0.7) / 0.01) / math.sqrt(1.5 * G)  # by the equation for small angles
    assert score == steps == pytest.approx(seconds / STEP, abs=1.5)
    assert play(design, lambda _, state: -2 * state[0] - 0.2 * state[1], [0.01]) == (500, 500)


def test_a_fragile_part_that_touches_the_ground_ends_the_episode():
    egg = Part("egg", (0, 1.05), (1, 1.05), joint="free", thrust=1, fragile=True)
    assert play(Design((egg,)), lambda *_: 0)[1] == math.ceil(math.sqrt(2 / G) / STEP)


@pytest.mark.parametrize(
    ("start", "least", "most"),
    [([0, 0], 0, 0.01), ([math.pi, 0], 0.99, 1), ([math.pi, math.pi], 0, 0.01), ([math.pi, 0, 6, 0], 0, 0.6)],
    ids=["hanging", "upright", "folded", "spinning"],
)
def test_a_swing_up_pays_in_full_only_with_every_rod_upright_and_still(start, least, most):
    rods = Part("upper", (0, 2), (0, 1), motor=1), Part("lower", (0, 1), (0, 0), parent=0)
    assert least <= play(Design(rods, goal="swing-up", ground=()), lambda *_: 0, start, max_steps=1)[0] <= most


def test_a_landing_pays_for_the_pad_for_gentleness_and_for_saving_fuel():
    def sinking_at(speed):
        return lambda _, state: np.clip(0.5 - 2 * (state[4] + speed), 0, 1) if state[1] > -1.999 else 0

    on_pad, beside_pad = platform(2, "land"), platform(2, "land", target=(2, 3))
    gentle, slow, firm = (play(on_pad, sinking_at(speed))[0] for speed in (0.7, 0.25, 1.9))
    assert gentle > 80
    assert gentle > max(slow, firm) + 3
    assert play(beside_pad, sinking_at(0.7))[0] == pytest.approx(gentle - 100)
    assert play(on_pad, lambda *_: 0)[0] == -100
