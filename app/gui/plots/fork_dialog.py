"""Asks where a run should fork, and what should change there."""

from upright.agents.algorithms.settings import MAX_STEPS, AgentSettings
from upright.agents.files.run_status import read_status
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import button, checkbox, label
from upright.app.gui.widgets.dialogs import Dialog
from upright.app.gui.widgets.form import SettingsForm
from upright.app.gui.widgets.layout import row
from upright.app.model.training.curves import Curves
from upright.app.model.training.runs_in_hand import ForkOrder
from upright.sim.core.errors import UserError
from upright.sim.core.settings import Settings, setting


class _Where(Settings):
    fork_at_step: int = setting(0, "The two runs share everything up to this step.", 0, MAX_STEPS, main=True)
    steps: int = setting(0, "The step at which the fork ends; 0 leaves the limit to episodes.", 0, MAX_STEPS, main=True)
    episodes: int = setting(0, "The episode at which it ends; 0 leaves the limit to steps.", 0, 10**8, main=True)


class ForkDialog(Dialog):
    def __init__(self, context: AppContext, curves: Curves, step: int) -> None:
        super().__init__(context.window, "Fork this run")
        assert curves.folder is not None
        self._context, self._curves, self._folder, options = context, curves, curves.folder, curves.config.options
        spent = {"steps": step, "episodes": round(curves.place(step, "episodes"))}
        # A fork near the end of its budget would have no future to show.
        budget = {
            name: max(getattr(options, name), used * 3 // 2 * (used > 0.9 * getattr(options, name)))
            for name, used in spent.items()
            if getattr(options, name)
        }
        self.where = SettingsForm(_Where.parse({"fork_at_step": step} | budget), ["fork_at_step", *budget])
        self._shown = self._settings_at(step)
        self.settings = SettingsForm(self._shown, [one.name for one in self._shown.declared() if one.live])
        self.settings.unfold(True)
        self.both = checkbox("Let the original go on too")
        self.both.setChecked(unfinished := self._unfinished())
        self.go = button("Fork", self._fork, role="main")
        self.go.setDefault(True)
        words = "The run is repeated as far as that step. From there the fork has these settings."
        self.present(
            self.where,
            label(words, "note", wrap=True),
            self.settings,
            *[self.both] * unfinished,
            row(None, self.answer("Cancel"), self.go),
        )

    def _unfinished(self) -> bool:
        return read_status(self._folder).state in ("running", "stopped", "crashed")

    def _settings_at(self, step: int) -> AgentSettings:
        config = self._curves.config
        return config.settings.replace(**{one.name: one.value for one in config.changes if one.step <= step})

    def _fork(self) -> None:
        where, settings = self.where.checked(), self.settings.checked()
        if where.fork_at_step > self._curves.last_step:
            raise UserError(f"The run's curve ends at step {self._curves.last_step:,}.")
        values = {name: value for name, value in settings if value != getattr(self._shown, name)}
        values |= {"steps": where.steps, "episodes": where.episodes}
        self._context.fork_run.emit(ForkOrder(self._folder, where.fork_at_step, values, self.both.isChecked()))
        self.accept()
