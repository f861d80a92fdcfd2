"""The button that takes the rig on a stage to the workshop."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPushButton

from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets.controls import button
from upright.app.model.workshop.draft import Draft
from upright.app.model.workshop.rig_tasks import is_rig
from upright.sim.core.task import Task


def add_edit_button(player: PlayerPanel) -> QPushButton:
    """Put the button under a stage. It shows only while a rig is on that stage."""

    def task() -> Task:
        return (player.sandbox_model or player.playback).task

    def edit() -> None:
        player.context.edit_rig.emit(Draft.from_task(task()))

    made = button("Change design", edit, "hammer-wrench", "segment", "Open this rig in the workshop")
    player.beside_speed.addWidget(made)
    made.setVisible(is_rig(task()))
    timer = QTimer(made, interval=200)
    timer.timeout.connect(lambda: made.setVisible(is_rig(task())))
    timer.start()
    return made
