"""The card that says why a run is going badly, and offers to try a fix."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from upright.agents.diagnosis.finding import Finding
from upright.agents.studies.fix_trial import SEEDS
from upright.app.gui.widgets.controls import Line, button, label, progress_bar, tip
from upright.app.gui.widgets.layout import column, row, scrolling
from upright.app.gui.widgets.theme import px
from upright.app.model.training.diagnosis import FixAttempt, fix_words

_MARGINS = 12, 5, 6, 9  # left, top, right and bottom
_SPACING = 4
_TRY_HINT = f"Train {SEEDS} new seeds with this change and {SEEDS} without it, and see whether it helps."
_FROM_A_POLICY = "A trial trains from scratch, and this run began from a policy."


class DiagnosisCard(QFrame):
    """Shows a finding, or the trial of its fix. Its owner connects the buttons."""

    def __init__(self, adopt_words: str, adopt_hint: str) -> None:
        super().__init__()
        self.setProperty("role", "diagnosis")
        self.setAccessibleName("Diagnosis")
        self.title = Line("finding")
        self.message = label(role="field", wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.advice = label(role="advice", wrap=True)
        self.bar = progress_bar()
        self.try_it = button("Try the fix", None, "flask", "offer")
        self.adopt = button(adopt_words, role="segment", hint=adopt_hint)
        self.back = button("Back", role="segment", hint="Go back to the run's own plots")
        self.next = button("", None, "chevron-right", "quiet", "The next finding")
        self.dismiss = button("", None, "close", "quiet", "Put this diagnosis away")
        self._words = column(self.message, self.advice, None, spacing=_SPACING)
        self._top = row(self.title, self.next, self.dismiss, grow=self.title, spacing=0)
        self._foot = row(self.bar, self.try_it, self.adopt, self.back, None)
        self._foot.setStretch(0, 100)
        text = scrolling(self._words)
        text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setLayout(layout := column(self._top, text, self._foot, grow=text, spacing=_SPACING))
        layout.setContentsMargins(*_MARGINS)

    def height_for(self, width: int) -> int:
        """The height at which all its words are in view."""
        left, top, right, bottom = _MARGINS
        words = self._words.heightForWidth(width - left - right - px(2))
        rows = self._top.sizeHint().height() + self._foot.sizeHint().height()
        return words + rows + top + bottom + 2 * _SPACING + px(4)

    def show_finding(self, finding: Finding, place: int, count: int, can_be_tried: bool) -> None:
        """Show the finding at a `place`, counting from 1, among `count` of them."""
        advice = f"Try {fix_words(finding.settings)}." if finding.settings else ""
        self._say(finding.title, finding.message, advice, "alarm" if finding.is_alarm else "news")
        self.next.setText(f"{place} of {count}")
        self.try_it.setEnabled(can_be_tried)
        self.try_it.setToolTip(tip(_TRY_HINT if can_be_tried else _FROM_A_POLICY))
        offers = [self.try_it, self.adopt] if finding.settings else []
        self._show_only(self.dismiss, *offers, *([self.next] if count > 1 else []))

    def show_attempt(self, attempt: FixAttempt) -> None:
        change = f"The fix is {fix_words(attempt.finding.settings)}."
        if (trial := attempt.trial) is not None:
            tone = "good" if trial.verdict == "helped" else "alarm"
            verdict, _, figures = trial.message.partition(". ")
            self._say(verdict, figures, change, tone)
            self._show_only(self.adopt, self.back)
            self.back.setText("Back")
            return
        done = attempt.results.finished if attempt.results else 0
        words = f"It is training {SEEDS} new seeds with the fix, and {SEEDS} without. {done} of {2 * SEEDS} are done."
        self._say("Trying the fix…", words, change, "news")
        self.bar.setValue(self.bar.maximum() * done // (2 * SEEDS))
        self.back.setText("Cancel")
        self._show_only(self.bar, self.back)

    def _say(self, title: str, message: str, advice: str, tone: str) -> None:
        self.title.setText(title)
        self.message.setText(message)
        self.advice.setText(advice)
        self.advice.setVisible(bool(advice))
        self.setAccessibleDescription(f"{title}. {message} {advice}")
        if tone != self.property("tone"):
            self.adopt.setProperty("role", "offer" if tone == "good" else "segment")
            for widget in (self, self.title, self.adopt):
                widget.setProperty("tone", tone)
                widget.style().polish(widget)

    def _show_only(self, *shown: QWidget) -> None:
        for control in (self.bar, self.try_it, self.adopt, self.back, self.next, self.dismiss):
            control.setVisible(control in shown)
