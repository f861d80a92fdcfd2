"""`upright check` plays a mission's solution."""

import pytest
from helpers import EXAMPLES

from upright.app.course.mission import Star
from upright.app.course.mission_file import built_in_missions
from upright.app.model.course.mission_check import try_out

EXAMPLE = (EXAMPLES / "living_cost.toml").read_text(encoding="utf-8")


# The rover steps into the pit, which pays -1, and pays the living cost once. So its score is -1.7 at a cost of 0.7.
@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ("", "", 0, "Its solution earns every star.\n"),
        ("score < -1.667", "score >= 9000", 1, "'score >= 9000', and its solution gives score = -1.7."),
        ("living_cost = 0.7", "living_cost = 0.9", 1, ": Star 2 is not earned"),
        ("living_cost <= 0.8", "score > 0", 1, "be earned: it needs both 'score > 0' and 'score < -1.667'"),
        ("score < -1.667", "score < 5", 0, "A player who changes nothing earns 2 of 2."),
        ("living_cost = 0.7", "", 0, "It has no [solution], so its stars were not tried."),
    ],
)  # fmt: skip
def test_a_star_that_cannot_be_earned_is_reported(tmp_path, cli, old, new, code, words):
    assert old in EXAMPLE
    (tmp_path / "m.toml").write_text(EXAMPLE.replace(old, new), encoding="utf-8")
    found = cli("check", tmp_path / "m.toml")
    assert found[0] == code and words in found[1], found


@pytest.mark.parametrize(
    ("needs", "can_hold"),
    [
        (["score >= 5", "score <= 5"], True),
        (["score > 5", "score <= 5"], False),
        (["score == 5", "score == 6"], False),
        (["score == 5", "score > 4", "steps < 1"], True),
    ],
)
def test_needs_that_contradict_each_other_are_found_in_any_kind(needs, can_hold):
    mission = built_in_missions()["land"].model_copy(update={"star": [Star(words="A star", needs=needs)]})
    assert try_out(mission)[0] == can_hold


@pytest.mark.parametrize(
    ("need", "controls", "can_hold"),
    [
        ("final >= 9000", ["gamma"], False),
        ("final >= 9000", ["max_steps"], True),  # the player may allow longer episodes
        ("score >= 500", ["gamma"], True),
        ("score > 500", ["gamma"], False),
        ("worst < 0", ["gamma"], False),
        ("solved == 4", ["gamma"], False),
    ],
)
def test_a_star_beyond_the_possible_results_fails_without_a_solution(need, controls, can_hold):
    on_cartpole = {"kind": "train", "task": "cartpole", "algorithms": ["ppo"], "seeds": 3, "controls": controls}
    mission = built_in_missions()["land"].model_copy(update=on_cartpole | {"star": [Star(words="A star", needs=need)]})
    passed, words = try_out(mission)
    assert passed == can_hold and ("cannot be earned" in words) != can_hold


@pytest.mark.slow
def test_a_rigs_solution_is_built_by_the_missions_rules():
    mission = built_in_missions()["mend"]
    few_parts = Star(words="No parts", needs="parts < 1")
    passed, words = try_out(mission.model_copy(update={"star": [mission.star[0], few_parts], "seeds": 1}))
    assert not passed and words.startswith("Star 2 is not earned: it needs 'parts < 1'")
