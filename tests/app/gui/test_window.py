"""The window, used as a person would use it."""

import csv
import errno
import os
import sys
import time
from functools import partial

import pytest
from driver import opened, pixels_like
from helpers import EXAMPLES, finished, new_run, same_weights, scripted_landing, shipped
from PySide6.QtCore import QLocale, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QFileDialog, QLabel, QLineEdit

import upright
from upright.agents.files import library
from upright.agents.files.replay import save_replay
from upright.agents.files.run_status import read_status
from upright.agents.studies.workers import on_this_machine
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.agents.training.run_folder import RunFolder
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.form import SettingsForm
from upright.app.model.launch import MODES
from upright.app.palette import DARK, LIGHT, algorithm_colour
from upright.sim.catalogue import TASKS, get_task

Key, CART = Qt.Key, TASKS["cartpole"]


def train(ui, pace="full", task="cartpole", algorithm="ppo", **settings):
    page = ui.window.set_mode("train")
    page.setup.display(resolve(task, algorithm, settings))
    ui.click(page.paces.buttons[pace])
    ui.click(page.go)
    ui.until(lambda: page.progress)
    return page


def choose(ui, path):
    ui.until(lambda: any(isinstance(dialog, QFileDialog) for dialog in ui.dialogs()))
    dialog = ui.dialogs()[-1]
    dialog.setDirectory(str(path.parent))
    dialog.findChild(QLineEdit, "fileNameEdit").setText(path.name)
    dialog.accept()


def test_the_first_launch_shows_an_agent_landing_and_invites_a_take_over(qtbot):
    with opened(qtbot) as ui:
        ui.until(lambda: ui.playback.timeline and ui.playback.timeline.now > 5)
        assert ui.window.mode == "watch" and ui.playback.pilot.policy.score >= 280
        assert ("Space", "take over") in ui.playback.hud().hints and pixels_like(ui.page.player.stage, DARK.agent) > 500
        ui.key(Key.Key_Space), ui.frames()
        assert ui.playback.pilot.you and pixels_like(ui.page.player.stage, DARK.you) > 500


def test_fly_train_take_over_save_restart_and_replay(qtbot):
    with opened(qtbot, mode="play", task=CART) as ui:
        ui.click(ui.page.levels.buttons["real"])
        ui.click(ui.page.tiles.tiles["two-poles"]), ui.click(ui.page.tiles.tiles["cartpole"])
        ui.key(Key.Key_Right, QTest.keyPress)
        ui.until(lambda: library.entries("replay"))
        ui.key(Key.Key_Right, QTest.keyRelease)
        assert set(ui.playback.timeline.episode.actions) == {1} and ui.page.levels.value == "real"
        ui.until(lambda: ui.page.bests["real"].text() == f"{ui.playback.timeline.episode.score:.0f}")

        page = train(ui, steps=10**8)
        ui.until(lambda: page.progress.solved and ui.playback.timeline)
        ui.key(Key.Key_Space)
        ui.until(lambda: page.progress.state == "paused")
        steps = page.progress.steps
        ui.key(Key.Key_A), ui.frames()
        assert ui.playback.timeline.touched and page.progress.steps == steps
        ui.key(Key.Key_Space)
        ui.until(lambda: page.progress.steps > steps)
        assert pixels_like(page.plots.returns.view, algorithm_colour("ppo")) > 100
        ui.window.files.keep_policy(), ui.answer("Save")
        ui.until(lambda: "Saved" in ui.window.notice.text())
        ui.window.toggle_theme(), ui.window.toggle_sound()
    assert read_status(library.run_folders()[0]).state == "stopped"

    with opened(qtbot) as ui:
        assert (ui.window.mode, ui.page.setup.task.name, ui.page.paces.value) == ("train", "cartpole", "full")
        assert ui.context.sounds.muted and pixels_like(ui.window, LIGHT.window) > 10_000 and not ui.dialogs()
        ui.window.open_path(library.entries("policy")[0].path)
        ui.until(lambda: ui.playback.timeline and ui.playback.timeline.now > 20)
        assert ui.playback.pilot.policy.score_episodes == 100
        ui.window.open_path(library.entries("replay")[-1].path)
        ui.until(lambda: ui.playback.timeline.over)
        assert ui.playback.hud().badge == "REPLAY"


def test_pace_pauses_and_panels_leave_the_weights_as_the_command_line_has_them(qtbot):
    with opened(qtbot) as ui:
        page = train(ui, "step", "lander", steps=7000)
        ui.until(lambda: page.progress.live and ui.playback.timeline and ui.playback.timeline.length > 8)
        seed, actions = page.progress.live
        assert ui.playback.timeline.episode.seed == seed and ui.playback.timeline.episode.actions[:8] == actions[:8]
        ui.click(page.go), ui.type(page.setup.settings.fields["learning_rate"], "5e-4"), ui.click(page.go)
        ui.click(page.paces.buttons["watch"]), ui.frames(), ui.click(page.paces.buttons["full"])
        ui.until(lambda: page.trainer is None)
        ui.frames()
        assert pixels_like(page.plots.returns.view, DARK.warn) > 30  # the change is marked
        alone = Run(page.progress.curves.config)
        alone.advance()
        assert alone.config.changes[0].value == 5e-4
        assert same_weights(alone.last(), upright.load_policy(page.folder / "last.safetensors"))


def test_time_travel_survives_a_restart_and_plots_export(qtbot, tmp_path):
    with opened(qtbot) as ui:
        page = train(ui, steps=12_000)
        ui.until(lambda: page.trainer is None)
        ui.click(page.go)
        ui.until(lambda: page.trainer is None)
        ui.frames()
        assert "1. PPO" in [line.name for line in page.plots.returns.series]
    with opened(qtbot, path=library.run_folders()[0]) as ui:
        ui.frames()
        returns = ui.page.plots.returns
        ui.click(returns.view.viewport(), pos=QPoint(45, 30))
        assert ui.playback.pilot.policy.steps == 0 and "before training" in ui.playback.caption
        QTest.keyClick(returns, Key.Key_Right)
        assert ui.playback.pilot.policy is returns.curves.snapshots[1].policy
        for name in ("a.png", "a.svg", "a.csv"):
            ui.window.files.export_plot(), choose(ui, tmp_path / name)
    assert (tmp_path / "a.png").read_bytes()[1:4] == b"PNG" and b"<svg" in (tmp_path / "a.svg").read_bytes()
    rows = [row for row in csv.reader((tmp_path / "a.csv").read_text().splitlines()) if row[0] == "episodes"]
    assert [float(row[2]) for row in rows] == finished(steps=12_000, seed=1).episodes["return"].tolist()


def test_a_bad_setting_or_file_gets_a_message_and_the_window_lives_on(qtbot, tmp_path):
    (tmp_path / "empty.safetensors").touch()
    with opened(qtbot, algorithm="dqn", task=CART) as ui:
        ui.type(ui.page.setup.settings.fields["gamma"], "7"), ui.click(ui.page.go)
        assert "gamma" in ui.answer("OK") and ui.page.trainer is None
        (
            ui.type(ui.page.setup.settings.fields["gamma"], "0.9"),
            ui.type(ui.page.setup.settings.fields["hidden"], "9999x9999"),
        )
        ui.click(ui.page.go)
        assert "the limit is" in ui.answer("OK")
        ui.until(lambda: ui.page.trainer is None)
        train(ui, algorithm="dqn", optimiser="sgd", learning_rate=10, reward_scale=1000)
        assert "diverged" in ui.answer("OK")
        ui.context.open_path.emit(tmp_path / "empty.safetensors")
        assert "empty" in ui.answer("OK")
        ui.frames()


def test_an_unexpected_error_is_shown_and_logged_and_the_run_is_saved(qtbot, home, monkeypatch):
    monkeypatch.setattr("upright.agents.training.run_folder.FIRST_SAVE_SECONDS", 1e9)  # no routine save can pass for it
    with opened(qtbot) as ui:
        page = train(ui, "step", steps=10**8)
        ui.until(lambda: page.progress.steps)
        steps = page.progress.steps
        assert read_status(page.trainer.path).steps == 0
        sys.excepthook(None, ZeroDivisionError("<b>oops"), None)
        assert "<b>oops" in ui.answer("OK") and "ZeroDivisionError" in (home / "errors.log").read_text()
        ui.until(lambda: read_status(page.trainer.path).steps >= steps)
        ui.faults.clear()


def test_after_a_crash_the_window_offers_to_resume(qtbot):
    folder = RunFolder.create(new_run("two-poles", "a2c", steps=6000))
    folder.run.advance(steps=2000), folder.save(), folder.close()
    with opened(qtbot, pace="full") as ui:
        ui.answer("Resume")
        ui.until(lambda: ui.page.progress and ui.page.trainer is None)
        assert ui.page.setup.algorithms.value == "a2c" and ui.playback.task.name == "two-poles"
    assert same_weights(
        finished("two-poles", "a2c", steps=6000).last(), upright.load_policy(folder.path / "last.safetensors")
    )


@pytest.mark.parametrize(
    ("locale", "name", "typed", "value"),
    [
        ("de_DE", "gamma", "0,5", 0.5),
        ("de_DE", "learning_rate", "0.001", 0.001),
        ("de_DE", "decay_steps", "20.000", 20_000),
        ("de_DE", "hidden", "8,4", (8, 4)),
        ("fr_FR", "decay_steps", "20 000", 20_000),
        ("en_US", "decay_steps", "20,000", 20_000),
        ("en_US", "decay_steps", "1e5", 100_000),
        ("en_US", "learning_rate", "0,001", None),
    ],
)
def test_the_form_reads_numbers_as_the_locale_writes_them(qtbot, locale, name, typed, value):
    QLocale.setDefault(QLocale(locale))
    try:
        qtbot.addWidget(form := SettingsForm(resolve("cartpole", "ppo").settings))
        for text in (typed, None):  # and then what the form itself wrote
            edit = form.fields[name].edit
            text = text or edit.text()
            edit.selectAll(), QTest.keyClick(edit, Key.Key_Delete), edit.insert(text)
            if value is None:
                with pytest.raises(upright.UserError, match=name):
                    form.checked()
            else:
                assert getattr(form.checked(), name) == value
    finally:
        QLocale.setDefault(QLocale.system())


def test_the_library_drop_rename_race_and_trash(qtbot, tmp_path):
    mine = library.keep_policy(shipped("cartpole-dqn"), "mine")
    shipped("two-poles-cem").save(tmp_path / "gift.safetensors")
    with opened(qtbot, path=mine) as ui:
        shelf = ui.page.library
        ui.until(lambda: shelf.selection)
        shelf.table.setFocus(), ui.key(Key.Key_F2)
        ui.dialogs()[0].findChild(QComboBox).setEditText("<i>ours & théirs")
        ui.answer("Rename")
        (entry,) = library.entries("policy")
        assert entry.name.endswith("ours & théirs") and entry.name in ui.page.title.text()
        ui.until(lambda: ui.context.library.current)
        first_shipped = shelf.table.visualRect(shelf.rows.index(3, 0)).center()
        ctrl_click = partial(
            ui.click, shelf.table.viewport(), stateKey=Qt.KeyboardModifier.ControlModifier, pos=first_shipped
        )
        ctrl_click(), ui.frames()
        assert len(ui.page.race_grid.race.lanes) == 2 and all(stage.paints for stage in ui.page.race_grid.stages[:2])
        ctrl_click()
        if sys.platform == "linux":  # elsewhere the trash would be the user's own
            shelf.ask_to_delete(), ui.answer("Move to the trash")
            assert not library.entries("policy") and (tmp_path / "share" / "Trash" / "files" / entry.path.name).exists()
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(tmp_path / "gift.safetensors")])
        ui.window.dropEvent(
            QDropEvent(
                QPointF(), Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
            )
        )
        assert ui.playback.task.name == "two-poles"


def test_the_sandbox_takes_the_mouse_and_sliders_and_scores_nothing(qtbot):
    with opened(qtbot, task=CART) as ui:
        ui.click(ui.page.sandbox), ui.frames()
        world, stage = ui.page.player.sandbox_model.world, ui.page.player.stage
        QTest.mouseClick(stage, Qt.MouseButton.RightButton, pos=QPoint(100, 100))
        ui.type(ui.page.sliders.fields["pole_length"], "1.5"), ui.frames(2)
        assert len(world.scene().crates) == 1 and world.scene().lengths == (1.5,)
        QTest.mousePress(stage, Qt.MouseButton.LeftButton, pos=stage._to_widget((world.scene().x, -0.1)).toPoint())
        assert world.tether() is not None
        QTest.mouseRelease(stage, Qt.MouseButton.LeftButton)
        assert (
            world.tether() is None
            and not ui.playback.scorebook.agent_scores
            and ui.playback.pilot.policy.task.params.pole_length == 1
        )
    assert not library.entries("replay")


def test_teach_and_go_on_with_ppo(qtbot):
    for seed in range(3):
        save_replay(scripted_landing(seed))
    with opened(qtbot, pace="step") as ui:
        ui.click(ui.page.teach), ui.answer("Teach")
        assert "before" in ui.answer("Go on with PPO")
        ui.until(lambda: ui.page.progress)
        taught = upright.load_policy(library.entries("policy")[0].path)
        assert (ui.page.progress.policy.actor.weights == taught.actor.weights).all()


def test_opening_a_stable_baselines_model_asks_for_its_task(qtbot, tmp_path):
    import stable_baselines3

    stable_baselines3.A2C("MlpPolicy", "CartPole-v1", device="cpu").save(tmp_path / "theirs.zip")
    with opened(qtbot, mode="play", task=CART) as ui:
        ui.window.open_path(tmp_path / "theirs.zip"), ui.answer("Import")
        ui.until(lambda: ui.window.mode == "watch")
        assert ui.playback.pilot.policy.algorithm == "a2c" and library.entries("policy")[0].name == "theirs"


def test_film_the_episode_on_stage(qtbot, tmp_path):
    with opened(qtbot, mode="play", task=CART) as ui:
        ui.key(Key.Key_Left, QTest.keyPress)
        ui.until(lambda: ui.playback.timeline.over)
        ui.window.files.film_episode(), choose(ui, tmp_path / "mine")
        ui.until(lambda: "Saved" in ui.window.notice.text())
    assert (tmp_path / "mine.gif").read_bytes()[:3] == b"GIF"


def first_then_wait(jobs, count):
    yield from on_this_machine(jobs[:1], count)
    while True:
        yield time.sleep(0.02)


def test_compare_opens_on_a_shipped_study_and_runs_one_of_your_own(qtbot, tmp_path, monkeypatch):
    with opened(qtbot, mode="compare") as ui:
        page, view = ui.page, ui.page.view
        ui.frames()
        assert view.results.finished == 600 and pixels_like(view.plot.view, algorithm_colour("dqn")) > 100
        assert view.race_grid.race.lanes[0].pilot.policy.algorithm == "cem"

        page.choose("")
        for name in ("a2c", "reinforce"):
            ui.click(page.builder.algorithms.boxes[name], pos=QPoint(6, 8))
        page.builder.sweep.set("clip"), page.builder.sweep.chosen.emit("clip")
        page.builder.values.setText("0.1, 0.3")
        ui.type(page.builder.size_form.fields["steps"], "2e4")
        with monkeypatch.context() as patch:  # the study waits after its first run, so that Cancel is never too late
            patch.setattr("upright.agents.studies.study.on_this_machine", first_then_wait)
            ui.click(page.go)
            ui.until(lambda: view.results.finished)
            ui.click(page.go)
            ui.until(lambda: page.worker is None)
        assert view.results.finished == 1 and page.go.text() == "Carry on"
        ui.click(page.go)
        ui.until(lambda: page.worker is None)
        assert view.results.finished == 20 and [line.name for line in view.plot.series] == [
            "PPO: clip=0.1",
            "PPO: clip=0.3",
        ]
        page.export_into(tmp_path)
        assert "report.html" in ui.answer("OK") and list(tmp_path.glob("*/episodes.csv"))


def test_plugins_and_other_environments_appear_in_the_window(qtbot, plugins_undone):
    with opened(qtbot, algorithm="ppo") as ui:
        ui.window.load_plugin(EXAMPLES / "hill_climbing.py")
        setup = ui.page.setup
        setup.algorithms.set("hill-climbing"), setup.algorithms.chosen.emit("hill-climbing")
        ui.click(setup.tiles.tiles[""]), ui.answer("Use it")
        assert setup.task == get_task("Acrobot-v1") and setup.settings.fields["noise"].isVisible()
        ui.click(ui.page.go)
        ui.until(lambda: pixels_like(ui.page.player.stage, "#00cccc") > 200)  # Acrobot's own links
        assert not sys.modules["pygame"].display.get_init()


@pytest.mark.parametrize("mode", MODES)
def test_nothing_is_clipped_at_1280_by_720(qtbot, mode):
    with opened(qtbot, mode=mode) as ui:
        ui.frames()
        assert ui.window.size().toTuple() == (1280, 720) and ui.window.minimumSizeHint().height() <= 680
        for widget in (*ui.window.findChildren(QAbstractButton), *ui.window.findChildren(QLabel)):
            if widget.isVisible() and widget.text() and type(widget).__name__ not in ("Line", "_Tile"):
                assert widget.width() >= widget.minimumSizeHint().width(), widget.text()
                assert (
                    widget.visibleRegion().isEmpty() or widget.visibleRegion().boundingRect().width() == widget.width()
                ), widget.text()


def test_a_long_name_in_a_message_keeps_the_dialog_on_the_screen(qtbot):
    with opened(qtbot) as ui:
        dialogs.tell(ui.window, "Not opened", "x" * 400 + " is not a policy.")
        assert ui.dialogs()[-1].width() <= ui.window.screen().availableSize().width()
        ui.answer("OK")


def test_training_again_takes_a_new_seed_unless_the_user_typed_one(qtbot):
    with opened(qtbot) as ui:
        page, seeds = train(ui, steps=500), []
        for typed in (None, None, "0"):
            ui.until(lambda: page.trainer is None)
            if typed:
                ui.type(page.setup.options.fields["seed"], typed)
            ui.click(page.go)
            assert ("the same run" if typed else "a new seed") in ui.window.notice.text()
            ui.until(lambda: page.progress)
            seeds.append(page.progress.curves.config.options.seed)
        assert seeds == [1, 2, 0]


def test_edits_outlast_a_look_at_another_task_algorithm_or_preset(qtbot):
    with opened(qtbot, algorithm="ppo", task=CART) as ui:
        setup = ui.page.setup
        ui.type(setup.settings.fields["gamma"], "0.5"), ui.type(setup.options.fields["steps"], "777")
        ui.type(setup.params.fields["gravity"], "3")
        edited = setup.config()
        ui.type(gamma := setup.settings.fields["gamma"], "0.7")
        gamma.edit.selectAll(), gamma.edit.insert("0.5")  # and no Return
        ui.click(setup.tiles.tiles["lander"])
        assert setup.config() == resolve("lander", "ppo", {"gamma": 0.5, "steps": 777})
        ui.click(setup.tiles.tiles["cartpole"]), ui.click(setup.presets.buttons["textbook"])
        assert setup.config().settings == resolve("cartpole", "ppo", preset="textbook").settings
        for name in ("dqn", "ppo"):
            setup.algorithms.set(name), setup.algorithms.chosen.emit(name)
        ui.click(setup.presets.buttons["tuned"])
        assert setup.config() == edited and setup.edits.text() == "Changed: gamma, steps, gravity"
        ui.click(setup.reset)
        assert setup.config() == resolve("cartpole", "ppo") and not setup.edits.isVisible()


def test_a_change_made_while_preparing_stays_in_the_form(qtbot):
    with opened(qtbot, algorithm="ppo", task=CART, pace="step") as ui:
        page = ui.page
        ui.click(page.go)
        assert page.progress is None
        ui.type(page.setup.settings.fields["learning_rate"], "0.003")
        ui.until(lambda: page.progress and page.progress.settings.learning_rate == 0.003)
        assert page.setup.settings.fields["learning_rate"].edit.text() == "0.003"


def test_a_time_is_forecast_only_from_this_computers_clock(qtbot):
    with opened(qtbot, algorithm="ppo", task=CART) as ui:
        assert ui.page.setup.forecast.text().endswith(" steps.")
        page = train(ui, until_solved=True)
        ui.until(lambda: page.trainer is None)
        run = page.progress.curves.evaluations[-1]
        assert "on this computer" in page.setup.forecast.text()
        assert (
            0 < int(ui.context.recall("speed/cartpole ppo")) < run["step"] / run["seconds"]
        )  # CPU time alone flatters


@pytest.mark.parametrize("way_out", ["Try again", "Save elsewhere…", "Discard it"])
def test_a_run_that_cannot_be_saved_at_its_end_waits_for_the_user(qtbot, home, tmp_path, monkeypatch, way_out):
    replace, full = os.replace, [home]

    def refuse(draft, target):
        if any(folder in target.parents for folder in full):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(draft, target)

    (tmp_path / "stick").mkdir()
    with opened(qtbot) as ui:
        page = train(ui, "step", steps=3000)
        monkeypatch.setattr(os, "replace", refuse)
        page.set_pace("full")
        ui.until(lambda: page.trainer.unsaved)
        assert "No space" in ui.answer("Try again")
        ui.until(lambda: page.trainer.unsaved)
        if way_out == "Try again":
            full.clear()
        ui.answer(way_out)
        if way_out == "Save elsewhere…":
            choose(ui, tmp_path / "stick")
        ui.until(lambda: page.trainer is None)
        assert ("The run is in" in ui.window.notice.text()) == (way_out != "Discard it")
        assert ("library" in ui.window.notice.text()) == (way_out == "Try again")
        assert read_status(page.folder).steps == (0 if way_out == "Discard it" else page.progress.steps)


def test_a_suffix_is_never_added_over_an_existing_file_without_asking(qtbot, tmp_path):
    (tmp_path / "plot.csv").write_text("keep")
    with opened(qtbot) as ui:
        chosen = []
        dialogs.choose_target(ui.window, "Save", "plot", {".png": "Frame", ".csv": "Table"}, chosen.append)
        dialog = ui.dialogs()[-1]
        assert dialog.selectedFiles()[0].endswith("plot.png")
        dialog.filterSelected.emit(""), dialog.selectNameFilter("Table (*.csv)"), choose(ui, tmp_path / "plot")
        assert not chosen and "plot.csv already exists" in ui.answer("Replace it")
        assert chosen == [tmp_path / "plot.csv"]


def test_going_on_after_a_divergence_takes_the_lower_rate_and_waits(qtbot):
    with opened(qtbot) as ui:
        page = train(ui, algorithm="dqn", optimiser="sgd", learning_rate=10, reward_scale=1000, steps=3000)
        assert "diverged" in ui.answer("OK")
        ui.until(lambda: page.trainer is None)
        ui.type(page.setup.settings.fields["learning_rate"], "1e-6"), ui.click(page.more)
        assert "paused" in ui.answer("OK")
        ui.until(lambda: page.progress)
        assert page.progress.state == "paused" and page.setup.settings.values.learning_rate == 1e-6
        ui.click(page.go)
        ui.until(lambda: page.trainer is None)
        assert read_status(page.folder).state == "budget"
