"""A run's plots with its diagnosis: the card, the evidence that it marks, and the trial of its fix."""

from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from upright.agents.diagnosis.evidence import Evidence
from upright.agents.studies.fix_trial import fix_plan
from upright.app.gui.services.context import AppContext
from upright.app.gui.services.worker import Worker
from upright.app.gui.widgets.controls import label
from upright.app.gui.widgets.layout import column
from upright.app.gui.widgets.panes import GAP
from upright.app.gui.widgets.theme import colours, px, zoom
from upright.app.model.training.diagnosis import FixAttempt, ShownDiagnosis
from upright.app.report.series import range_without_early_lows

from .diagnosis_card import DiagnosisCard
from .plot import Plot
from .run_plots import RunPlots

_CARD_WIDTH = 300  # beside the plots
_MOST_OF_THE_ROOM = 0.45  # the share of the width, or of the height, that the card may take
_ANY_SIZE = 2**24 - 1  # Qt's own limit


class DiagnosedPlots(QWidget):
    """Shows `plots`, and a card while there is a finding. `adopt` is called with the settings of a fix to use."""

    card_toggled = Signal()

    def __init__(
        self,
        context: AppContext,
        plots: RunPlots,
        adopt: Callable[[Mapping[str, Any]], None],
        adopt_words: str,
        adopt_hint: str,
    ) -> None:
        super().__init__()
        self._context = context
        self.plots = plots
        self.diagnosis = ShownDiagnosis()
        self.attempt: FixAttempt | None = None  # the trial in view
        self._finished_attempt: FixAttempt | None = None  # so that asking for it again costs nothing
        self._worker: Worker | None = None
        self._drawn: object = None
        self.trial_plot = Plot(label("Greedy score by step", "note"), placeholder="Each run appears once it is over.")
        self.card = card = DiagnosisCard(adopt_words, adopt_hint)
        card.try_it.clicked.connect(self.try_the_fix)
        card.adopt.clicked.connect(lambda: adopt(self._settings))
        card.back.clicked.connect(self.leave_the_trial)
        card.next.clicked.connect(self._turn_to_next)
        card.dismiss.clicked.connect(self._dismiss)
        self._box = column(plots, self.trial_plot, card, spacing=GAP)
        for place in (0, 1):
            self._box.setStretch(place, 1)
        self._box.setSizeConstraint(QBoxLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._box)
        self._show()

    @property
    def has_card(self) -> bool:
        return self.attempt is not None or self.diagnosis.finding is not None

    @property
    def _settings(self) -> Mapping[str, Any]:
        finding = self.attempt.finding if self.attempt else self.diagnosis.finding
        return finding.settings if finding else {}

    def clear(self) -> None:
        """Forget the run, and cancel any trial."""
        self.diagnosis = ShownDiagnosis()
        self._finished_attempt = None
        self.leave_the_trial()

    def follow(self, evidence: Evidence, at_rest: bool) -> None:
        """Take in the evidence of the run that is plotted. It is `at_rest` if it is paused or over."""
        if self.diagnosis.follow(evidence, monotonic(), at_rest):
            self._show()

    def try_the_fix(self) -> None:
        curves = self.plots.returns.curves
        finding = self.diagnosis.finding
        if curves is None or finding is None:
            return
        if (earlier := self._finished_attempt) and earlier.tries(curves.config, finding):
            self.attempt = earlier
        else:
            fix_plan(curves.config, finding.settings).arms()  # refuse at once a fix that cannot be run
            self.attempt = attempt = FixAttempt(curves.config, finding)
            self._worker = self._context.start(lambda worker: attempt.work(lambda: worker.cancelled), self._tried)
        self._show()

    def _tried(self, worker: Worker) -> None:
        if worker is self._worker and self.attempt is not None:
            self._worker = None
            self.attempt = self._finished_attempt = self.attempt if self.attempt.trial else None
            self._show()

    def leave_the_trial(self) -> None:
        if self._worker is not None:
            self._worker.cancel()
        self.attempt = self._worker = None
        self._show()

    def _turn_to_next(self) -> None:
        self.diagnosis.turn_to_next()
        self._show()

    def _dismiss(self) -> None:
        self.diagnosis.dismiss()
        self._show()

    def tick(self, frame: int) -> None:
        self.plots.tick(frame)
        if self.attempt is not None and (id(self.attempt.results), colours().name, zoom()) != self._drawn:
            self._show()

    def _show(self) -> None:
        finding = self.diagnosis.finding
        attempt = self.attempt
        had_card = not self.card.isHidden()
        self.plots.setVisible(attempt is None)
        self.trial_plot.setVisible(attempt is not None)
        self.card.setVisible(self.has_card)
        self.plots.mark(finding)
        if attempt is not None:
            self._drawn = id(attempt.results), colours().name, zoom()
            lines = attempt.lines(colours())
            self.trial_plot.show_series(lines, "steps", "greedy score", range_without_early_lows(lines))
            self.card.show_attempt(attempt)
        elif finding is not None:
            findings = self.diagnosis.findings
            curves = self.plots.returns.curves
            from_scratch = curves is not None and not curves.began_from_a_policy
            self.card.show_finding(finding, findings.index(finding) + 1, len(findings), from_scratch)
        self._place_card()
        if had_card != self.has_card:
            self.card_toggled.emit()

    def minimumSizeHint(self) -> QSize:
        """That of the plots alone, so that a finding never rearranges the page."""
        return self.plots.returns.minimumSizeHint().expandedTo(self.plots.minimumSize())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_card()

    def _place_card(self) -> None:
        """Put the card beside the plots in a wide space, and otherwise below them."""
        card = self.card
        if self.width() > 1.5 * self.height():
            self._box.setDirection(QBoxLayout.Direction.LeftToRight)
            card.setFixedWidth(min(px(_CARD_WIDTH), round(_MOST_OF_THE_ROOM * self.width())))
            card.setMinimumHeight(0)
            card.setMaximumHeight(_ANY_SIZE)
        else:
            self._box.setDirection(QBoxLayout.Direction.TopToBottom)
            card.setFixedHeight(min(card.height_for(self.width()), round(_MOST_OF_THE_ROOM * self.height())))
            card.setMinimumWidth(0)
            card.setMaximumWidth(_ANY_SIZE)
