"""The guide beside a mission: its question, the prediction, the goal, its controls and the explanation."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QGridLayout, QLayout, QWidget

from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import Line, button, heading, label
from upright.app.gui.widgets.layout import Panel, column, row, scrolling
from upright.app.gui.widgets.prose import Answers, Prose
from upright.app.gui.widgets.theme import sized
from upright.app.model.course.attempt import Attempt, stars_text


class Step(QFrame):
    """A part of the guide that can be highlighted with a ring and a caption."""

    def __init__(self, *items: QWidget | QLayout) -> None:
        super().__init__()
        self.setProperty("role", "step")
        self.caption = label(role="pointer")
        self.setLayout(column(self.caption, *items, margin=6, spacing=5))

    def point(self, caption: str) -> None:
        self.caption.setText(f"▸ {caption.upper()}")
        self.caption.setVisible(bool(caption))
        if self.property("pointed") != bool(caption):
            self.setProperty("pointed", bool(caption))
            self.style().polish(self)
            self.update()


def exit_buttons(context: AppContext, to_lab: Callable[[], object]) -> QLayout:
    """The buttons that leave a mission, for the map or for the lab."""
    back = button("Missions", partial(context.go_to.emit, "learn"), "chevron-left", "segment")
    return row(back, None, button("Skip to the lab", to_lab, "flask", "segment", "The same, with every control"))


class Guide(Panel):
    """The guide's panel. `refresh` shows the parts that suit the state of the attempt."""

    def __init__(
        self, context: AppContext, controls: QWidget, act: Callable[[], None], to_lab: Callable[[], None]
    ) -> None:
        super().__init__()
        self.context = context
        self.attempt: Attempt | None = None
        self.pointer = ""  # what to do with the controls
        self.can_go = True  # whether the main button has anything to do
        self._chapter = Line("note")
        self._title = label(role="large", wrap=True)
        self._best = label(role="stars")
        self.question = Prose()
        self._asked = Prose()
        self.answers = Answers()
        self.predicting = Step(self._asked, self.answers)
        self.doing = Step(controls)
        self._stars = [(label(role="stars"), label(wrap=True)) for _ in range(3)]
        goal = QGridLayout()
        goal.setSpacing(3)
        goal.setColumnStretch(1, 1)
        for line, pair in enumerate(self._stars):
            for place, widget in enumerate(pair):
                goal.addWidget(widget, line, place)
        self._goal = heading("Goal")
        self.figures = label(role="figure", wrap=True)
        self._verdict_heading = heading("Your prediction")
        self.verdict = Prose()
        self.evidence = label(role="note", wrap=True)
        self.hints = Prose("")
        self._why_heading = heading("Why")
        self.why = Prose()
        self.hint = button("Hint", self._hint, "lightbulb-on-outline")
        self.go = button("", act, "play", "main")
        self.next = button("Next", self._go_on, "chevron-right", hint="The next mission")
        self._text = scrolling(
            column(
                *(self.question, self.predicting, self._goal, goal, self.doing, self.figures),
                *(self._verdict_heading, self.verdict, self.evidence),
                *(self.hints, self._why_heading, self.why, None),
                spacing=9,
            )
        )
        top = column(
            exit_buttons(context, to_lab), row(self._chapter, self._best, grow=self._chapter), self._title, spacing=3
        )
        bottom = row(sized(self.hint, minimumHeight=36), self.go, sized(self.next, minimumHeight=36), grow=self.go)
        self.setLayout(column(top, self._text, bottom, margin=12, spacing=8, grow=self._text))

    def begin(self, attempt: Attempt) -> None:
        self.attempt = attempt
        mission = attempt.mission
        self._chapter.setText(mission.chapter)
        self._title.setText(mission.title)
        self.question.say(mission.question)
        self._asked.say(mission.predict.question)
        self.answers.offer(mission.predict.choices)
        self.predicting.point("First, read the plots" if mission.diagnose else "First, predict")
        self._verdict_heading.setText("YOUR ANSWER" if mission.diagnose else "YOUR PREDICTION")
        self.refresh()
        self._text.verticalScrollBar().setValue(0)

    def refresh(self, reveal: QWidget | None = None) -> None:
        assert self.attempt is not None
        attempt = self.attempt
        mission = self.attempt.mission
        begun = self.attempt.prediction is not None
        self._best.setText(stars_text(attempt.best, len(mission.star)))
        self.predicting.setVisible(not begun)
        for widget in (self._goal, self.doing):
            widget.setVisible(begun)
        self.doing.point(self.pointer)
        for place, (sign, words) in enumerate(self._stars):
            sign.setText("★" if place < attempt.stars else "☆")
            words.setText(mission.star[place].words if place < len(mission.star) else "")
            for widget in (sign, words):
                widget.setVisible(begun and place < len(mission.star))
        self.figures.setText("\n".join(f"{name}: {figure}" for name, figure in attempt.figures))
        self.figures.setVisible(bool(attempt.figures))
        self.hints.say("\n\n".join(f"Hint: {hint}" for hint in mission.hints[: attempt.hints]))
        self._verdict_heading.setVisible(bool(attempt.verdict))
        self.verdict.say(attempt.verdict)
        self.evidence.setText(attempt.evidence_text)
        self.evidence.setVisible(bool(attempt.verdict and mission.trains and mission.predict.evidence))
        self.why.say(mission.why if attempt.explained else "")
        self._why_heading.setVisible(attempt.explained)
        self.hint.setText("Hint" if attempt.hints < len(mission.hints) else "Why?")
        self.hint.setEnabled(begun and not (attempt.explained and attempt.hints == len(mission.hints)))
        self.go.setEnabled(begun and self.can_go)
        self.next.setVisible(attempt.explained)
        inside = (one for step in (self.predicting, self.doing) for one in step.findChildren(QWidget))
        inside = (one for one in inside if one.window() is self.window())  # not a list that drops down
        stops = [self.question, *(one for one in inside if one.focusPolicy() & Qt.FocusPolicy.TabFocus), self.hint]
        for pair in pairwise(stops):  # controls made since would otherwise come last
            self.setTabOrder(*pair)
        if reveal is not None:  # once it has been laid out
            QTimer.singleShot(50, self, lambda: self._text.ensureWidgetVisible(reveal, 0, 4))

    def _hint(self) -> None:
        assert self.attempt is not None
        more = self.attempt.hints < len(self.attempt.mission.hints)
        self.attempt.take_hint()
        self.refresh(self.hints if more else self.why)

    def _go_on(self) -> None:
        following = self.attempt and self.attempt.following()
        if following:
            self.context.open_mission.emit(following)
        else:
            self.context.go_to.emit("learn")
