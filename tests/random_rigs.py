"""Rigs for tests: written part by part, or drawn from a seed."""

import math
from dataclasses import replace

import numpy as np

import upright
from upright.sim.rigs.design import FLAT, MAX_PARTS, Design, Part
from upright.sim.rigs.rig_file import PART_NUMBERS, rig_text
from upright.sim.rigs.settings import why_it_cannot_learn


def simulator_of(design, **settings):
    return upright.simulator("hopper", rig=rig_text(design), **{"start_noise": 0} | settings)


def smooth_rig(rng, count):
    """A tree of ordinary parts, with every kind of joint and actuator, and with no limit or ground to meet."""
    parts = []
    for place in range(count):
        parent = int(rng.integers(place)) if place else None
        start = parts[parent].ends[int(rng.random() < 0.8)] if place else (0.0, 3.0)
        angle, length, mass = rng.uniform(0, math.tau), rng.uniform(0.3, 0.8), rng.uniform(0.5, 3)
        end = start[0] + length * math.cos(angle), start[1] + length * math.sin(angle)
        joint = str(rng.choice(["hinge"] * 4 + ["slide", "weld"] if place else ["free", "hinge", "slide"]))
        part = Part(f"part {place}", start, end, mass=mass, parent=parent, joint=joint)
        if place and rng.random() < 0.15:
            part = replace(part, end=None, radius=0.25)
        elif not place or rng.random() < 0.2:
            part = replace(part, thrust=5 * mass, one_way=bool(rng.random() < 0.5))
        if joint in ("hinge", "slide"):
            part = replace(part, motor=rng.uniform(0, 3), damping=rng.uniform(0, 0.3), spring=rng.uniform(0, 4))
        parts.append(part)
    return Design(tuple(parts), ground=())


def wild_rig(rng):
    """Any legal rig, however absurd. Its numbers are spread over the whole of their ranges."""

    def spread(low, high):
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    def sometimes(key):
        return spread(1e-3, PART_NUMBERS[key][1]) if rng.random() < 0.4 else 0.0

    size, parts = spread(0.004, 4), []
    for place in range(int(rng.integers(1, MAX_PARTS + 1))):
        parent = int(rng.integers(place)) if place else None
        start = parts[parent].ends[int(rng.integers(2))] if place else (0.0, size)
        angle, length = rng.uniform(0, math.tau), size * rng.uniform(0.3, 1)
        end = (start[0] + length * math.cos(angle), start[1] + length * math.sin(angle)) if rng.random() < 0.8 else None
        joint = str(rng.choice(["hinge"] * 3 + ["slide", "weld"] + ([] if place else ["free"] * 8)))
        radius = max(size * spread(0.01, 1), 0.001)
        part = Part(f"part {place}", start, end, radius, spread(*PART_NUMBERS["mass"]), parent, joint)
        if joint in ("hinge", "slide"):
            reach = 180 if joint == "hinge" else size
            limits = (-reach * spread(1e-3, 1), reach * spread(1e-3, 1)) if rng.random() < 0.6 else None
            part = replace(part, range=limits, **{key: sometimes(key) for key in ("motor", "damping", "spring")})
        parts.append(replace(part, thrust=sometimes("thrust") if end and rng.random() < 0.3 else 0.0))
    hills = tuple((size * x, size * rng.uniform(-2, 2)) for x in np.cumsum(rng.uniform(0.3, 3, 12)).tolist())
    goal = str(rng.choice(["run", "jump", "balance", "swing-up", "land"]))
    design = Design(tuple(parts), goal=goal, ground=[FLAT, FLAT, hills, ()][int(rng.integers(4))])
    return wild_rig(rng) if why_it_cannot_learn(design) else design
