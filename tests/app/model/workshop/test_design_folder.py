"""A design is never lost, and a file that the user typed is never overwritten."""

import pytest
from creatures import BODY, TWO_LEGS, drawn

from upright.app.model.workshop import part_edits, world_edits
from upright.app.model.workshop.design_folder import designs_folder, new_draft, read_draft, saved_designs
from upright.app.model.workshop.editor import Editor
from upright.sim.catalogue import read_rig
from upright.sim.core.errors import UserError

TYPED = """# My kicker
Title = "Kicker"
idea = "Kick off."
gravity = 3.7
max_steps = 500
solved = 4
ground = [[0, 0], [5, 1]]

[[part]]
name = "body"
from = [0, 0.6]
to = [0.6, 0.6]
mass = 3
colour = "#123456"

[[part]]
name = "leg"
parent = "body"
from = [0.1, 0.6]
to = [0, 0.1]
mass = 1
motor = 30
"""


def editor_on(draft, path=None, say=pytest.fail):
    editor = Editor(say)
    editor.open(draft, designs_folder(), path)
    return editor


def saved():
    return list(saved_designs(designs_folder()).values())


def test_every_change_is_on_disk_at_once_in_one_file():
    editor = editor_on(new_draft(designs_folder()))
    assert not saved()
    for rod in TWO_LEGS:
        editor.apply(part_edits.add_rod, *rod)
        assert saved() == [editor.draft]
    editor.undo()
    editor.apply(world_edits.set_title, "A/B: <b>")
    assert saved() == [editor.draft] and len(editor.draft.parts) == 2


def test_a_new_design_leaves_the_old_one():
    editor = Editor(pytest.fail)
    for _ in range(2):
        editor.open(new_draft(designs_folder()), designs_folder())
        editor.apply(part_edits.add_rod, *BODY)
    assert {draft.design.title for draft in saved()} == {"Creature 1", "Creature 2"}


def test_deleting_everything_and_drawing_again_leaves_the_old_design():
    editor = editor_on(drawn(BODY))
    editor.apply(part_edits.add_rod, *TWO_LEGS[1])
    editor.apply(part_edits.remove, 0)
    editor.undo()
    assert len(saved()) == 1
    editor.redo()
    editor.apply(part_edits.add_rod, *BODY)
    assert sorted(len(draft.parts) for draft in saved()) == [1, 2]


@pytest.mark.parametrize("in_the_folder", [True, False])
def test_a_typed_file_is_never_overwritten_and_its_copy_keeps_all_that_it_held(tmp_path, in_the_folder):
    path = (designs_folder() if in_the_folder else tmp_path) / "Kicker.rig"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(typed := b"\xef\xbb\xbf" + TYPED.replace("\n", "\r\n").encode())
    editor = editor_on(read_draft(path), path)
    editor.apply(part_edits.set_value, 1, "motor", 20.0)
    assert path.read_bytes() == typed and editor.path != path
    original = read_rig(path).params
    assert read_rig(editor.path).params == original.replace(rig=original.rig.replace("motor = 30", "motor = 20"))
    assert "max_steps = 500" in editor.draft.text


def test_two_windows_on_one_design_lose_nothing():
    first = editor_on(drawn(BODY))
    first.apply(part_edits.add_rod, *TWO_LEGS[1])
    second = editor_on(read_draft(first.path), first.path)
    first.apply(part_edits.mirror, 1)
    second.apply(world_edits.set_goal, "jump")
    assert first.draft in saved() and second.draft in saved()


def test_a_failed_save_is_reported_and_tried_again(home):
    home.mkdir()
    designs_folder().write_text("in the way")
    said = []
    editor = editor_on(drawn(BODY), say=said.append)
    editor.apply(part_edits.add_rod, *TWO_LEGS[1])
    assert "was not saved" in said[0] and len(editor.draft.parts) == 2
    designs_folder().unlink()
    editor.save()
    assert saved() == [editor.draft]


def test_a_mistake_in_a_file_gives_its_line(tmp_path):
    (tmp_path / "bad.rig").write_text(TYPED.replace("3.7", "-3"))
    with pytest.raises(UserError, match=r"bad\.rig: on line 4"):
        read_draft(tmp_path / "bad.rig")
