"""The Watch page."""

from pathlib import Path

import pytest
from driver import opened
from helpers import scripted_landing, shipped
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest

import upright
from upright.agents.files import library
from upright.agents.files.replay import save_replay
from upright.sim.catalogue import TASKS

CART = TASKS["cartpole"]


def test_a_dropped_file_is_put_on_the_stage(qtbot, tmp_path):
    shipped("two-poles-cem").save(tmp_path / "gift.safetensors")
    with opened(qtbot, mode="watch") as ui:
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(tmp_path / "gift.safetensors")])
        ui.window.dropEvent(
            QDropEvent(
                QPointF(), Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
            )
        )
        ui.frames(2)
        assert ui.playback.task.name == "two-poles" and "gift" in ui.page.bar.title.text()
        assert ui.page.player.stage.width() > 1200 and not ui.page.gallery.isVisible()


def test_the_sandbox_takes_the_mouse_and_sliders_and_scores_nothing(qtbot):
    with opened(qtbot, task=CART) as ui:
        ui.click(ui.page.bar.sandbox), ui.frames()
        world, stage = ui.page.player.sandbox_model.world, ui.page.player.stage
        QTest.mouseClick(stage, Qt.MouseButton.RightButton, pos=QPoint(100, 100))
        ui.type(ui.page.sliders.fields["pole_length"], "1.5"), ui.frames(2)
        assert len(world.scene().crates) == 1 and world.scene().lengths == (1.5,)
        QTest.mousePress(stage, Qt.MouseButton.LeftButton, pos=stage.to_widget((world.scene().x, -0.1)).toPoint())
        assert world.tether() is not None
        QTest.mouseRelease(stage, Qt.MouseButton.LeftButton)
        assert (
            world.tether() is None
            and not ui.playback.scorebook.agent_scores
            and ui.playback.pilot.policy.task.params.pole_length == 1
        )
    assert not library.entries("replay")


def test_teach_and_go_on_with_ppo(qtbot):
    replays = [save_replay(scripted_landing(seed)) for seed in range(3)]
    with opened(qtbot, path=replays[0], pace="step") as ui:
        ui.click(ui.page.bar.teach)
        ui.until(lambda: ui.page.go.text() == "Teach" and ui.page.stage.paints > 2)
        ui.click(ui.page.go)
        assert "before" in ui.answer("Continue with PPO")
        ui.until(lambda: ui.page.progress)
        taught = upright.load_policy(library.entries("policy")[0].path)
        assert (ui.page.progress.policy.actor.weights == taught.actor.weights).all()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("rig-drifted-hop", ["This replay has drifted. It scored 23.9 when it was recorded."]), ("rig-long-walk", [])],
)
def test_only_a_replay_that_has_drifted_says_what_it_first_scored(qtbot, name, expected):
    with opened(qtbot, mode="watch") as ui:
        said = []
        ui.context.said.connect(said.append)
        ui.page.open(Path(__file__).parents[3] / "fixtures" / "format-3" / f"{name}.json")
        assert said == expected
