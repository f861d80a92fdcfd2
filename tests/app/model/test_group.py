"""GRPO's group on the stage."""

from helpers import new_run

from upright.app.model.stage.crowd import PLAYING
from upright.app.model.stage.swarm import Group


def test_a_group_that_has_fallen_sets_off_again_only_if_it_loops():
    run = new_run("cartpole", "grpo")
    policy = run.learner.policy()
    for loops in (False, True):
        group, counts = Group(run.task, 0, 8, repeatable=True, loops=loops), []
        for _ in range(300):
            group.advance(run.task.step_seconds, policy)
            counts.append(int((group.crowd().endings == PLAYING).sum()))
        assert counts[0] == 8 and (8 in counts[counts.index(0) :]) == loops
