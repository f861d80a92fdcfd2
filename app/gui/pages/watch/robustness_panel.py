"""The panel that scores the policy on Watch's stage over one or two task settings, and plays any of those worlds."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtWidgets import QLineEdit, QWidget

from upright.agents.policies.policy import Policy
from upright.agents.training.evaluation import is_quick
from upright.app.gui.services.context import AppContext
from upright.app.gui.services.worker import Worker
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import Choice, Line, button, heading, tip
from upright.app.gui.widgets.form import read_several
from upright.app.gui.widgets.layout import Panel, column, row
from upright.app.gui.widgets.panes import fill_button
from upright.app.gui.widgets.theme import sized
from upright.app.model.robustness import Robustness, offered_settings, suggested_values
from upright.app.report.sweep_files import KINDS, write_sweep
from upright.sim.core.errors import UserError
from upright.sim.core.settings import Declared
from upright.sim.core.task import judged_by, score_text

from .robustness_map import Cell, RobustnessMap, value_text

_EPISODES = {count: f"{count} episodes each" for count in ("10", "30", "100", "500")}
_FEW_EPISODES = "10"  # for a physics that is not compiled, or a policy that plans


class _AxisRow(QWidget):
    """One setting, and the values of it to score."""

    def __init__(self, hint: str, changed: Callable[[], None]) -> None:
        super().__init__()
        self._settings: Mapping[str, Declared] = {}
        self._policy: Policy | None = None
        self._suggested: dict[str, list[Any]] = {}  # by their text, which rounds them
        self.name = sized(Choice(hint=hint), width=150)
        self.values = QLineEdit(maxLength=400)
        self.values.setAccessibleName(f"Values of {hint.lower()}")
        self.values.setToolTip(tip("The values, with spaces between them. Press Enter to score them."))
        self.name.chosen.connect(self._suggest)
        self.name.chosen.connect(changed)
        self.values.editingFinished.connect(lambda: changed() if self.values.isModified() else None)
        layout = row(self.name, self.values, grow=self.values)
        layout.addStretch(0)  # which keeps the name on the left while there are no values
        self.setLayout(layout)

    def offer(self, policy: Policy, settings: Mapping[str, Declared], nothing: Mapping[str, str]) -> None:
        """List the settings. The chosen one stays, and its values too unless the policy is another."""
        before = self.name.value, self._policy
        self._policy = policy
        self._settings = settings
        self.name.fill({**nothing, **{name: one.label for name, one in settings.items()}})
        if (self.name.value, policy) != before:
            self._suggest()

    def _suggest(self) -> None:
        setting = self._settings.get(self.name.value)
        values = suggested_values(self._policy, setting) if setting and self._policy else []
        self.values.setText(text := " ".join(map(value_text, values)))
        self.values.setCursorPosition(0)
        self.values.setVisible(setting is not None)
        self._suggested = {text: values}

    def swept(self) -> dict[str, list[Any]]:
        """The chosen setting with its values, or nothing."""
        self.values.setModified(False)
        if (setting := self._settings.get(self.name.value)) is None:
            return {}
        text = self.values.text()
        return {setting.name: self._suggested.get(text) or read_several(text, setting.kind)}


class RobustnessPanel(Panel):
    """The settings to sweep, over the map of the scores. Choosing a cell changes the world on `player`'s stage."""

    def __init__(self, context: AppContext, player: PlayerPanel) -> None:
        super().__init__()
        self._context = context
        self._player = player
        self._policy: Policy | None = None
        self._caption_before = ""
        self._drawn = 0  # how many scores the map has been given
        self.worker: Worker | None = None
        self.first = _AxisRow("The first setting", self._begin)
        self.second = _AxisRow("The second setting", self._begin)
        self.episodes = Choice(_EPISODES, "The episodes behind each score", fitted=True)
        self.map = RobustnessMap()
        self.note = Line("note")
        self.save = button("", self._ask_to_save, "tray-arrow-down", "quiet", "Save this as a figure or a table")
        self.episodes.chosen.connect(self._begin)
        self.map.picked.connect(self.play)
        top = row(heading("Robustness"), None, self.episodes, self.save, fill_button(self), spacing=3)
        self.setLayout(column(top, self.first, self.second, self.map, self.note, grow=self.map, margin=10))
        sized(self, minimumWidth=340)

    @property
    def is_on(self) -> bool:
        return self._policy is not None

    def switch_on(self, policy: Policy) -> None:
        self._policy = policy
        self._caption_before = self._player.playback.caption
        self.episodes.set("100" if is_quick(policy, policy.task.quick) else _FEW_EPISODES)
        self._begin()

    def switch_off(self) -> None:
        """Stop scoring, and put the policy back in its own world."""
        self._clear()
        self._policy = None

    def _clear(self) -> None:
        if self.worker is not None:
            self.worker.cancel()
        if self.map.chosen is not None and self._policy is not None:
            self._player.playback.caption = self._caption_before
            self._player.playback.change_world(self._policy.task)
        self.worker = self.map.test = self.map.chosen = None

    def _begin(self) -> None:
        if (policy := self._policy) is None:
            return
        self._clear()
        settings = {one.name: one for one in offered_settings(policy)}
        self.first.offer(policy, settings, {})
        others = {name: one for name, one in settings.items() if name != self.first.name.value}
        self.second.offer(policy, others, {"": "Nothing else"})
        try:
            if not settings:
                raise UserError("This task has no settings to vary.")
            test = Robustness(policy, self.first.swept() | self.second.swept(), int(self.episodes.value))
        except UserError as error:
            self.map.problem = str(error)
        else:
            self.map.test = test
            self.worker = self._context.start(lambda worker: test.run(worker.report), self._ended)
        self._refresh()

    def _ended(self, worker: Worker) -> None:
        if worker is self.worker:
            self.worker = None
            self._refresh()

    def tick(self, frame: int) -> None:
        if frame % 6 == 0 and self.map.test is not None and len(self.map.test.scores) != self._drawn:
            self._refresh()

    def _refresh(self) -> None:
        test = self.map.test
        self._drawn = len(test.scores) if test else 0
        self.map.update()
        self.save.setEnabled(bool(test and test.sweep))
        self.note.setText(self._note(test) if test else "")
        self.note.setToolTip(tip(self.note.text()))

    def _note(self, test: Robustness) -> str:
        if self.worker is not None:
            return f"Scoring {len(test.scores)} of {len(test.grid.points)}…"
        judges = {scores.judge for scores in test.scores}
        judge = judged_by(judges.pop()) if len(judges) == 1 else ""
        if (cell := self.map.chosen) is not None and np.isfinite(mean := test.figures()[0][cell]):
            decimals = 2 if abs(mean) < 10 else 0
            return f"In the world on the stage it averages {score_text(mean, decimals)}{judge}."
        return f"Click a {'cell' if len(test.grid.axes) == 2 else 'point'} to play it. Scored greedily{judge}."

    def play(self, cell: Cell) -> None:
        """Put the world of one cell on the stage."""
        test = self.map.test
        assert test is not None
        point = test.point_at(cell)
        self.map.chosen = cell
        playback = self._player.playback
        values = (f"{axis.setting.label} {value_text(point.settings[axis.name])}" for axis in test.grid.axes)
        playback.caption = ", ".join(values).capitalize()
        playback.change_world(point.task)
        self._refresh()

    def _ask_to_save(self) -> None:
        dialogs.choose_target(self.window(), "Save the scores", "robustness", KINDS, self.export)

    def export(self, path: Path) -> None:
        if self.map.test is not None and (sweep := self.map.test.sweep) is not None:
            write_sweep(sweep, path)
