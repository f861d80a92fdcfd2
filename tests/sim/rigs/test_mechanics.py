"""The rig solver against MuJoCo and against answers on paper."""

import math
from dataclasses import replace
from itertools import pairwise

import mujoco
import numpy as np
import pytest
from mujoco_twin import in_rig_order, twin
from random_rigs import simulator_of, smooth_rig, wild_rig

import upright
from upright.agents.files.library import best_shipped
from upright.sim.core.episode import Episode
from upright.sim.rigs.design import Design, Part
from upright.sim.rigs.settings import STEP
from upright.sim.rigs.solver.records import EXTRAS, SLOTS_FOR_A_PART
from upright.sim.rigs.tasks import RIGS

G = 9.81


def states_under(sim, actions, start=()):
    """The first state, and the one after each action. `start` replaces the first numbers of the state."""
    states = [sim.reset([0])]
    states[0][0, : len(start)] = start
    for action in actions:
        states.append(sim.step(states[-1], [action])[0])
    return np.concatenate(states)


def idle(sim, seconds, start=()):
    return states_under(sim, np.zeros((round(seconds / STEP), sim.task.action_space.size)), start)


def load(model, data, state):
    order = in_rig_order(model)
    data.qpos[order], data.qvel[order] = state[: model.nq], state[model.nq : 2 * model.nq]
    mujoco.mj_forward(model, data)


def energies(design, states):
    """As MuJoCo works them out."""
    model, data = twin(design, STEP, "RK4")
    model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_ENERGY
    for state in states:
        load(model, data, state)
        yield data.energy.sum()


@pytest.mark.parametrize("seed", range(24))
def test_without_contact_it_follows_mujoco(seed):
    rng = np.random.default_rng(seed)
    design = smooth_rig(rng, seed + 1)
    model, data = twin(design, STEP / 100, "RK4")
    actions = rng.uniform(-1, 1, (25, model.nu))
    for action, state in zip(actions, states_under(simulator_of(design), actions)[1:], strict=True):
        data.ctrl = action
        mujoco.mj_step(model, data, 100)
        assert state[: model.nq] == pytest.approx(data.qpos[in_rig_order(model)], abs=0.002)
    assert np.abs(data.qpos).max() > 0.05


@pytest.mark.parametrize("links", [1, 2, 3, 8, 24])
def test_a_free_chain_keeps_its_energy(links):
    def link(i):
        return Part(f"link {i}", (i / 2, 0), (i / 2 + 0.5, 0), 0.02, parent=i - 1 if i else None, motor=1)

    design = Design(tuple(map(link, range(links))), ground=())
    gained_by_hanging = G * links**2 / 4
    assert np.ptp(list(energies(design, idle(simulator_of(design), 10)))) < 0.002 * gained_by_hanging


def on_a_slope(degrees, radius, length):
    """A wheel or a rod that lies on a long slope down to the right."""
    angle = math.radians(degrees)
    down = np.array([math.cos(angle), -math.sin(angle)])
    start = radius * np.array([math.sin(angle), math.cos(angle)])
    end = tuple((start + length * down).tolist()) if length else None
    body = Part("body", tuple(start.tolist()), end, radius, 2, joint="free")
    speck = Part("speck", body.start, None, 0.001, 0.001, parent=0, motor=1e-9)  # a rig needs an action
    return Design((body, speck), ground=(tuple((-50 * down).tolist()), tuple((50 * down).tolist())))


@pytest.mark.parametrize(("degrees", "friction"), [(30, 0.3), (20, 0), (50, 1), (30, 0.6), (40, 1), (0, 1)])
def test_a_rod_slides_down_a_slope_as_coulomb_says(degrees, friction):
    angle = math.radians(degrees)
    acceleration = max(G * (math.sin(angle) - friction * math.cos(angle)), 0)
    x, y, turn = idle(simulator_of(on_a_slope(degrees, 0.02, 1), friction=friction), 2)[-1, :3]
    assert math.hypot(x, y) == pytest.approx(acceleration * 2**2 / 2, rel=0.01, abs=1e-3)
    assert turn == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(("degrees", "friction"), [(10, 1), (30, 1), (40, 0.1)])
def test_a_wheel_rolls_or_slips_as_a_disc_does(degrees, friction):
    angle, radius = math.radians(degrees), 0.3
    grip = min(G * math.sin(angle) / 3, friction * G * math.cos(angle))  # for each kilogram
    x, y, turn = idle(simulator_of(on_a_slope(degrees, radius, 0), friction=friction), 2)[-1, :3]
    assert math.hypot(x, y) == pytest.approx((G * math.sin(angle) - grip) * 2**2 / 2, rel=0.01)
    assert -turn == pytest.approx(2 * grip / radius * 2**2 / 2, rel=0.01)


def test_a_skidding_wheel_ends_at_two_thirds_of_its_speed():
    last = idle(simulator_of(on_a_slope(0, 0.3, 0)), 1, [0, 0, 0, 0, 3])[-1]
    assert last[4] == pytest.approx(2, rel=0.005)
    assert last[6] == pytest.approx(-2 / 0.3, rel=0.005)


@pytest.mark.parametrize(("size", "mass"), [(1, 10), (0.05, 0.01), (20, 50_000)])
def test_a_dropped_table_rests_on_the_ground(size, mass):
    def leg(x):
        foot = (1.2 * x - 0.1) * size, 0.05 * size
        return Part(f"leg {x}", (x * size, size), foot, 0.05 * size, mass / 10, 0, range=(-1e-3, 1e-3), motor=1)

    top = Part("top", (0, size), (size, size), 0.05 * size, mass, joint="free")
    states = idle(simulator_of(Design((top, leg(0), leg(1)))), 10, [0, size / 2])
    assert states[:, 1].min() > -0.002 * size
    assert states[-1, 1] == pytest.approx(0, abs=0.001 * size)
    assert states[-1, :3] == pytest.approx(states[250, :3], abs=1e-4 * size)


def test_a_limit_holds_against_its_motor():
    arm = Part("arm", (0, 2), (1, 2), range=(-30, 45), motor=500)
    angles = states_under(simulator_of(Design((arm,))), [[1]] * 25 + [[-1]] * 25)[:, 0]
    assert np.degrees([angles.max(), angles[25], angles.min(), angles[-1]]) == pytest.approx(
        [45, 45, -30, -30], abs=0.2
    )


def test_thrashing_in_the_air_does_not_move_the_centre_of_mass():
    task = upright.simulator("walker", start_noise=0, gravity=0).task
    sim = simulator_of(replace(task.params.design, ground=()), gravity=0)
    state, metres = sim.reset([0]), 0.0
    for action in np.random.default_rng(0).choice([-1, 1], (100, 6)).repeat(5, axis=0):
        state, score, _ = sim.step(state, [action])
        metres += score[0]
    assert abs(metres) < 0.005


def learnt_gait(name):
    """The shipped policy's episode: its states, its actions and its scenes."""
    policy = upright.load_policy(best_shipped(name).path)
    sim = upright.simulator(name)
    episode, states, actions, scenes = Episode(sim.task, 3), [sim.reset([3])], [], []
    while not episode.done:
        actions.append(policy.act(sim.observe(states[-1])[0]))
        states.append(sim.step(states[-1], actions[-1:])[0])
        episode.step(actions[-1])
        scenes.append(episode.scene())
    return sim.task.params.design, np.concatenate(states), np.array(actions), scenes


RUNNERS = [task.name for task in RIGS if task.params.design.goal == "run"]


@pytest.mark.parametrize("name", RUNNERS)
def test_a_learnt_gait_gains_no_energy_beyond_its_motors_work_and_does_not_sink(name):
    design, states, actions, scenes = learnt_gait(name)
    model, _ = twin(design, STEP, "RK4")
    turned = np.diff(states[:, np.argsort(in_rig_order(model))[model.actuator_trnid[:, 0]]], axis=0)
    work = (actions * model.actuator_gear[:, 0] * turned).sum(1)
    assert (np.diff(list(energies(design, states))) - work).max() < 1e-3 * design.mass * G * design.size
    ends = [(end, part) for scene in scenes for place, part in enumerate(design.parts) for end in scene.ends(place)]
    assert min(y - part.radius - design.ground_height(x) for (x, y), part in ends) > -0.003


@pytest.mark.parametrize("name", ["hopper", "walker", "crawler"])
def test_a_foot_slips_only_when_friction_is_at_its_limit(name):
    design, states, _, scenes = learnt_gait(name)
    first_force = 2 * twin(design, STEP, "RK4")[0].nq + EXTRAS + len(design.parts)

    def gripping(state, scene):
        """The x of each end whose friction is within its limit, less the distance that it has rolled."""
        forces = state[first_force:][: SLOTS_FOR_A_PART * len(design.parts)].reshape(len(design.parts), -1, 4)
        return {
            (place, end): x + part.radius * scene.poses[place].angle
            for place, part in enumerate(design.parts)
            for end, (x, _) in enumerate(scene.ends(place))
            if abs(forces[place, end, 1]) < 0.99 * forces[place, end, 0]
        }

    steps = pairwise(map(gripping, states[1:], scenes))
    slips = [abs(now[end] - before[end]) for before, now in steps for end in before.keys() & now]
    assert len(slips) > 20
    assert np.median(slips) < 0.001
    assert sum(slips) < 0.01 * (scenes[-1].centre[0] - scenes[0].centre[0])


@pytest.mark.parametrize("seed", range(6))
def test_no_legal_rig_gives_nan_or_blows_up(seed):
    rng = np.random.default_rng(seed)
    for _ in range(15):
        sim = simulator_of(wild_rig(rng), start_noise=rng.random(), gravity=rng.choice([0, 9.81, 100]))
        states = sim.reset(range(2))
        for _ in range(40):
            states, scores, _ = sim.step(states, rng.choice([-1, 1], (2, sim.task.action_space.size)))
            assert np.isfinite(states).all()
            assert np.isfinite(scores).all()
            assert np.abs(sim.observe(states)).max() < 1e5


@pytest.mark.parametrize("lean", [-0.2, 0.2])
@pytest.mark.parametrize("way", [1, -1])
def test_a_dropped_rod_stops_at_the_ground_however_it_leans_and_whichever_end_is_its_start(lean, way):
    rod = Part("rod", *[(0, 1), (lean, 2)][::way], radius=0.05, mass=1, joint="free", thrust=1)
    episode = Episode(simulator_of(Design((rod,))).task, 0)
    lowest = math.inf
    for _ in range(50):
        episode.step(np.zeros(1))
        lowest = min(lowest, *(y for _, y in episode.scene().ends(0)))
    assert lowest == pytest.approx(0.05, abs=0.005)
