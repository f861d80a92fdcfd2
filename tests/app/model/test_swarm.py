"""The crowds that play beside the agent."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import CONTINUOUS, DISCRETE, TABULAR, finished, new_run, played, shipped

from upright.agents.policies.exploring import exploring_actions
from upright.app.model.stage.crowd import FAILED, PLAYING, SUCCEEDED
from upright.app.model.stage.keyboard import Keyboard
from upright.app.model.stage.playback import Playback
from upright.app.model.stage.swarm import SWARM_SIZE, Formation, Generations, Swarm, can_swarm
from upright.app.model.warm_up import prepare
from upright.app.palette import DARK, LIGHT
from upright.app.render.drawing.crowds import CrowdPainter
from upright.app.render.drawing.shapes import Camera, gradient
from upright.app.render.painter import Painter, Pixels
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode

WITH_A_SWARM = [name for name, task in TASKS.items() if can_swarm(task)]
LEARNERS = [
    *(("lander", name) for name in DISCRETE),
    *(("swing-up", name) for name in CONTINUOUS),
    *(("cliff", name) for name in (*TABULAR, "value-iteration", "cem", "ppo")),
]


def endings_over(episodes, policy, seconds):
    """How each episode ended, in order."""
    found = []
    for _ in range(round(seconds / episodes.task.step_seconds)):
        episodes.advance(episodes.task.step_seconds, policy)
        crowd = episodes.crowd()
        just_ended = (crowd.since_end > 0.5 * crowd.step_seconds) & (crowd.since_end < 1.5 * crowd.step_seconds)
        found += crowd.endings[just_ended].tolist()
    return np.array(found)


def learning_playback(task, policy):
    prepare()
    playback = Playback(task, Keyboard(), policy)
    playback.crowd.kind, playback.crowd.learning = "swarm", True
    return playback


def test_every_task_but_the_bandit_has_a_swarm():
    assert set(TASKS) - set(WITH_A_SWARM) == {"bandit"}


@pytest.mark.parametrize(("task", "algorithm"), LEARNERS)
def test_every_algorithm_has_fifty_episodes_that_differ(task, algorithm):
    run = new_run(task, algorithm, **{"epsilon_start": 0.5, "epsilon_end": 0.5} if algorithm in TABULAR else {})
    run.advance(steps=300)
    swarm = Swarm(run.task, 0)
    for _ in range(12):
        swarm.advance(run.task.step_seconds, run.policy())
    crowd = swarm.crowd()
    assert np.count_nonzero(crowd.endings == PLAYING) >= 50
    assert algorithm == "value-iteration" or len(np.unique(crowd.past.swapaxes(0, 1), axis=0)) > 5


def test_a_random_swarm_crashes_and_a_trained_one_lands():
    task = TASKS["lander"]
    crashes = endings_over(Swarm(task, 0), new_run("lander", "ppo").policy(), 4)
    landings = endings_over(Formation(task, 0), shipped("lander-ppo"), 12)
    assert len(crashes) > SWARM_SIZE and np.mean(crashes == FAILED) > 0.95
    assert len(landings) >= SWARM_SIZE - 2 and np.mean(landings == SUCCEEDED) > 0.95


def test_a_swarm_lands_on_the_ground_of_the_episode_on_stage():
    task, policy = TASKS["lander"], new_run("lander", "ppo").policy()
    swarm, ground = Swarm(task, 5), np.transpose(Episode(task.judged, 5).scene().ground)
    endings_over(swarm, policy, 3)
    x, y, *_, crashed = swarm.crowd().poses.T
    heights = (y - np.interp(x, *ground))[crashed > 0.5]
    assert len(heights) > 10 and heights.min() > 0 and heights.max() < 1.1


def test_it_explores_with_the_chances_that_training_has():
    rng, obs = np.random.default_rng(0), np.tile(np.float32([0, 0, 0.05, 0.3]), (40_000, 1))
    softmax = finished("cartpole", "ppo", steps=2100).last()
    share = exploring_actions(softmax, obs, rng).mean()
    assert share == pytest.approx(softmax.probabilities(obs[0])[1], abs=0.01)

    run = finished(
        "cartpole", "dqn", steps=1000, warmup_steps=100, epsilon_start=1, epsilon_end=0.2, explore_steps=2000
    )
    epsilon, policy = run.learner.latest["epsilon"], run.last()
    share = np.mean(exploring_actions(policy, obs, rng) != policy.greedy(obs[0]))
    assert share == pytest.approx(epsilon / 2, abs=0.01)


def test_each_generation_flies_as_its_snapshot_does_alone():
    run = finished("cartpole", "ppo", steps=6000, eval_every=1000)
    policies = [snapshot.policy for snapshot in run.history.snapshots]
    generations = Generations(run.task, 3, policies)
    endings_over(generations, run.best, 11)
    crowd = generations.crowd()
    assert crowd.generations.tolist() == np.linspace(0, 1, len(policies)).tolist()
    for pose, policy in zip(crowd.poses, policies, strict=True):
        assert pose == pytest.approx(played(run.task, 3, policy.act).obs[::2], abs=1e-6)


def test_cems_swarm_is_its_population_with_the_elite_picked_out():
    policy, swarm = shipped("cartpole-cem"), Swarm(TASKS["cartpole"], 0)
    everyone = replace(policy, population=policy.population._replace(elite=len(policy.population.weights) // 2))
    swarm.advance(0.02, everyone)
    assert 10 < swarm.crowd().elite.sum() < 50


def test_the_scenery_stays_while_it_learns_and_its_episodes_finish_when_it_stops():
    playback = learning_playback(TASKS["lander"], new_run("lander", "ppo").policy())
    seeds = set()
    for _ in range(200):
        playback.advance(0.05)
        seeds.add(playback.timeline.episode.seed)
    assert len(seeds) == 1 and playback.cuts > 1
    playback.crowd.learning = False
    flying = []
    for _ in range(20):
        playback.advance(0.05)
        flying.append(np.count_nonzero(playback.frame().crowd.endings == PLAYING))
    assert flying == sorted(flying, reverse=True) and flying[0] > 50 > flying[-1]


def test_the_crowd_leaves_when_the_player_takes_over():
    playback = learning_playback(TASKS["lander"], shipped("lander-ppo"))
    playback.advance(0.5)
    assert len(playback.frame().crowd) == SWARM_SIZE
    playback.toggle_pilot()
    assert playback.frame().crowd is None


@pytest.mark.parametrize("palette", [DARK, LIGHT], ids=lambda one: one.name)
@pytest.mark.parametrize("name", WITH_A_SWARM)
def test_a_crowd_is_drawn_at_any_size(name, palette):
    playback = learning_playback(TASKS[name], new_run(name, "ppo").policy())
    for _ in range(35):
        playback.advance(0.06)
    scene, *_, crowd = playback.frame()[:5]
    alone, crowded = (Painter(palette).paint(scene, (640, 360), crowd=one).rgb() for one in (None, crowd))
    assert np.count_nonzero(np.abs(alone.astype(int) - crowded).max(-1) > 20) > 500
    assert Painter(palette).paint(scene, (3, 2), crowd=crowd).size == (3, 2)


def test_a_line_and_a_dot_cover_their_areas_and_nothing_wild_is_drawn():
    def ink(draw):
        surface = gradient((200, 100), [(0, "#000000"), (1, "#000000")])
        draw(CrowdPainter(surface, Camera(0, 100, 10)))
        return Pixels(surface).rgb()[..., 0].sum() / 255

    white, wild = 0xFFFFFF, np.array([np.nan, np.inf, -1e30, 1e30])
    line = np.array([[2.0], [10.0]]), np.array([[2.0], [8.0]])
    assert ink(lambda painter: painter.lines(*line, 0.3, white, 1.0)) == pytest.approx(100 * 6, rel=0.02)
    assert ink(lambda painter: painter.dots(np.array([5.0]), np.array([5.0]), 2, white, 0.5)) == pytest.approx(
        np.pi * 200, rel=0.03
    )
    assert ink(lambda painter: painter.dots(wild, wild, 2, white, 1.0)) == 0
    assert ink(lambda painter: painter.lines(np.array([wild, wild + 1]), np.array([wild, wild]), 1, white, 1.0)) == 0


@pytest.mark.parametrize(
    "ends", [(8.2, 9.5, 30.7, 21.3), (20, 5, 20, 25), (6, 15.5, 33, 15.5), (20, 15, 20, 15), (-9, 3, 9, 40)]
)
@pytest.mark.parametrize("solid", [True, False])
def test_a_capsule_covers_the_pixels_within_its_radius(ends, solid):
    surface = gradient((40, 30), [(0, "#000000"), (1, "#000000")])
    CrowdPainter(surface, Camera(0, 30, 1)).capsules(np.array([[*ends, 5, 2, solid]]), 0xFF8000, 1.0)
    red = Pixels(surface).rgb()[..., 0]
    axis = np.linspace(ends[:2], ends[2:], 400)
    x, y = np.meshgrid(np.arange(40) + 0.5, 29.5 - np.arange(30))
    distance = np.hypot(x[..., None] - axis[:, 0], y[..., None] - axis[:, 1]).min(axis=2)
    assert (red[distance > 5.6] == 0).all()
    assert (red[(distance > 3.6) & (distance < 4.4)] > 150).all()
    assert (red[distance < 2.4] == (255 if solid else 0)).all()
