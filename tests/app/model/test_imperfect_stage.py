"""An imperfect world on the stage: the agent's ghost, the shoves, the crowd, the sandbox and the inspector."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, finished, shipped

import upright
from upright.agents.files.library import Listing, entries
from upright.app.model import inspection
from upright.app.model.opponents import topple_opponents
from upright.app.model.stage.clock import Clock
from upright.app.model.stage.frame_builder import frame_of, hud_of, readout_of
from upright.app.model.stage.keyboard import Keyboard
from upright.app.model.stage.pilot import Pilot
from upright.app.model.stage.replayer import Replayer
from upright.app.model.stage.sandbox_model import SandboxModel
from upright.app.model.stage.swarm import SWARM_SIZE, Formation
from upright.app.model.stage.timeline import Timeline
from upright.app.palette import DARK
from upright.app.render.painter import Painter
from upright.sim.catalogue import get_task


@pytest.fixture(scope="module")
def blind():
    return finished("cartpole", "ppo", hide="speeds", history=4).best


def at_step(step, task, settings, policy):
    timeline = Timeline(get_task(task, settings), 1).finish_with(policy)
    timeline.seek(step)
    return timeline


def test_the_ghost_is_what_the_agent_read_when_it_chose_the_action_now_in_effect():
    policy = shipped("cartpole-lqr")
    timeline = at_step(10, "cartpole", {"sensor_noise": 0.05, "delay": 2}, policy)
    pilot = Pilot(Keyboard(), policy)
    frame = frame_of(timeline, pilot, None)
    (ghost,) = frame.ghosts
    assert [ghost.scene.x, *ghost.scene.angles] == pytest.approx(timeline.observations[8][::2], abs=1e-6)
    assert frame.scene.x == pytest.approx(timeline.exact[10][0])
    assert hud_of(timeline, pilot, Clock(), "").conditions == ((("Sensor noise", "5%"), ("Delay", "2 steps")), True)


def test_a_player_flies_by_the_noisy_sensors():
    timeline = at_step(10, "lander", {"sensor_noise": 0.05}, shipped("lander-ppo"))
    frame = frame_of(timeline, Pilot(Keyboard(), you=True), None)
    assert not frame.ghosts and frame.scene.ground == timeline.scene().ground
    assert frame.scene.hull.angle == pytest.approx(timeline.observations[10][4], abs=1e-6)


def test_a_film_draws_each_shove_on_the_side_that_it_comes_from():
    task = get_task("pendulum", {"pushes": 1})
    replayer = Replayer(task, 0, [(0.0,)] * 200)
    while not (frame := replayer.frame()).shoves:
        replayer.advance(task.step_seconds)
    push = replayer.timeline.disturbances[replayer.timeline.now].push
    painter, size = Painter(DARK), (400, 300)
    shoved, plain = (painter.paint_frame(one, size, 0).rgb() for one in (frame, frame._replace(shoves=())))
    columns = np.flatnonzero((shoved != plain).any(axis=(0, 2)))
    tip, _ = painter.to_pixels(frame.scene, size, frame.scene.tip)
    assert len(columns) and np.all((tip - columns) * push > 0)


def test_the_stage_the_crowd_and_the_sandbox_each_keep_their_own_history(blind):
    timeline, crowd, sandbox = Timeline(blind.task, 0), Formation(blind.task, 0), SandboxModel(blind, 0)
    for _ in range(200):
        timeline.step(timeline.greedy_action(blind), False)
        crowd.advance(0.02, blind)
        sandbox.step()
        sandbox.readout()
    assert not timeline.episode.done and crowd.playing == SWARM_SIZE and not sandbox.world.fallen
    assert timeline.finish_with(blind).episode.score == upright.evaluate(blind, 1, 0).mean


def test_the_inspector_shows_the_inputs_and_the_overlay_what_is_hidden(blind):
    timeline = at_step(30, "cartpole", {"hide": "speeds", "history": 4}, blind)
    agent = inspection.AgentState.flying(blind, timeline)
    assert inspection.bars(agent).best == timeline.episode.actions[30]
    assert len(inspection.input_names(agent)) == inspection.inputs_of(agent).size == 14
    axes = inspection.first_map_axes(agent.task, agent.space)
    assert [agent.space.axes[axis].name for axis in axes] == ["pole angle", "pole angle change, last step"]
    assert inspection.state_map(agent, *axes, values=True).shape == (inspection.MAP_SIDE,) * 2
    readout = readout_of(timeline)
    assert readout.hidden == [1, 3] and [mark.variable for mark in readout.marks] == [0, 2]


def test_the_robust_cart_takes_shoves_that_topple_the_usual_one(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    is_toppled = runpy.run_path(str(ROOT / "benchmarks" / "imperfect.py"))["is_toppled"]
    usual, robust = (shipped(name) for name in ("cartpole-ppo", "cartpole-ppo-robust"))
    assert all(is_toppled(usual, seed, 0.65) and not is_toppled(robust, seed, 0.65) for seed in range(4))
    listing = Listing({"shipped": entries("shipped")})
    assert [one.name for one in topple_opponents(usual.task, listing, "")[:2]] == ["PPO", "PPO, robust"]


def test_the_sandbox_keeps_an_agents_delay():
    sandbox = SandboxModel(replace(shipped("cartpole-lqr"), task_settings={"delay": 3, "pushes": 5}), 0)
    pushes = []
    for _ in range(4):
        sandbox.step()
        pushes.append(abs(sandbox.world.scene().push))
    assert pushes == [0, 0, 0, 1]
