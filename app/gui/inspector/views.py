"""The four pictures of an agent's mind. Each draws an `AgentState`, or says why it cannot."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QWidget

from upright.app.gui.widgets.theme import colours
from upright.app.model import inspection
from upright.app.model.inspection import AgentState
from upright.app.palette import ACTION_COLOURS, mix, rgb
from upright.sim.core.arrays import Array

Align = Qt.AlignmentFlag
MAX_BARS, MAX_UNITS = 6, 12
_LINE = 16


def _action_colour(action: int) -> str:
    return ACTION_COLOURS[action % len(ACTION_COLOURS)]


def _polyline(xs: Array, ys: Array) -> QPolygonF:
    return QPolygonF(list(map(QPointF, xs.tolist(), ys.tolist())))


class InspectorView(QWidget):
    def __init__(self, least_height: int, promise: str) -> None:
        super().__init__()
        self._promise = promise  # what to say while no agent flies
        self.agent: AgentState | None = None
        self.setMinimumHeight(least_height)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter, np.errstate(all="ignore"):
            painter.fillRect(self.rect(), QColor(colours().panel))
            font = painter.font()
            font.setPixelSize(11)
            painter.setFont(font)
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            excuse = self.draw(painter, self.agent) if self.agent else self._promise
            if excuse:
                self.plate(painter, QRectF(self.rect()), mix(colours().panel, colours().raised, 0.5))
                box = QRectF(self.rect()).adjusted(10, 0, -10, 0)
                self.write(painter, box, excuse, Align.AlignHCenter | Qt.TextFlag.TextWordWrap)

    def draw(self, painter: QPainter, agent: AgentState) -> str:
        """Returns why there is nothing to draw, or an empty string."""
        raise NotImplementedError

    @staticmethod
    def write(painter: QPainter, box: QRectF, text: str, align: int = Align.AlignLeft, colour: str = "") -> None:
        painter.setPen(QColor(colour or colours().muted))
        painter.drawText(box, align | Align.AlignVCenter, text)

    @staticmethod
    def plate(painter: QPainter, box: QRectF, colour: str) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(box, 4, 4)


class ActionBars(InspectorView):
    def draw(self, painter: QPainter, agent: AgentState) -> str:
        p, width = colours(), self.width()
        title, zero, lengths, figures = inspection.bars(agent)
        shown = np.sort(np.argsort(-lengths, kind="stable")[:MAX_BARS]).tolist()
        self.write(painter, QRectF(0, 0, width, _LINE), title + f" (top {MAX_BARS})" * (len(lengths) > MAX_BARS))
        pitch = min(26, (self.height() - _LINE - 2) / len(shown))
        for place, action in enumerate(shown):
            box = QRectF(0, _LINE + 2 + place * pitch, width, pitch)
            tone = p.text if action == lengths.argmax() else p.muted
            self.write(painter, box, agent.task.action_space.names[action], colour=tone)
            self.write(painter, box, figures[action], Align.AlignRight, tone)
            track = QRectF(76, box.center().y() - 5, width - 128, 10)
            self.plate(painter, track, p.raised)
            start, end = sorted(track.left() + track.width() * np.nan_to_num([zero, lengths[action]]))
            colour = mix(p.raised, _action_colour(action), 1 if tone == p.text else 0.55)
            self.plate(painter, QRectF(start, track.top(), end - start, 10), colour)
        return ""


class ValueTrace(InspectorView):
    def draw(self, painter: QPainter, agent: AgentState) -> str:
        if agent.timeline is None:
            return "The sandbox has no rewards to set a value against."
        if (trace := inspection.value_trace(agent.policy, agent.timeline)) is None:
            return "This agent has no value estimate: it only acts."
        p, (steps, expected, followed, final) = colours(), trace
        top = QRectF(0, 0, self.width(), _LINE)
        self.write(painter, top, f"Expects {expected[-1]:z.0f}", colour=p.agent)
        self.write(painter, top, "what followed" if final else "what followed so far", Align.AlignRight, p.you)
        box = QRectF(0, _LINE + 2, self.width(), self.height() - _LINE - 2)
        self.plate(painter, box, mix(p.panel, p.raised, 0.5))
        low, high = min(expected.min(), followed.min(), 0), max(expected.max(), followed.max(), 0)
        if np.isfinite(high - low):
            self.write(painter, QRectF(4, box.top(), 60, _LINE), f"{high:z.0f}")
            self.write(painter, QRectF(4, box.bottom() - _LINE, 60, _LINE), f"{low:z.0f}")
            xs = 30 + steps / max(steps[-1], 50) * (box.width() - 36)
            for values, colour in ((followed, p.you), (expected, p.agent)):
                painter.setPen(QPen(QColor(colour), 1))
                painter.drawPolyline(
                    _polyline(xs, box.bottom() - 6 - (values - low) / ((high - low) or 1) * (box.height() - 12))
                )
        return ""


class StateMap(InspectorView):
    across, up, values = 0, 1, False

    def draw(self, painter: QPainter, agent: AgentState) -> str:
        if inspection.too_large(agent.policy):
            return "This network is too large to map while it flies."
        if self.across == self.up:
            return "Choose two different variables."
        if (found := inspection.state_map(agent, self.across, self.up, self.values)) is None:
            return "This agent has no value estimate to map."
        p, found = colours(), np.nan_to_num(found)
        if self.values:
            ramp = np.array([rgb(colour) for colour in ("#241b58", "#2f6f9e", "#45c2a2", "#f7f0a8")])
            shares = (found - found.min()) / (np.ptp(found) or 1) * (len(ramp) - 1)
            pixels = np.stack([np.interp(shares, range(len(ramp)), channel) for channel in ramp.T], -1)
        else:
            hues = np.array([rgb(_action_colour(action)) for action in range(found.shape[-1])])[found.argmax(-1)]
            sureness = 0.25 + 0.5 * found.max(-1, keepdims=True)
            pixels = sureness * hues + (1 - sureness) * np.array(rgb(p.panel))
        data, side = pixels.astype(np.uint8).tobytes(), inspection.MAP_SIDE
        box = QRectF(self.rect()).adjusted(0, 0, 0, -_LINE)
        painter.drawImage(box, QImage(data, side, side, 3 * side, QImage.Format.Format_RGB888))

        (left, right), (bottom, top) = (inspection.axis_range(agent.task, index) for index in (self.across, self.up))
        trail = np.nan_to_num(np.array(agent.trail)[::-2][::-1])
        xs = ((trail[:, self.across] - left) / (right - left)).clip(0.02, 0.98) * box.width()
        ys = ((top - trail[:, self.up]) / (top - bottom)).clip(0.02, 0.98) * box.height()
        painter.setPen(QPen(QColor("white" if self.values else p.text), 1))
        painter.drawPolyline(_polyline(xs, ys))
        painter.setPen(QPen(QColor("black"), 1.5))
        painter.setBrush(QColor("white"))
        painter.drawEllipse(QPointF(xs[-1], ys[-1]), 4.5, 4.5)
        foot = QRectF(0, box.bottom() + 1, box.width(), _LINE)
        if self.values:
            dark, bright = inspection.told_apart(np.array([found.min(), found.max()]))
            self.write(painter, foot, f"dark {dark}, bright {bright}")
        else:
            self.write(painter, foot, "colours as in the bars")
        self.write(painter, foot, f"→ ±{(right - left) / 2:.2g}  ↑ ±{(top - bottom) / 2:.2g}", Align.AlignRight)
        return ""


class NetworkView(InspectorView):
    def draw(self, painter: QPainter, agent: AgentState) -> str:
        if (network := inspection.drawn_network(agent.policy)) is None:
            return "This agent is a table or a module of your own, so there are no layers to draw."
        p = colours()
        self.write(painter, QRectF(0, 0, self.width(), _LINE), "Network " + "–".join(map(str, network.sizes)))
        seen = [np.nan_to_num(layer[0]) for layer in network.activations(agent.policy.scaled(agent.trail[-1]))]
        units = [np.unique(np.linspace(0, size - 1, MAX_UNITS).astype(int)) for size in network.sizes]
        pitch = (self.height() - _LINE - 6) / max(map(len, units))
        middle, radius = (self.height() + _LINE + 2) / 2, min(6.0, pitch * 0.42)
        places = [
            [
                QPointF(
                    x, middle + (n - (len(some) - 1) / 2) * min(pitch * 1.8, pitch * max(map(len, units)) / len(some))
                )
                for n in range(len(some))
            ]
            for x, some in zip(np.linspace(8, self.width() - 8, len(units)).tolist(), units, strict=True)
        ]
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
                if depth == len(seen) - 1:
                    fill = mix(p.raised, _action_colour(unit), 1.0 if unit == values.argmax() else 0.2)
                else:
                    fill = mix(p.raised, p.agent if share > 0 else p.you, abs(share))
                painter.setBrush(QColor(fill))
                painter.drawEllipse(point, radius, radius)
        return ""
