"""The missions in which a rig is built: their solutions, and what their rules prevent."""

from dataclasses import replace

import pytest
from creatures import BODY, CAR, drawn

from upright.agents.support.disk import ASSETS
from upright.app.course.mission_file import built_in_missions, read_mission
from upright.app.course.trial import measured, train_seeds
from upright.app.model.workshop import part_edits, world_edits
from upright.app.model.workshop.design_folder import designs_folder
from upright.app.model.workshop.draft import Draft
from upright.app.model.workshop.editor import Editor
from upright.app.model.workshop.rules import Rules, counts
from upright.sim.core.errors import UserError

MISSIONS = {key: one for key, one in built_in_missions().items() if one.kind == "build"}
RULES = Rules.of(MISSIONS["steps"])


def results_of(mission, values, seeds):
    config = Rules.of(mission).config(Draft.from_task(mission.config(values).task))
    return measured(train_seeds(config, seeds)) | counts(config)


@pytest.mark.parametrize("key", MISSIONS)
def test_the_solution_earns_three_stars(key):
    mission = MISSIONS[key]
    results = results_of(mission, mission.solution, mission.seeds)
    assert mission.stars(results) == 3, results["score"]


@pytest.mark.parametrize(("key", "metres"), [("mend", 2.5), ("steps", 6.5)])  # the second step is 6 m away
def test_the_given_design_earns_no_star_as_the_prediction_says(key, metres):
    results = results_of(MISSIONS[key], {}, 1)
    assert results["score"] < metres and MISSIONS[key].stars(results) == 0


def test_no_strength_world_or_head_start_of_the_players_own_is_trained():
    honest = drawn(*CAR)
    cheat = part_edits.switch(part_edits.set_joint(honest, 0, "slide"), 0, "thrust", True)
    for key, value in (("motor", 1e5), ("mass", 0.01), ("damping", 0.0)):
        cheat = part_edits.set_value(cheat, 1, key, value)
    cheat = world_edits.set_ground(part_edits.move_part(cheat, 0, (29.6, 40), None), [(0, 9), (50, 0)])
    cheat = replace(world_edits.set_goal(cheat, "jump"), settings={"gravity": 0.5, "max_steps": 9000})
    trained = RULES.config(cheat).task.params
    assert trained == RULES.config(honest).task.params
    assert (trained.gravity, trained.max_steps, trained.design.ground) == (9.81, 500, RULES.given.design.ground)
    assert trained.design.box[2] == pytest.approx(RULES.given.design.box[2], abs=1e-3)


def test_a_slide_cannot_be_made_longer_than_the_rig():
    slider = part_edits.set_value(part_edits.set_joint(drawn(*CAR), 2, "slide"), 2, "range", (0.0, 90.0))
    assert RULES.config(slider).task.params.design.parts[2].range[1] < 1


def test_too_many_parts_or_too_large_a_rig_is_refused_when_drawn_and_when_trained():
    said = []
    editor = Editor(said.append)
    editor.open(RULES.given, designs_folder(), rules=RULES)
    editor.apply(part_edits.move_end, 0, 0, (-3, 0.5))
    for _ in range(3):
        editor.apply(part_edits.duplicate, 1)
    assert len(editor.draft.parts) == 4 and editor.draft.design.size < 1
    assert "at most 2 m" in said[0] and "at most 4 parts" in said[1]
    for draft in (drawn(*CAR, size=2), drawn(BODY, *CAR[1:] * 2)):
        with pytest.raises(UserError, match="at most"):
            RULES.config(draft)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('task = "buggy"', 'task = "lander"', "line 4: a 'build' mission needs a rig"),
        ('task = "buggy"', 'task = "mine.rig"', "line 4: a mission is one file"),
        ('"ppo"', '["ppo", "sac"]', "line 5: .* one algorithm"),
        ('parent = "body"', 'parent = "hull"', "'hull' is not an earlier part"),
    ],
)
def test_a_teachers_mistake_is_named(tmp_path, old, new, words):
    [path] = (ASSETS / "missions").glob("*-steps.toml")
    (tmp_path / "mine.toml").write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    with pytest.raises(UserError, match=words):
        read_mission(tmp_path / "mine.toml")
