"""The Play page."""

from dataclasses import replace

from driver import opened, pixels_like
from helpers import shipped
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible
from PySide6.QtTest import QTest

from upright.app.course.progress import Progress
from upright.app.model import opponents
from upright.app.model.stage.ghost_race import GhostRace
from upright.app.palette import DARK
from upright.sim.catalogue import TASKS, get_task

CART = TASKS["cartpole"]
LEFT = Qt.MouseButton.LeftButton


def test_a_newcomer_drags_the_gentle_pole_and_a_screen_reader_gets_the_result(qtbot):
    with opened(qtbot, mode="play", task=CART) as ui:
        stage = ui.page.player.stage
        ui.until(lambda: ui.playback.timeline), ui.focus(), ui.frames(2)
        assert ui.page.level == "gentle" and ui.playback.task.params.pole_length == 2 and ui.context.task == CART
        QTest.mousePress(stage, LEFT, pos=QPoint(100, 200))
        ui.until(lambda: ui.playback.timeline.length)
        QTest.mouseMove(stage, QPoint(700, 200))
        ui.until(lambda: ui.playback.timeline.over)
        QTest.mouseRelease(stage, LEFT, pos=QPoint(700, 200))
        episode = ui.playback.timeline.episode
        assert episode.obs[0] > 0.5
        ui.until(lambda: ui.page.bests["gentle"].text() == f"{episode.score:.0f}")
        described = QAccessible.queryAccessibleInterface(stage).text(QAccessible.Text.Description)
        assert described.startswith(f"The pole leaned too far. Score {episode.score:.0f}")
        assert ui.page.go.text() == "Try again"


def test_changed_settings_are_played_as_they_are_and_never_on_the_gentle_level(qtbot):
    with opened(qtbot, mode="play", task=get_task("cartpole", {"gravity": 5})) as ui:
        assert ui.page.level == "easy" and ui.playback.task.params.gravity == 5
        ui.click(ui.page.levels.buttons["gentle"])
        assert ui.playback.task == CART.at_level("gentle") and ui.context.task.params.gravity == 5


def test_another_page_sends_a_policy_to_be_raced_on_its_own_task(qtbot):
    policy = replace(shipped("cartpole-dqn"), task_settings={"gravity": 8})
    with opened(qtbot, mode="play", task=TASKS["lander"]) as ui:
        ui.context.race_policy.emit(policy, "<b>Mine</b>")
        ui.until(lambda: ui.playback.timeline and ui.context.library.current), ui.frames(2)
        assert ui.playback.rival is policy and ui.playback.task.params.gravity == 8 and ui.page.game == "race"
        assert ui.playback.hud().name_tag.name == "<b>Mine</b>" and pixels_like(ui.page.player.stage, DARK.agent) > 500
        ui.page.set_task(TASKS["lander"])
        assert ui.playback.race.rival == "Clumsy" and "Mine" not in ui.page.rivals.itemText(0)


def test_a_rival_that_learnt_another_size_of_grid_does_not_race(qtbot):
    with opened(
        qtbot, mode="play", task=get_task("lake", {"layout": "S . . . . . . . . . . ./. . . . . . . . . . . G"})
    ) as ui:
        ui.click(ui.page.games.buttons["race"]), ui.frames(2)
        assert ui.playback.race is None and ui.window.notice.text() == "Clumsy learnt a grid of another size."


def test_wins_on_the_gentle_level_are_kept_apart(qtbot):
    with opened(qtbot, mode="play", task=CART) as ui:
        ui.click(ui.page.games.buttons["race"])
        race = GhostRace()
        race.results = [(900.0, 200.0, False)] * 5
        ui.playback.on_race(race)
        assert Progress.mine().beaten == {"cartpole gentle": ["Clumsy"]}
        assert ui.page.rivals.currentText() == "Rival 2: Novice"
        ui.click(ui.page.levels.buttons["easy"])
        assert ui.page.rivals.currentText() == "Rival 1: Clumsy (scores 73)"


def test_a_policy_is_toppled_with_the_mouse_and_the_best_is_kept(qtbot):
    policy = shipped("cartpole-ppo")
    with opened(qtbot, mode="play", task=TASKS["maze"]) as ui:
        assert not ui.page.games.buttons["topple"].isEnabled()
        ui.context.topple_policy.emit(policy, "Mine")
        ui.until(lambda: ui.page.player.topple_game), ui.frames(2)
        game, stage = ui.page.player.topple_game, ui.page.player.stage
        tip = stage.to_widget(game.world.top).toPoint()
        for _ in range(2):
            QTest.mousePress(stage, LEFT, pos=tip), QTest.mouseMove(stage, tip + QPoint(300, 0))
            QTest.mouseRelease(stage, LEFT, pos=tip + QPoint(300, 0))
        ui.until(lambda: game.result)
        assert opponents.best_topple(policy) == 40 and ui.page.best.text() == "40 points"
        ui.key(Qt.Key.Key_Space)
        assert (game.points, game.best) == (100, 40)
        ui.page.set_task(TASKS["maze"])
        assert ui.page.game == "solo" and ui.page.player.sandbox_model is None


def test_teaching_with_no_replays_says_to_play_first(qtbot):
    with opened(qtbot, mode="play") as ui:
        ui.click(ui.page.teach)
        assert ui.page.go.text() == "Play first"
        ui.click(ui.page.go)
        assert ui.window.mode == "play"


def test_the_volume_is_remembered_and_moving_it_unmutes(qtbot):
    with opened(qtbot, mode="play") as ui:
        control = ui.window.sound
        control.toggle(), ui.click(control.button)
        assert control.popup.isVisible() and control.mute.isChecked()
        QTest.keyClick(control.slider, Qt.Key.Key_Left)
        control.popup.close()
    with opened(qtbot, mode="play") as ui:
        assert (ui.context.sounds.volume, ui.context.sounds.muted) == (95, False)
