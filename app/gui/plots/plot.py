"""A pyqtgraph plot in the window's colours, with a key above it, that can be saved as a picture or a table."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from upright.agents.support.disk import write_atomically
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import button
from upright.app.gui.widgets.layout import Panel, column, row
from upright.app.gui.widgets.theme import colours
from upright.app.report.series import Series, axis_limits, series_table
from upright.app.report.tables import as_csv

_STYLES = {"solid": Qt.PenStyle.SolidLine, "dashed": Qt.PenStyle.DashLine, "dotted": Qt.PenStyle.DotLine}


class _Axis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str) -> None:
        super().__init__(side, maxTickLength=0)
        self.setStyle(maxTickLevel=0, hideOverlappingLabels=True)
        self.setTickDensity(1.3 if side == "left" else 1.0)

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        unit, mark = (1e6, "M") if spacing >= 2e5 else (1e3, "k") if spacing >= 1e3 else (1, "")
        return [f"{value / unit:.6g}{mark}" if abs(value) > spacing / 1e6 else "0" for value in values]


@dataclass(frozen=True)
class Mark:
    """An upright line with a word on it."""

    x: float
    text: str
    colour: str


class Plot(Panel):
    """`show_series` replaces everything drawn. The view is fitted to the data, and the mouse never pans it."""

    def __init__(self, *controls: QWidget, promise: str = "") -> None:
        super().__init__()
        self._promise = promise  # what to say while there is nothing to draw
        self.view = pg.PlotWidget(axisItems={"left": _Axis("left"), "bottom": _Axis("bottom")}, enableMenu=False)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.setMinimumSize(80, 70)
        self.view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.view.setAntialiasing(True)
        self.view.setMouseEnabled(False, False)
        self.view.hideButtons()
        self.view.getAxis("left").setWidth(40)
        self._key = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self._key.setProperty("role", "note")
        self._key.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._curves: list[Any] = []
        self._bands: list[Any] = []
        self._marks: list[tuple[Mark, Any]] = []
        self._theme = ""
        self.series: Sequence[Series] = ()
        self.labels = "", ""
        save = button("", self.ask_to_export, "tray-arrow-down", "quiet", "Save this plot as PNG, SVG or CSV")
        self.setLayout(
            column(
                row(self._key, *controls, save, grow=self._key, spacing=3),
                self.view,
                grow=self.view,
                margin=6,
                spacing=0,
            )
        )
        self.show_series((), "", "")

    def show_series(
        self, series: Sequence[Series], x_label: str, y_label: str, y_range: tuple[float, float] | None = None
    ) -> None:
        self._restyle()
        self.series, self.labels = series, (x_label, y_label)
        drawn = [one for one in series if len(one.x)]
        for one, curve in self._paired(drawn, self._curves, lambda: pg.PlotCurveItem(antialias=True)):
            pen = pg.mkPen(one.colour, width=one.width, style=_STYLES[one.style])
            curve.setData(one.x, one.y, pen=pen, connect="finite")
        banded = [one for one in drawn if one.low is not None and np.isfinite(one.low).any()]
        for one, band in self._paired(banded, self._bands, pg.QtWidgets.QGraphicsPathItem):
            assert one.low is not None and one.high is not None
            band.setPath(
                pg.arrayToQPath(
                    np.r_[one.x, one.x[::-1]], np.r_[np.fmin(one.low, one.y), np.fmax(one.high, one.y)[::-1]]
                )
            )
            band.setPen(pg.mkPen(None))
            band.setBrush(QColor(f"#33{one.colour[1:]}"))
            band.setZValue(-1)
        for side in ("left", "bottom"):
            self.view.showAxis(side, bool(drawn))
        edges = [edge for one in banded for edge in (one.low, one.high) if edge is not None]
        x_range = axis_limits([np.zeros(1), *(one.x for one in drawn)], [])
        self.view.setRange(xRange=x_range, yRange=y_range or axis_limits([one.y for one in drawn], edges), padding=0.03)
        words = [
            f'<span style="color:{one.colour}">{"●" if one.style == "solid" else "╌"}</span>&nbsp;'
            + html.escape(one.name).replace(" ", "&nbsp;")
            for one in series
            if one.keyed
        ]
        self._key.setText("&nbsp; ".join(words) if series else self._promise)

    def show_marks(self, marks: Sequence[Mark]) -> None:
        for index in range(len(self._marks) - 1, -1, -1):
            if self._marks[index][0] not in marks:
                self.view.removeItem(self._marks.pop(index)[1])
        for index, mark in enumerate(marks):
            if all(mark != shown for shown, _ in self._marks):
                text = mark.text.replace("{", "{{").replace("}", "}}")  # pyqtgraph formats it
                place = {"position": 0.1 + 0.17 * (index % 4), "color": mark.colour}
                line = pg.InfiniteLine(mark.x, pen=pg.mkPen(mark.colour), label=text or None, labelOpts=place)
                self.view.addItem(line, ignoreBounds=True)
                self._marks.append((mark, line))

    def _paired(self, series: Sequence[Series], items: list[Any], make: Any) -> Iterator[tuple[Series, Any]]:
        while len(items) < len(series):
            items.append(make())
            self.view.addItem(items[-1], ignoreBounds=True)
        while len(items) > len(series):
            self.view.removeItem(items.pop())
        return zip(series, items, strict=True)

    def _restyle(self) -> None:
        if (p := colours()).name != self._theme:
            self._theme = p.name
            self.view.setBackground(p.panel)
            for axis in map(self.view.getAxis, ("left", "bottom")):
                font = self.font()
                font.setPixelSize(11)
                axis.setTickFont(font)
                axis.setPen(p.border)
                axis.setTextPen(p.muted)
                axis.setTickPen(p.grid)
                axis.setGrid(255)
                axis.setZValue(-1000)

    def ask_to_export(self) -> None:
        kinds = {".png": "Frame", ".svg": "Drawing", ".csv": "Table"}
        dialogs.choose_target(self.window(), "Save the plot", self.labels[1] or "plot", kinds, self.export)

    def table(self) -> Sequence[Series]:
        """What a CSV holds. A plot that thins its data for the screen gives all of it here."""
        return self.series

    def export(self, path: Path) -> None:
        if (kind := path.suffix.lower()[1:]) == "csv":
            write_atomically(path, as_csv(series_table(self.table(), *self.labels)))
            return
        from upright.app.report.figures import as_bytes, series_figure  # Matplotlib takes half a second to load

        marks = [(mark.x, mark.text) for mark, _ in self._marks if mark.text]
        write_atomically(path, as_bytes(series_figure(self.series, *self.labels, marks), kind))
