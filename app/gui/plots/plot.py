"""A pyqtgraph plot in the window's colours, with a legend below it, that can be saved as a picture or a table."""

import html
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QLabel, QWidget

from upright.agents.support.disk import write_atomically
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import button, tip
from upright.app.gui.widgets.layout import Panel, column, row
from upright.app.gui.widgets.panes import fill_button
from upright.app.gui.widgets.theme import colours, px, zoom
from upright.app.model.training.curves import Span
from upright.app.palette import LIGHT
from upright.app.report.scales import LINEAR, Scale, linear_scale
from upright.app.report.series import (
    Series,
    axis_limits,
    band_opacity,
    end_heights,
    main_lines,
    number_places,
    series_table,
)
from upright.app.report.tables import as_csv
from upright.sim.core.number_text import significant

from .axis import Axis
from .legend import Legend, entry, line_pen
from .plot_view import PlotView

T = TypeVar("T")
_TEXT_HEIGHT = 15
_SHADE_OPACITY = 0.08
_FIGURE_HEIGHT = 300  # the pixels for which a saved figure's ticks are chosen
_MARK_HEIGHTS = 0.1, 0.27, 0.44, 0.61
_NAMES_SHARE = 0.25  # of the plot's width, beyond which the names by the lines' ends are shortened
_LEGEND_SHARE = 0.25  # of the plot's height, beyond which the legend scrolls


def _short(name: str) -> str:
    return name if len(name) <= 52 else f"{name[:25]}…{name[-26:]}"


def _place_text(x: float, label: str) -> str:
    if label not in ("steps", "episodes", "seconds"):
        return f"At {label} {significant(x)}"
    return f"After {x:,.{2 if label == 'seconds' else 0}f} {label}"


@dataclass(frozen=True)
class Marker:
    """A vertical line with a word on it."""

    x: float
    text: str
    colour: str


class Plot(Panel):
    """A plot of lines. `show_series` replaces everything drawn, and the view fits the data until the user zooms."""

    def __init__(
        self,
        *controls: QWidget,
        placeholder: str = "",
        on_pick: Callable[[float], None] | None = None,
        bare: bool = False,
    ) -> None:
        """A `bare` plot is part of another panel. It has no margin and no buttons, and its first control stretches."""
        super().__init__()
        self._placeholder = placeholder  # what to say while there is nothing to draw
        self.view = PlotView({"left": Axis("left"), "bottom": Axis("bottom")}, on_pick)
        self.view.moved.connect(self.redraw)
        self.view.hovered.connect(self._read_out)
        self.legend = Legend()
        self.legend.setToolTip(tip(f"Click a name to hide its line, or to show it again. {self.view.hint}"))
        self.legend.picked.connect(lambda place: self.toggle(self._given[place]))
        self.readout = QLabel(self.view, textFormat=Qt.TextFormat.RichText)
        self.readout.hide()
        self.readout.setProperty("role", "readout")
        self.readout.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hidden: set[str] = set()
        self._curves: list[Any] = []
        self._bands: list[Any] = []
        self._dots: list[Any] = []
        self._texts: list[Any] = []
        self._marks: list[tuple[Marker, Any]] = []
        self._theme = "", 0.0
        self._given: Sequence[Series] = ()
        self._y_range: tuple[float, float] | None = None
        self._asked_scale: Scale | None = None
        self._shading = pg.LinearRegionItem(movable=False)
        self._shading.setZValue(-2)
        self.view.addItem(self._shading, ignoreBounds=True)
        self.shade(None)
        self.series: Sequence[Series] = ()  # those in view
        self.labels = "", ""
        self.fit = button("Fit", self.view.fit, role="segment", hint="Show all of it again (double-click)")
        if bare:
            top = row(*controls, self.fit, grow=controls[0], spacing=4)
        else:
            save = button("", self.ask_to_export, "tray-arrow-down", "quiet", "Save this plot as a picture or a table")
            top = row(*controls, self.fit, None, save, fill_button(self), spacing=3)
        self.setLayout(column(top, self.view, self.legend, grow=self.view, margin=0 if bare else 6, spacing=0))
        self.show_series((), "", "")
        self.view.getViewBox().sigResized.connect(self._place_names_again)

    def _place_names_again(self) -> None:
        if len(main_lines(self.series)) > 1:
            self.redraw()

    @property
    def scale(self) -> Scale:
        scale: Scale = self.view.getAxis("left").value_scale
        return scale

    def redraw(self) -> None:
        self.show_series(self._given, *self.labels, self._y_range, self._asked_scale)

    def toggle(self, one: Series) -> None:
        self.hidden ^= {one.identity or one.name}
        self.redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.legend.limit_height(round(_LEGEND_SHARE * self.height()))

    def _read_out(self, x: float | None) -> None:
        """Show the value of each line at its point nearest to x."""
        under = [one for one in self.series if x is not None and len(one.x) and one.x[0] <= x <= one.x[-1]][:10]
        self.readout.setVisible(bool(under))
        if x is not None and under:
            rows = [html.escape(_place_text(x, self.labels[0]))]
            for one in under:
                at = int(np.abs(one.x - x).argmin())
                band = ""
                if one.low is not None and one.high is not None and np.isfinite(one.low[at]):
                    band = f" ({significant(one.low[at], 4)} to {significant(one.high[at], 4)})"
                rows.append(entry(one, f"{_short(one.name)}: {significant(one.y[at], 4)}{band}"))
            self.readout.setText("<br>".join(rows))
            self.readout.adjustSize()
            at = self.view.pixel_of(x)
            fits_on_the_right = at + 12 + self.readout.width() < self.view.width()
            self.readout.move(at + 12 if fits_on_the_right else max(0, at - 12 - self.readout.width()), 2)

    def show_series(
        self,
        series: Sequence[Series],
        x_label: str,
        y_label: str,
        y_range: tuple[float, float] | None = None,
        scale: Scale | None = None,
    ) -> None:
        """Draw these lines and no others. Without a `scale`, the y axis is linear."""
        self._restyle()
        if (x_label, y_label) != self.labels:
            self.view.forget_zoom()
        self._given = series
        self._y_range = y_range
        self.labels = (x_label, y_label)
        self.series = [one for one in series if (one.identity or one.name) not in self.hidden]
        self._asked_scale = scale
        if (scale := scale or linear_scale(self.series)) != self.scale:
            self.view.y_span = None
            self.view.getAxis("left").set_value_scale(scale)
        drawn = [scale.placed(one) for one in self.series if len(one.x)]
        self._draw_lines(drawn)
        self._draw_bands(drawn)
        for side in ("left", "bottom"):
            self.view.showAxis(side, bool(drawn))
        x_range = self.view.x_span or axis_limits([np.zeros(1), *(one.x for one in drawn)], [])
        seen = [(one, (x_range[0] <= one.x) & (one.x <= x_range[1])) for one in drawn]
        edges = [edge[rows] for one, rows in seen for edge in (one.low, one.high) if edge is not None]
        fitted = axis_limits([one.y[rows] for one, rows in seen if rows.any()] or [one.y for one in drawn], edges)
        names = self._end_names(drawn)
        x_range = self._with_room_for(names, x_range)
        if y_range and not (self.view.x_span or self.hidden) and np.isfinite(asked := scale.heights(y_range)).all():
            fitted = float(asked[0]), float(asked[1])
        self.view.show_ranges(x_range, fitted)
        self.view.getAxis("left").fit_width()
        self._write_on_lines(drawn, names)
        self.fit.setVisible(self.view.zoomed)
        self.legend.show_lines(series, self.series, self._placeholder)

    def _draw_lines(self, drawn: Sequence[Series]) -> None:
        for one, curve in self._paired(drawn, self._curves, lambda: pg.PlotCurveItem(antialias=True)):
            curve.setData(one.x, one.y, pen=line_pen(one.colour, one.width * zoom(), one.style), connect="finite")
            curve.opts["antialias"] = one.width > 1  # the jagged line of single episodes is slow to smooth
        for one, dots in self._paired([one for one in drawn if one.dots], self._dots, pg.ScatterPlotItem):
            dots.setData(one.x, one.y, pen=None, brush=one.colour, size=px(5))

    @property
    def _small_font(self) -> QFont:
        font = self.font()
        font.setPixelSize(px(11))
        return font

    def _end_names(self, drawn: Sequence[Series]) -> dict[Series, str]:
        """The names to write by the lines' ends, so that colour need not tell the lines apart."""
        lines = main_lines(drawn)
        box = self.view.getViewBox()
        fits = len(lines) * px(_TEXT_HEIGHT) < box.height() / 2
        if len(lines) < 2 or not fits or self.view.zoomed or any(one.number for one in lines):
            return {}
        metrics = QFontMetrics(self._small_font)
        room = int(_NAMES_SHARE * box.width())
        return {one: metrics.elidedText(f" {one.name}", Qt.TextElideMode.ElideMiddle, room) for one in lines}

    def _with_room_for(self, names: dict[Series, str], x_range: tuple[float, float]) -> tuple[float, float]:
        widest = max(map(QFontMetrics(self._small_font).horizontalAdvance, names.values()), default=0)
        share = widest / max(self.view.getViewBox().width(), 1)
        left, right = x_range
        return left, right + (right - left) * share / (1 - share)

    def _write_on_lines(self, drawn: Sequence[Series], names: dict[Series, str]) -> None:
        texts = [(one, one.number, x, y, 0.5) for one, x, y in number_places(drawn)]
        if names:
            _, (low, high) = self.view.viewRange()
            gap = (high - low) * px(_TEXT_HEIGHT) / self.view.getViewBox().height()
            for (one, name), y in zip(names.items(), end_heights(list(names), low, high, gap), strict=True):
                texts.append((one, name, one.x[-1], y, 0.0))
        for (one, words, x, y, anchor), text in self._paired(texts, self._texts, pg.TextItem):
            text.setText(words, color=one.colour)
            text.setFont(self._small_font)
            text.fill = pg.mkBrush(colours().panel)
            text.textItem.document().setDocumentMargin(0)
            text.setAnchor((anchor, 0.5))
            text.setPos(x, y)
            text.setZValue(1)

    def _draw_bands(self, drawn: Sequence[Series]) -> None:
        banded = [one for one in drawn if one.low is not None and np.isfinite(one.low).any()]
        for one, band in self._paired(banded, self._bands, pg.QtWidgets.QGraphicsPathItem):
            assert one.low is not None and one.high is not None
            outline = np.r_[np.fmin(one.low, one.y), np.fmax(one.high, one.y)[::-1]]
            band.setPath(pg.arrayToQPath(np.r_[one.x, one.x[::-1]], outline))
            band.setPen(pg.mkPen(None))
            shade = QColor(one.colour)
            shade.setAlphaF(band_opacity(banded))
            band.setBrush(shade)
            band.setZValue(-1)

    def shade(self, stretch: Span | None) -> None:
        """Shade a stretch of the x axis, or with None nothing."""
        self.shaded = stretch
        self._shading.setVisible(stretch is not None)
        if stretch is not None:
            self._shading.setRegion(stretch)

    def show_marks(self, marks: Sequence[Marker]) -> None:
        for index in range(len(self._marks) - 1, -1, -1):
            if self._marks[index][0] not in marks:
                self.view.removeItem(self._marks.pop(index)[1])
        for mark in marks:
            if all(mark != shown for shown, _ in self._marks):
                text = mark.text.replace("{", "{{").replace("}", "}}")  # pyqtgraph formats it
                place = {"position": self._freest_height(), "color": mark.colour}
                line = pg.InfiniteLine(mark.x, pen=pg.mkPen(mark.colour), label=text or None, labelOpts=place)
                if text:
                    line.label.setFont(self._small_font)
                self.view.addItem(line, ignoreBounds=True)
                self._marks.append((mark, line))

    def _freest_height(self) -> float:
        """The height, as a share of the plot's, at which the fewest marks have their words."""
        taken = [line.label.orthoPos for mark, line in self._marks if mark.text]
        return min(_MARK_HEIGHTS, key=taken.count)

    def _paired(self, series: Sequence[T], items: list[Any], make: Any) -> Iterator[tuple[T, Any]]:
        """Pair each thing to draw with an item in the view, making or removing items as needed."""
        while len(items) < len(series):
            items.append(make())
            self.view.addItem(items[-1], ignoreBounds=True)
        while len(items) > len(series):
            self.view.removeItem(items.pop())
        return zip(series, items, strict=True)

    def _restyle(self) -> None:
        if ((p := colours()).name, zoom()) != self._theme:
            self._theme = p.name, zoom()
            shade = QColor(p.warn)
            shade.setAlphaF(_SHADE_OPACITY)
            self._shading.setBrush(shade)
            for edge in self._shading.lines:
                edge.setPen(line_pen(p.warn, zoom(), "dotted"))
            self.view.getAxis("bottom").setHeight(px(20))
            self.view.cursor_line.setPen(p.muted)
            self.show_marks([])
            self.view.setBackground(p.panel)
            for axis in map(self.view.getAxis, ("left", "bottom")):
                axis.setTickFont(self._small_font)
                axis.setPen(p.border)
                axis.setTextPen(p.muted)
                axis.setTickPen(p.grid)
                axis.setGrid(255)
                axis.setZValue(-1000)

    def ask_to_export(self) -> None:
        kinds = {".png": "Picture", ".svg": "Drawing", ".pdf": "Figure for print", ".csv": "Table"}
        dialogs.choose_target(self.window(), "Save the plot", self.labels[1] or "plot", kinds, self.export)

    def table(self) -> Sequence[Series]:
        """The lines for a CSV file. A plot that thins its data for the screen overrides this to give all of it."""
        return self.series

    def export(self, path: Path) -> None:
        if (kind := path.suffix.lower()[1:]) == "csv":
            write_atomically(path, as_csv(series_table(self.table(), *self.labels)))
            return
        from upright.app.report.figures import as_bytes, series_figure  # Matplotlib takes half a second to load

        marks = [(mark.x, mark.text) for mark, _ in self._marks if mark.text]
        figure = series_figure([self.scale.placed(one) for one in self.series], *self.labels, marks)
        (panel,) = figure.axes
        if self.scale != LINEAR:
            ticks = dict(self.view.getAxis("left").labelled_ticks(*panel.get_ylim(), _FIGURE_HEIGHT))
            panel.set_yticks(list(ticks), list(ticks.values()))
        if self.shaded is not None:
            panel.axvspan(*self.shaded, color=LIGHT.warn, alpha=_SHADE_OPACITY, linewidth=0)
        write_atomically(path, as_bytes(figure, kind))
