"""The inspector's view of a policy that plans: the actions of its candidates, and the returns that they led to."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from upright.app.gui.widgets.canvas import LINE, Align, Canvas, polyline
from upright.app.gui.widgets.theme import colours, sized
from upright.app.model.stage.foresight import Thought
from upright.app.palette import mix
from upright.app.render.drawing.futures import rank_colours
from upright.sim.core.arrays import Array
from upright.sim.core.number_text import distinct_figures, typeset

_MOST_ROWS = 4  # of a continuous action's numbers
_ROW = 170  # the greatest height of each chart


class PlanView(Canvas):
    """Draws one `Thought`, in the colours that its futures have on the stage."""

    def __init__(self) -> None:
        super().__init__()
        self.thought: Thought | None = None
        sized(self, minimumHeight=160)

    def draw(self, painter: QPainter) -> str:
        thought = self.thought
        if thought is None:
            return "This agent has no network. While it flies, this shows the plans that it tries."
        space, width = thought.policy.task.action_space, self.box.width()
        rows = min(space.size, _MOST_ROWS) if space.continuous else 1
        pitch = min(_ROW, (self.box.height() - LINE) / (rows + 1))
        tints = [QColor(*colour) for colour in rank_colours(len(thought.returns), colours()).tolist()]
        for place in range(rows):
            title = f"Planned {space.names[place]}" if space.continuous else "The plan"
            box = self._chart(painter, place * pitch, pitch, title)
            if space.continuous:
                self._curves(painter, box, thought.candidates[..., place], thought.plan[:, place], tints)
            else:
                self._choices(painter, box, thought.plan, space.names)
        settings = thought.policy.planner_settings
        axis = QRectF(0, rows * pitch - 4, width, LINE)
        self.write(painter, axis, "now")
        seconds = settings.knots * settings.hold * thought.policy.task.step_seconds
        self.write(painter, axis, f"in {seconds:.3g} s", Align.AlignRight)
        low, high = distinct_figures([thought.returns[0], thought.returns[-1]])
        box = self._chart(painter, rows * pitch + LINE, pitch, typeset(f"Candidates' returns, {low} to {high}"))
        self._returns(painter, box, thought.returns, tints)
        return ""

    def _chart(self, painter: QPainter, top: float, height: float, title: str) -> QRectF:
        """Draw a title and an empty box under it, and return the room in that."""
        self.write(painter, QRectF(0, top, self.box.width(), LINE), title)
        box = QRectF(0, top + LINE, self.box.width(), height - LINE - 4)
        self.rounded_box(painter, box, mix(colours().panel, colours().raised, 0.5))
        return box.adjusted(4, 4, -4, -4)

    @staticmethod
    def _curves(painter: QPainter, box: QRectF, candidates: Array, plan: Array, tints: list[QColor]) -> None:
        """Each action as a level, from its lowest at the bottom to its highest at the top."""
        xs = np.linspace(box.left(), box.right(), len(plan) + 1).repeat(2)[1:-1]
        pens = [QPen(QColor(tint.red(), tint.green(), tint.blue(), 90), 1) for tint in tints]
        for actions, pen in zip([*candidates, plan], [*pens, QPen(QColor(colours().text), 2)], strict=True):
            painter.setPen(pen)
            painter.drawPolyline(polyline(xs, box.center().y() - actions.repeat(2) * box.height() / 2))

    def _choices(self, painter: QPainter, box: QRectF, plan: Array, names: tuple[str, ...]) -> None:
        """A row for each action, which is filled where the plan takes it."""
        height, left = box.height() / len(names), box.left() + 70
        pitch = (box.right() - left) / len(plan)
        for action, name in enumerate(names):
            top = box.top() + action * height
            self.write(painter, QRectF(box.left(), top, 70, height), name)
            for time, chance in enumerate(plan[:, action].tolist()):
                colour = QColor(mix(colours().raised, colours().agent, min(max(chance, 0), 1)))
                painter.fillRect(QRectF(left + time * pitch, top + 1, max(pitch - 1, 0.5), height - 2), colour)

    @staticmethod
    def _returns(painter: QPainter, box: QRectF, returns: Array, tints: list[QColor]) -> None:
        shares = 0.05 + 0.95 * (returns - returns[0]) / (returns[-1] - returns[0] or 1)
        pitch = box.width() / len(returns)
        for place, (share, tint) in enumerate(zip(shares.tolist(), tints, strict=True)):
            height = share * box.height()
            painter.fillRect(QRectF(box.left() + place * pitch, box.bottom() - height, pitch - 1, height), tint)
