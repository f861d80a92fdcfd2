"""The panel under a saved run: its plots, and the buttons that train it further and film it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QWidget

from upright.agents.training.evidence import read_evidence
from upright.agents.training.history import Snapshot
from upright.agents.training.past_run import PastRun
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import button, heading
from upright.app.gui.widgets.layout import Panel, column, row
from upright.app.model.training.curves import Curves
from upright.sim.core.errors import UserError

if TYPE_CHECKING:
    from upright.app.gui.plots.diagnosed_plots import DiagnosedPlots
    from upright.app.gui.plots.run_plots import RunPlots


class RunHistory(QWidget):
    """`fly` is called with the snapshot that the user picks on the plot, or with None for the best policy."""

    def __init__(self, context: AppContext, fly: Callable[[Snapshot | None], None]) -> None:
        super().__init__()
        self._context = context
        self._fly = fly
        self.plots: RunPlots | None = None  # made when first needed: pyqtgraph is slow to load
        self.diagnosed: DiagnosedPlots | None = None
        self.resume = button("Continue training", self._resume, "fast-forward")
        self.film = button("Make a film", context.film_run.emit, "movie-open-outline", hint="A video of its learning")
        self._row = row(Panel(column(heading("This run"), self.resume, self.film, None, margin=10)), spacing=8)
        self.setLayout(self._row)

    @property
    def curves(self) -> Curves | None:
        return self.plots.returns.curves if self.plots else None

    def show_run(self, folder: Path) -> None:
        from upright.app.gui.plots.diagnosed_plots import DiagnosedPlots
        from upright.app.gui.plots.run_plots import RunPlots

        try:
            curves = Curves.of(PastRun.read(folder), folder)
            evidence = read_evidence(folder)
        except UserError as error:  # its policy can still be watched
            self._context.said.emit(str(error))
            return
        if self.plots is None or self.diagnosed is None:
            self.plots = RunPlots(self._context)
            self.plots.returns.snapshot_chosen.connect(self._fly)
            hint = "Put this run's settings on the Train page, with this change."
            self.diagnosed = DiagnosedPlots(self._context, self.plots, self._send_to_train, "Send to Train", hint)
            self._row.insertWidget(0, self.diagnosed, 1)
        self.diagnosed.clear()
        self.plots.returns.show_alone(curves)
        self.diagnosed.follow(evidence, at_rest=True)

    def _send_to_train(self, settings: Mapping[str, Any]) -> None:
        from upright.agents.studies.fix_trial import with_fix

        if self.curves is not None:
            self._context.train_like.emit(with_fix(self.curves.config, settings))

    def clear(self) -> None:
        if self.diagnosed is not None:
            self.diagnosed.clear()
            self.diagnosed.plots.returns.show_alone(None)

    def _resume(self) -> None:
        if self.curves is not None:
            self._context.resume_run.emit(self.curves.folder)

    def tick(self, frame: int) -> None:
        if self.diagnosed is not None:
            self.diagnosed.tick(frame)
