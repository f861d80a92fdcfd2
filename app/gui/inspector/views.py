"""The inspector's views. Each draws an `AgentState`, or says why it cannot."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QLinearGradient, QPainter, QPen

from upright.app.gui.widgets.canvas import LINE, Align, Canvas, polyline, round_ticks
from upright.app.gui.widgets.profile import Curve, cells, chances_as_heights, draw_profile, values_as_heights
from upright.app.gui.widgets.theme import colours, sized, zoom
from upright.app.model import inspection
from upright.app.model.inspection import AgentState
from upright.app.palette import ACTION_COLOURS, mix, rgb
from upright.sim.core.arrays import Array
from upright.sim.core.number_text import distinct_figures, significant, typeset
from upright.sim.core.spaces import Continuous
from upright.sim.core.task import score_text

MAX_BARS = 6
MAX_UNITS = 12
_SWATCH = 13
_RAMP = ("#241b58", "#2f6f9e", "#45c2a2", "#f7f0a8")
_NOVELTY_RAMP = ("#14182b", "#5b3a66", "#c2722b", "#f0bf3c")
_NOVELTY_RANGE = (0.02, 3.0)  # on a logarithmic scale


def _action_colour(action: int) -> str:
    return ACTION_COLOURS[action % len(ACTION_COLOURS)]


def _shaded(shares: Array, stops: Sequence[str]) -> Array:
    ramp = np.array([rgb(colour) for colour in stops])
    return np.stack([np.interp(shares, np.linspace(0, 1, len(ramp)), channel) for channel in ramp.T], -1)


class InspectorView(Canvas):
    """The base of the views. `draw_agent` returns why there is nothing to draw, or an empty string."""

    def __init__(self, least_height: int) -> None:
        super().__init__()
        self.agent: AgentState | None = None
        self._least_height = least_height
        sized(self, minimumHeight=least_height)

    @property
    def magnification(self) -> float:
        return max(zoom(), min(self.width() / 260, self.height() / self._least_height / 1.3, 1.6))

    def draw(self, painter: QPainter) -> str:
        return self.draw_agent(painter, self.agent) if self.agent else ""

    def draw_agent(self, painter: QPainter, agent: AgentState) -> str:
        raise NotImplementedError


class ActionBars(InspectorView):
    """Each action's probability or value, or the distribution of a continuous action."""

    dimension = 0  # of a continuous action that has too many to show, one that must be among them

    def draw_agent(self, painter: QPainter, agent: AgentState) -> str:
        if isinstance(agent.task.action_space, Continuous):
            return self._profiles(painter, agent, agent.task.action_space)
        p = colours()
        width = self.box.width()
        title, zero, lengths, figures, best = inspection.bars(agent)
        shown = np.sort(np.argsort(-lengths, kind="stable")[:MAX_BARS]).tolist()
        if len(lengths) > MAX_BARS:
            title += f" (top {MAX_BARS})"
        self.write(painter, QRectF(0, 0, width, LINE), title)
        pitch = min(26, (self.box.height() - LINE - 2) / len(shown))
        figure_width = max(46, *(painter.fontMetrics().horizontalAdvance(figures[action]) for action in shown))
        for place, action in enumerate(shown):
            box = QRectF(0, LINE + 2 + place * pitch, width, pitch)
            tone = p.text if action == best else p.muted
            self.write(painter, box, agent.task.action_space.names[action], colour=tone)
            self.write(painter, box, figures[action], Align.AlignRight, tone)
            track = QRectF(76, box.center().y() - 5, width - 82 - figure_width, 10)
            self.rounded_box(painter, track, p.raised)
            start, end = sorted(track.left() + track.width() * np.nan_to_num([zero, lengths[action]]))
            colour = mix(p.raised, _action_colour(action), 1 if tone == p.text else 0.55)
            self.rounded_box(painter, QRectF(start, track.top(), end - start, 10), colour)
        return ""

    def _profiles(self, painter: QPainter, agent: AgentState, space: Continuous) -> str:
        p = colours()
        count = min(inspection.MAX_DIMENSIONS if self.box.height() >= 100 else 2, space.size)
        first = min(self.dimension // count * count, space.size - count)
        chosen, chances, q = inspection.profiles(agent, first)
        top = QRectF(0, 0, self.box.width(), LINE)
        title = "Chances" if agent.policy.head.width > 1 else "Action"
        if space.size > count:
            title += f" ({first + 1}–{first + count} of {space.size})"
        self.write(painter, top, title, colour=p.agent)
        if q is not None:
            low, high = distinct_figures([q[:count].min(), q[:count].max()])
            self.write(painter, top, typeset(f"Q, {low} to {high}"), Align.AlignRight, p.you)
        for index, cell in enumerate(cells(self.box.adjusted(0, LINE + 2, 0, 0), count)):
            curves = [Curve(chances_as_heights(chances[index]), p.agent, filled=True)]
            curves += [] if q is None else [Curve(values_as_heights(q[:count])[index], p.you)]
            draw_profile(painter, cell, space.dimensions[first + index], curves, float(chosen[index]))
        return ""


class ValueTrace(InspectorView):
    """The return that the agent predicted at each step, beside the one that followed."""

    def draw_agent(self, painter: QPainter, agent: AgentState) -> str:
        if agent.timeline is None:  # in the sandbox, where the panel hides this view
            return ""
        if (trace := inspection.value_trace(agent.agent, agent.timeline)) is None:
            return "This agent does not predict its reward."
        p = colours()
        top = QRectF(0, 0, self.box.width(), LINE)
        self.write(painter, top, f"Predicted {score_text(trace.predicted[-1])}", colour=p.agent)
        self.write(painter, top, "Received" if trace.completed is None else "Received so far", Align.AlignRight, p.you)
        box = QRectF(0, LINE + 2, self.box.width(), self.box.height() - LINE - 2)
        self.rounded_box(painter, box, mix(p.panel, p.raised, 0.5))
        lines = [(trace.received, QPen(QColor(p.you), 1)), (trace.predicted, QPen(QColor(p.agent), 1))]
        if trace.completed is not None:
            lines.insert(0, (trace.completed, QPen(QColor(p.muted), 1, Qt.PenStyle.DashLine)))
        heights = np.concatenate([[0.0], *(values for values, _ in lines)])
        low = heights.min()
        high = heights.max()
        if np.isfinite(high - low):
            foot = QRectF(4, box.bottom() - LINE, box.width() - 8, LINE)
            self.write(painter, QRectF(4, box.top(), 60, LINE), score_text(high))
            self.write(painter, foot, score_text(low))
            xs = 30 + trace.steps / max(trace.steps[-1], 50) * (box.width() - 36)
            for values, pen in lines:
                painter.setPen(pen)
                shares = (values - low) / ((high - low) or 1)
                painter.drawPolyline(polyline(xs, box.bottom() - LINE - shares * (box.height() - LINE - 4)))
            if trace.completed is not None:
                self.write(painter, foot, "- - with its own guess at the rest", Align.AlignRight)
        return ""


class StateMap(InspectorView):
    """The policy, the value, the novelty or a learnt reward over two of the observation's variables."""

    across = 0
    up = 1
    layer = "action"  # or "value", "novelty" or "reward"
    reward: Callable[[Array], Array] | None = None
    dimension = 0

    def draw_agent(self, painter: QPainter, agent: AgentState) -> str:
        if inspection.too_large(agent.policy):
            return "This network is too large to map while it flies."
        if self.across == self.up:
            return "Choose two different variables."
        shows_actions = self.layer == "action"
        if self.layer == "novelty":
            if (found := inspection.novelty_map(agent, self.across, self.up)) is None:
                return "Only an agent with curiosity finds anything new."
        elif self.layer == "reward":
            if self.reward is None:
                return "No reward has been learnt yet."
            found = inspection.reward_map(agent, self.across, self.up, self.reward)
        elif (found := inspection.state_map(agent, self.across, self.up, not shows_actions)) is None:
            return "This agent does not predict its reward."
        p = colours()
        found = np.nan_to_num(found)
        space = agent.task.action_space
        seen = agent.space
        signed = ACTION_COLOURS[0], p.raised, ACTION_COLOURS[1]
        if self.layer == "novelty":  # on a fixed scale, so that the map darkens as the agent explores
            pixels = _shaded(np.interp(np.log(found + 1e-9), np.log(_NOVELTY_RANGE), (0, 1)), _NOVELTY_RAMP)
        elif self.layer in ("value", "reward"):
            pixels = _shaded(values_as_heights(found), _RAMP)
        elif space.continuous:
            pixels = _shaded((found[..., self.dimension] + 1) / 2, signed)
        else:
            hues = np.array([rgb(_action_colour(action)) for action in range(found.shape[-1])])[found.argmax(-1)]
            sureness = 0.25 + 0.5 * found.max(-1, keepdims=True)
            pixels = sureness * hues + (1 - sureness) * np.array(rgb(p.panel))
        data = pixels.astype(np.uint8).tobytes()
        side = inspection.MAP_SIDE
        key = self._key_rows(painter, agent, found) if shows_actions and not space.continuous else []
        box = self.box.adjusted(42, 4, -8, -(2 + max(len(key), 1)) * LINE - 2)
        painter.drawImage(box, QImage(data, side, side, 3 * side, QImage.Format.Format_RGB888))

        (left, right), (bottom, top) = (inspection.axis_range(agent, index) for index in (self.across, self.up))
        trail = np.nan_to_num(np.array(agent.trail)[::-2][::-1])
        xs = box.left() + ((seen.along(trail, self.across) - left) / (right - left)).clip(0.02, 0.98) * box.width()
        ys = box.top() + ((top - seen.along(trail, self.up)) / (top - bottom)).clip(0.02, 0.98) * box.height()
        painter.setPen(QPen(QColor(p.text if shows_actions else "white"), 1))
        wraps = (np.abs(np.diff(xs)) > 0.7 * box.width()) | (np.abs(np.diff(ys)) > 0.7 * box.height())
        for part in np.split(np.arange(len(xs)), np.flatnonzero(wraps) + 1):  # an angle leaves one side for the other
            painter.drawPolyline(polyline(xs[part], ys[part]))
        painter.setPen(QPen(QColor("black"), 1.5))
        painter.setBrush(QColor("white"))
        painter.drawEllipse(QPointF(xs[-1], ys[-1]), 4.5, 4.5)
        for x in round_ticks(left, right, int(box.width() / 40)):
            at = box.left() + (x - left) / (right - left) * box.width()
            self.write(painter, QRectF(at - 20, box.bottom() + 2, 40, LINE - 2), significant(x, 6), Align.AlignHCenter)
            painter.drawLine(QLineF(at, box.bottom(), at, box.bottom() + 3))
        for y in round_ticks(bottom, top, int(box.height() / 22)):
            at = box.top() + (top - y) / (top - bottom) * box.height()
            self.write(painter, QRectF(10, at - 8, 28, LINE), significant(y, 6), Align.AlignRight)
            painter.drawLine(QLineF(box.left() - 3, at, box.left(), at))
        across, up = (seen.axes[index].label for index in (self.across, self.up))
        self.write(painter, QRectF(0, box.bottom() + LINE - 2, self.box.width(), LINE), across, Align.AlignHCenter)
        self.write_upwards(painter, QRectF(-1, 0, 13, box.bottom() + 2 * LINE), up)
        foot = QRectF(0, self.box.bottom() - LINE, self.box.width(), LINE)
        if self.layer == "novelty":
            self._colour_bar(painter, foot, "familiar", "new", _NOVELTY_RAMP)
        elif self.layer in ("value", "reward"):
            low, high = distinct_figures([found.min(), found.max()])
            self._colour_bar(painter, foot, f"{self.layer} {low}", high, _RAMP)
        elif isinstance(space, Continuous):
            dimension = space.dimensions[self.dimension]
            self._colour_bar(
                painter,
                foot,
                f"{dimension.name} {dimension.low:.3g}",
                f"{dimension.high:+.3g} {dimension.unit}",
                signed,
            )
        else:
            self._action_key(painter, key, agent, found.shape[-1])
        return ""

    def _colour_bar(self, painter: QPainter, foot: QRectF, low: str, high: str, stops: Sequence[str]) -> None:
        self.write(painter, foot, low)
        self.write(painter, foot, high, Align.AlignRight)
        advance = painter.fontMetrics().horizontalAdvance
        bar = foot.adjusted(advance(low) + 5, 4, -advance(high) - 5, -4)
        ramp = QLinearGradient(bar.topLeft(), bar.topRight())
        ramp.setStops([(place / (len(stops) - 1), QColor(colour)) for place, colour in enumerate(stops)])
        painter.fillRect(bar, ramp)

    def _key_rows(self, painter: QPainter, agent: AgentState, chances: Array) -> list[list[int]]:
        """The actions to name under the map, in rows that fit. Of many actions, only those on the map are named."""
        count = chances.shape[-1]
        actions = list(range(count)) if count <= 4 else np.unique(chances.argmax(-1))[:MAX_BARS].tolist()
        names = agent.task.action_space.names
        widest = max(painter.fontMetrics().horizontalAdvance(names[action]) for action in actions) + _SWATCH + 14
        rows = min(math.ceil(len(actions) / max(self.box.width() // widest, 1)), 3)
        return [row.tolist() for row in np.array_split(actions, rows)]

    def _action_key(self, painter: QPainter, rows: list[list[int]], agent: AgentState, action_count: int) -> None:
        """Name each action beside a swatch, which shades from even odds to certain."""
        pitch = self.box.width() / len(rows[0])
        shares = 0.25 + 0.5 / action_count, 0.75
        for line, actions in enumerate(rows):
            top = self.box.bottom() - LINE * (len(rows) - line)
            for place, action in enumerate(actions):
                swatch = QRectF(place * pitch, top + 4, _SWATCH, 8)
                ramp = QLinearGradient(swatch.topLeft(), swatch.topRight())
                tints = (mix(colours().panel, _action_colour(action), share) for share in shares)
                ramp.setStops([(end, QColor(tint)) for end, tint in enumerate(tints)])
                painter.fillRect(swatch, ramp)
                words = QRectF(swatch.right() + 4, top, pitch - _SWATCH - 8, LINE)
                self.write(painter, words, agent.task.action_space.names[action])


class TableView(InspectorView):
    """The Q-table's rows around the present state. A network is shown as the table that it stands for."""

    def draw_agent(self, painter: QPainter, agent: AgentState) -> str:
        p = colours()
        title, heads, rows, here = inspection.table_rows(agent, int(self.box.height() / LINE) - 2)
        lead = max(painter.fontMetrics().horizontalAdvance(name) for name, _, _ in rows) + 12
        pitch = (self.box.width() - lead - 4) / len(heads)
        self.write(painter, QRectF(0, 0, self.box.width(), LINE), title)
        for place, (name, row_cells, best) in enumerate([("", heads, -1), *rows]):
            line = QRectF(0, (place + 1) * LINE, self.box.width(), LINE)
            if place == here + 1:
                self.rounded_box(painter, line, p.raised)
            self.write(painter, line.adjusted(4, 0, 0, 0), name)
            for column, cell in enumerate(row_cells):
                box = QRectF(lead + column * pitch, line.top(), pitch, LINE)
                tone = p.text if place else p.muted
                self.write(painter, box, cell, Align.AlignRight, p.agent if column == best else tone)
        return ""


class NetworkView(InspectorView):
    """A sample of the network's units with their activations, and the strongest links between them."""

    def draw_agent(self, painter: QPainter, agent: AgentState) -> str:
        if (network := inspection.drawn_network(agent.policy)) is None:
            return "This agent is a table or a module of your own, so there are no layers to draw."
        p = colours()
        self.write(painter, QRectF(0, 0, self.box.width(), LINE), "Network " + "–".join(map(str, network.sizes)))
        seen = [np.nan_to_num(layer[0]) for layer in network.activations(inspection.inputs_of(agent))]
        units = [np.unique(np.linspace(0, size - 1, MAX_UNITS).astype(int)) for size in network.sizes]
        if agent.task.finite:  # of many inputs only a few are lit, and those should be among the ones drawn
            lit = np.flatnonzero(seen[0])[:MAX_UNITS]
            units[0] = np.union1d(np.delete(units[0], np.abs(units[0][:, None] - lit).argmin(0)), lit)
        pitch = (self.box.height() - LINE - 6) / max(map(len, units))
        middle = (self.box.height() + LINE + 2) / 2
        radius = min(6.0, pitch * 0.42)
        font = painter.font()
        font.setPixelSize(11 if self.box.width() > 300 and pitch > 9 else 9)
        painter.setFont(font)
        names = inspection.input_names(agent), inspection.output_names(agent)
        widest = (max(map(painter.fontMetrics().horizontalAdvance, side)) for side in names)
        margins = [min(width + 2, self.box.width() * share) for width, share in zip(widest, (0.4, 0.27), strict=True)]
        xs = np.linspace(margins[0] + 8, self.box.width() - margins[1] - 8, len(units)).tolist()
        places = []
        for x, some in zip(xs, units, strict=True):
            gap = min(pitch * 1.8, pitch * max(map(len, units)) / len(some))
            places.append([QPointF(x, middle + (n - (len(some) - 1) / 2) * gap) for n in range(len(some))])
        for end, left, align in ((0, 0, Align.AlignRight), (-1, self.box.width() - margins[1] + 1, Align.AlignLeft)):
            for unit, point in zip(units[end].tolist(), places[end], strict=True):
                self.write(painter, QRectF(left, point.y() - 8, margins[end] - 1, LINE), names[end][unit], align)
        for depth, (matrix, _) in enumerate(network.layers):  # only the links that carry the most
            flow = seen[depth][units[depth], None] * matrix[np.ix_(units[depth], units[depth + 1])]
            strongest = np.unravel_index(np.argsort(-np.abs(flow), axis=None)[:16], flow.shape)
            for sign, colour in ((1, p.agent), (-1, p.you)):
                links: Iterable[tuple[int, int]] = zip(*strongest, strict=True)
                painter.setPen(QPen(QColor(mix(p.panel, colour, 0.45)), 1))
                painter.drawLines(
                    [QLineF(places[depth][i], places[depth + 1][j]) for i, j in links if flow[i, j] * sign > 0]
                )
        painter.setPen(QPen(QColor(p.border), 1))
        for depth, (values, some, points) in enumerate(zip(seen, units, places, strict=True)):
            shares = (values[some] / max(1e-6, float(np.abs(values).max()))).tolist()
            for unit, share, point in zip(some.tolist(), shares, points, strict=True):
                if depth == len(seen) - 1 and not agent.policy.head.continuous:
                    fill = mix(p.raised, _action_colour(unit), 1.0 if unit == values.argmax() else 0.2)
                else:
                    fill = mix(p.raised, p.agent if share > 0 else p.you, abs(share))
                painter.setBrush(QColor(fill))
                painter.drawEllipse(point, radius, radius)
        return ""
