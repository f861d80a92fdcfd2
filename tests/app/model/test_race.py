"""Races between policies."""

import numpy as np
import pytest
from creatures import CAR, TWO_LEGS, drawn
from driver import count_like
from helpers import new_run, played, shipped

from upright.agents.files.library import best_shipped, find_file
from upright.agents.files.policy_file import load_policy
from upright.app.model.stage.race import STARTS, Race
from upright.app.model.warm_up import prepare
from upright.app.model.workshop.rig_tasks import task_of
from upright.app.palette import DARK
from upright.app.render.painter import Painter
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError


def race_of(*names):
    prepare()
    return Race([(name, load_policy(find_file(name))) for name in names])


def finish(race):
    """Play a race to its verdict. Returns the seeds of its starts, and the seconds that it took."""
    seeds, seconds = {}, 0.0
    while not race.frame().race.verdict:
        (seeds[race.start],) = {lane.timeline.episode.seed for lane in race.lanes}
        race.advance(0.1)
        seconds += 0.1
    return list(seeds.values()), seconds


def test_the_tally_is_each_policys_own_scores_and_the_highest_total_wins():
    race = race_of("cartpole-clumsy", "cartpole-ppo")
    race.speed = 8
    seeds, _ = finish(race)
    assert len(set(seeds)) == STARTS
    for lane, racer in zip(race.lanes, race.frame().race.racers, strict=True):
        assert list(racer.scores) == [played("cartpole", seed, lane.policy.act).score for seed in seeds]
    assert race.frame().race.verdict == "cartpole-ppo wins" == race.hud().banner
    race.advance(60)
    assert race.start == STARTS
    race.restart()
    assert race.start == 1 and [racer.scores for racer in race.frame().race.racers] == [(0,), (0,)]


def test_equal_totals_tie_and_a_lost_straggler_is_hurried():
    race = race_of("maze-q-learning", "maze-sarsa", "maze-clumsy")
    _, seconds = finish(race)
    assert race.verdict() == "maze-q-learning and maze-sarsa tie"
    assert seconds < 0.06 * STARTS * race.task.max_steps * race.task.step_seconds


def test_a_single_policy_plays_on_with_no_verdict():
    prepare()
    race = Race([("alone", shipped("cliff-sarsa"))])
    for _ in range(50):
        race.advance(1)
    assert race.start > STARTS and race.frame().race is None and not race.hud().banner


@pytest.mark.parametrize("task", TASKS)
def test_every_racer_is_drawn_in_its_own_colour(task):
    race = race_of(f"{task}-clumsy", best_shipped(task).name)
    race.advance(0.3)
    frame = race.frame()
    racers = frame.race.racers
    for order in (racers, racers[::-1]):  # the first is in front, and may hide much of the other
        picture = Painter(DARK).paint_frame(frame._replace(race=frame.race._replace(racers=order)), (900, 600), 0.02)
        assert count_like(picture.rgb(), order[0].colour) > 15
        assert len(picture.crafts) == 2 and np.isfinite(picture.crafts).all()


def test_two_designs_with_one_title_cannot_race():
    policies = [new_run(task_of(drawn(*shape))).last() for shape in (TWO_LEGS, CAR)]
    with pytest.raises(UserError, match="different designs"):
        Race([("mine", policy) for policy in policies])
