"""The Workshop page, and rigs in the rest of the window."""

import random

import pytest
from creatures import CAR, TWO_LEGS, drawn
from driver import choose, opened, pick_task, show_panels, task_dialog
from helpers import finished
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLabel, QLineEdit

from upright.app.course.mission_file import built_in_missions
from upright.app.model.launch import Launch
from upright.app.model.workshop.design_folder import designs_folder, read_draft, saved_designs
from upright.app.model.workshop.draft import Draft
from upright.app.model.workshop.rig_tasks import task_of
from upright.sim.catalogue import TASKS, read_rig
from upright.sim.core.errors import UserError

Key = Qt.Key
LEFT = Qt.MouseButton.LeftButton
CTRL = Qt.KeyboardModifier.ControlModifier


def drag(ui, start, end):
    canvas = ui.page.bench.canvas
    first, last = (QPoint(*map(round, canvas.view.to_pixels(point))) for point in (start, end))
    QTest.mousePress(canvas, LEFT, pos=first)
    QTest.mouseMove(canvas, last)
    QTest.mouseRelease(canvas, LEFT, pos=last)


def draw_a_creature(ui):
    ui.frames(2)
    drag(ui, (-0.4, 0.8), (0.4, 0.8))
    drag(ui, (0.4, 0.8), (0.5, 0.3))
    ui.key(Key.Key_M)


def with_ctrl(ui, key):
    ui.focus()
    QTest.keyClick(ui.window.windowHandle(), key, CTRL)


def type_into(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Key.Key_Return)


@pytest.fixture
def car_file(tmp_path):
    path = tmp_path / "My Car.RIG"
    path.write_text("gravity = 5\n" + drawn(*CAR, title="").text, encoding="utf-8")
    return path


def test_an_edit_keeps_the_rig_in_view_unless_the_user_had_zoomed_in(qtbot):
    with opened(qtbot, mode="workshop") as ui:
        ui.frames(2)
        view = ui.page.bench.canvas.view
        top, bottom = (view.to_world((0, y))[1] for y in (50, view.height - 10))
        drag(ui, (-0.4, top), (0.4, top))
        drag(ui, (0.4, top), (0.4, bottom))  # under the ground, so the rig is lifted
        assert ui.page.editor.draft.design.box[3] > top - bottom
        assert view.shows(ui.page.editor.draft.design)
        view.zoom(5, (0, 0))
        scale = view.scale
        ui.key(Key.Key_M)
        assert len(ui.page.editor.draft.parts) == 3 and view.scale == scale


def test_a_heavy_rigs_mass_is_written_in_full(qtbot):
    with opened(qtbot, mode="workshop") as ui:
        ui.page.open(Draft.from_text("[[part]]\nfrom = [0, 1]\nmass = 12000"))
        labels = ui.page.bench.side_panel.findChildren(QLabel)
        assert any("12,000\N{NO-BREAK SPACE}kg" in one.text() for one in labels)


def test_from_home_to_a_learning_creature_and_back_to_change_it(qtbot):
    with opened(qtbot) as ui:
        ui.click(next(card for card in ui.page.cards if card.text() == "Build a creature"))
        workshop = ui.page
        ui.click(workshop.go)
        assert "Drag out a rod" in ui.answer("OK")
        draw_a_creature(ui)
        ui.click(workshop.go)
        train = ui.page
        ui.until(lambda: train.progress and ui.playback.frame() and ui.playback.frame().crowd)
        config = train.progress.curves.config
        assert (config.algorithm.name, config.task.title) == ("ppo", "Creature 1")
        assert config.task.params.design == workshop.editor.draft.design
        assert config.task.params.design.box[1] == pytest.approx(0, abs=2e-4)

        ui.until(train.change_design.isVisible)
        show_panels(train)
        assert train.inspector.isVisible()  # the button leaves room for every panel
        ui.click(train.change_design)
        assert ui.page is workshop and workshop.editor.can_undo
        ui.click(workshop.goals.buttons["jump"])
        ui.click(workshop.go)  # the first run is still going
        ui.until(lambda: train.progress and train.progress.curves.config.task.params.design.goal == "jump")
        assert not ui.dialogs()


def test_one_key_flips_to_trying_it_where_the_arrows_drive(qtbot, car_file):
    with opened(qtbot, path=car_file) as ui:
        bench = ui.page.bench
        ui.key(Key.Key_Space)
        ui.until(lambda: bench.player.sandbox_model)
        world = bench.player.sandbox_model.world
        ui.key(Key.Key_Right, QTest.keyPress)
        ui.until(lambda: abs(world.scene().centre[0]) > 0.5)
        ui.key(Key.Key_Right, QTest.keyRelease)
        assert world.params.gravity == 5
        stage = bench.player.stage
        QTest.mousePress(stage, LEFT, pos=(body := stage.to_widget(world.scene().centre).toPoint()))
        assert world.tether()
        QTest.mouseRelease(stage, LEFT, pos=body)
        ui.key(Key.Key_Space)
        assert bench.canvas.isVisible() and bench.canvas.hasFocus() and not bench.editor.can_undo


def test_it_can_all_be_done_from_the_keyboard(qtbot):
    with opened(qtbot, mode="workshop") as ui:
        editor = ui.page.editor
        for key in (Key.Key_Return, *[Key.Key_Right] * 12, Key.Key_Return):
            ui.key(key)
        for key in (Key.Key_Return, *[Key.Key_Down] * 9, Key.Key_Return, Key.Key_C, Key.Key_P, Key.Key_Delete):
            ui.key(key)
        body, leg = editor.draft.parts
        assert (leg.name, leg.start, leg.end[0]) == ("rod 2", body.end, body.end[0])
        with_ctrl(ui, Key.Key_Z)
        assert len(editor.draft.parts) == 3
        with_ctrl(ui, Key.Key_Y)
        assert editor.draft.parts == (body, leg)


def test_the_panel_edits_the_chosen_part_and_the_world(qtbot):
    with opened(qtbot, mode="workshop") as ui:
        draw_a_creature(ui)
        editor = ui.page.editor
        side = ui.page.bench.side_panel
        ui.click(side.part.more)
        ui.click(side.world)
        type_into(side.part.numbers["mass"].edit, "9")
        side.part.name.setFocus(Qt.FocusReason.TabFocusReason)
        QTest.keyClicks(side.part.name, "<b>hind leg")  # the next click accepts it
        for box in (side.part.switches["spring"], side.part.switches["thrust"], side.part.flags["fragile"]):
            box.click()
        ui.type(side.settings.fields["gravity"], "1.6")
        leg = editor.draft.parts[2]
        assert (leg.name, leg.mass, leg.spring, leg.fragile) == ("<b>hind leg", 9, 0, True) and leg.thrust
        assert read_draft(editor.path).settings == {"gravity": 1.6}
        ui.click(side.part.numbers["mass"].derive)
        ui.click(side.part.joints.buttons["weld"])
        assert (editor.draft.parts[2].mass, editor.draft.parts[2].motor) == (editor.draft.parts[1].mass, 0)
        ui.frames(2)
        assert ui.window.size().toTuple() == (1280, 720)


def test_a_design_is_there_after_a_crash_and_after_starting_another(qtbot):
    with opened(qtbot, mode="workshop") as ui:
        draw_a_creature(ui)
        draft = ui.page.editor.draft
        assert list(saved_designs(designs_folder()).values()) == [draft]  # before any closing
    with opened(qtbot) as ui:
        assert ui.page.editor.draft == draft
        ui.click(ui.page.new)
        assert not ui.page.editor.draft.parts
        ui.click(ui.page.designs)
        [tile] = ui.dialogs()[-1].own.values()
        tile.click()
        assert ui.page.editor.draft == draft


def test_a_built_in_rig_is_opened_changed_and_saved_as_a_file(qtbot, tmp_path):
    with opened(qtbot, mode="workshop") as ui:
        ui.click(ui.page.designs)
        ui.dialogs()[-1].built_in["buggy"].click()
        for key in (Key.Key_P, Key.Key_Delete):
            ui.key(key)
        with_ctrl(ui, Key.Key_S)
        choose(ui, tmp_path / "trike.rig")
    mine, buggy = read_rig(tmp_path / "trike.rig"), TASKS["buggy"].params.design
    assert (mine.title, mine.solved_score, mine.params.design.ground) == ("My buggy", None, buggy.ground)
    assert len(mine.params.design.parts) == len(buggy.parts) - 1


def test_a_policy_file_alone_plays_its_rig_and_gives_it_to_the_workshop(qtbot, tmp_path, monkeypatch):
    draft = drawn(*TWO_LEGS, title="A friend's")
    finished(task_of(draft), "ppo", steps=5000).best.save(path := tmp_path / "gift.safetensors")
    monkeypatch.setattr("upright.sim.rigs.tasks._opened", {})
    with opened(qtbot, path=path) as ui:
        ui.until(lambda: ui.playback.frame() and ui.page.change_design.isVisible())
        assert ui.window.mode == "watch" and ui.playback.frame().scene.design == draft.design
        ui.context.task = ui.playback.task
        ui.click(ui.page.change_design)
        assert ui.page.editor.draft == draft
        setup = ui.window.show_train().setup
        assert setup.edit_count == 0
        ui.type(setup.params.fields["gravity"], "3")
        setup.reset.click()
        assert (setup.task.params.gravity, setup.task.params.design) == (9.81, draft.design)
        texts = [one.text() for kind in (QLabel, QLineEdit) for one in ui.window.findChildren(kind)]
        assert not [text for text in texts if "[[part]]" in text]


def test_a_rig_file_is_a_task_in_play_and_is_remembered_without_its_file(qtbot, car_file, monkeypatch):
    with opened(qtbot, path=car_file, mode="play") as ui:
        params = ui.playback.task.params
        assert (ui.playback.task.title, params.gravity) == ("My Car", 5)
    car_file.unlink()
    monkeypatch.setattr("upright.sim.rigs.tasks._opened", {})
    with opened(qtbot) as ui:
        assert ui.playback.task.params == params


def test_the_task_picker_offers_the_users_designs_and_rig_files(qtbot, car_file):
    with opened(qtbot, mode="workshop") as ui:
        draw_a_creature(ui)
        setup = ui.window.show_train().setup
        pick_task(ui, setup.tiles, "Creature 1 (rig)")
        assert len(setup.task.params.design.parts) == 3
        task_dialog(ui, setup.tiles)
        ui.answer("Open a rig…")
        choose(ui, car_file)
        assert setup.task.title == "My Car"
        ui.window.open_path(car_file)
        assert ui.window.mode == "workshop" and ui.page.title.text() == "My Car"


def test_a_file_with_no_motor_opens_only_in_the_workshop(tmp_path):
    (path := tmp_path / "log.rig").write_text("[[part]]\nfrom = [0, 1]\nmass = 1\n")
    Launch(path=path).check()
    with pytest.raises(UserError, match="no motor"):
        Launch(path=path, mode="train").check()
    with pytest.raises(UserError, match="not a rig"):
        Launch(task=TASKS["lander"], mode="workshop").check()


def test_a_mission_is_won_by_changing_its_design(qtbot, monkeypatch):
    monkeypatch.setattr("upright.app.model.course.paced_runs.SECONDS", 0.1)
    mission = built_in_missions()["steps"]
    mission = mission.model_copy(update={"seeds": 1, "settings": mission.settings | {"steps": 40_000}})
    solution = Draft.from_task(mission.config(mission.solution).task)
    with opened(qtbot) as ui:
        ui.context.open_mission.emit(mission)
        page = ui.page
        bench = page.bench
        assert not bench.isEnabled()
        ui.click(page.guide.answers.buttons[0])
        ui.key(Key.Key_G)
        assert bench.tools.tool == "move" and not bench.side_panel.world.isVisible()
        bench.editor.apply(lambda _: solution)
        ui.click(page.guide.go)
        assert page.player.isVisible() and not bench.isVisible()
        ui.until(lambda: page.attempt.evidence)
        assert page.attempt.stars >= 1 and page.attempt.results["wheels"] == 2
        assert page.attempt.evidence["one small wheel"]["score"] < page.attempt.results["score"]
        ui.click(page.edit)
        assert bench.canvas.isVisible() and ui.window.size().toTuple() == (1280, 720)
        won_with = bench.editor.draft
        ui.context.open_mission.emit(mission)
        assert bench.editor.draft == won_with


def test_random_clicks_drags_and_keys_cause_no_fault(qtbot):
    rng = random.Random(0)
    keys = [*(Key(ord(letter)) for letter in "RRWVVGTMCNPFLS "), Key.Key_Return, Key.Key_Up, Key.Key_Delete]

    def somewhere(widget):
        return QPoint(rng.randrange(widget.width()), rng.randrange(widget.height()))

    with opened(qtbot, mode="workshop") as ui:
        bench = ui.page.bench
        for count in range(200):
            roll = rng.random()
            if roll < 0.35:
                ui.key(rng.choice(keys))
            elif roll < 0.7:
                sheet = bench.player.stage if bench.trying else bench.canvas
                QTest.mousePress(sheet, LEFT, pos=somewhere(sheet))
                QTest.mouseMove(sheet, end := somewhere(sheet))
                QTest.mouseRelease(sheet, LEFT, pos=end)
            else:
                buttons = [one for part in (ui.page.panes, ui.page.goals) for one in part.findChildren(QAbstractButton)]
                rng.choice([one for one in buttons if one.isVisible() and one is not bench.player.film]).click()
            if count % 4 == 0:
                ui.frames(1)
        assert bench.editor.can_undo and not ui.dialogs()
