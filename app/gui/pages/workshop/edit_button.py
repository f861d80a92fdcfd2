"""The button that takes the rig on a stage to the workshop."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPushButton

from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets.controls import button
from upright.app.gui.widgets.theme import px, sized
from upright.app.model.workshop.draft import Draft
from upright.app.model.workshop.rig_tasks import is_rig
from upright.sim.core.task import Task

_WORDS = "Change design"
_WIDTH_FOR_WORDS = 830  # under a narrower stage, the button has only its icon


def add_edit_button(player: PlayerPanel) -> QPushButton:
    """Put the button under a stage. It shows only while a rig is on that stage."""

    def task() -> Task:
        return (player.sandbox_model or player.playback).task

    def edit() -> None:
        player.context.edit_rig.emit(Draft.from_task(task()))

    def refresh() -> None:
        made.setVisible(is_rig(task()))
        made.setText(_WORDS if player.width() >= px(_WIDTH_FOR_WORDS) else "")

    made = sized(button(_WORDS, edit, "hammer-wrench", "segment", "Change this rig in the workshop"), minimumWidth=34)
    player.beside_speed.addWidget(made)
    refresh()
    timer = QTimer(made, interval=200)
    timer.timeout.connect(refresh)
    timer.start()
    return made
