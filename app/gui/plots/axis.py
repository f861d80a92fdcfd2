"""A plot's axis, with labels for numbers of any size."""

from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtGui import QFontMetrics

from upright.app.gui.widgets.theme import px
from upright.app.report.scales import LINEAR, Scale, tick_text

_LEAST_WIDTH = 40
_PITCH_OF_POWERS = 18  # the least room for each power of ten that has a label


class Axis(pg.AxisItem):  # type: ignore[misc]
    """An axis that labels heights with the values that its `value_scale` gives them."""

    def __init__(self, side: str) -> None:
        super().__init__(side, maxTickLength=0)
        self.value_scale = LINEAR
        self._powers: dict[float, str] = {}
        self.setStyle(maxTickLevel=0, hideOverlappingLabels=True)
        self.setTickDensity(1.3 if side == "left" else 1.0)

    def set_value_scale(self, scale: Scale) -> None:
        self.value_scale = scale
        self.picture = None  # pyqtgraph's cache of the labels
        self.update()

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if self.value_scale.kind == "linear":
            return list(super().tickValues(low, high, size))
        self._powers = dict(self.value_scale.powers_of_ten(low, high, int(size / px(_PITCH_OF_POWERS))))
        return [(1.0, list(self._powers))]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if self.value_scale.kind != "linear":
            return [self._powers[height] for height in values]
        unit = self.value_scale.unit
        return [tick_text(height * unit, spacing * unit) for height in values]

    def labelled_ticks(self, low: float, high: float, size: float) -> list[tuple[float, str]]:
        """The place and the label of each tick, on an axis from `low` to `high` that is `size` pixels long."""
        levels = self.tickValues(low, high, size)
        spacing, places = levels[0] if levels else (1.0, [])
        return list(zip(places, self.tickStrings(places, 1.0, spacing), strict=True))

    def fit_width(self) -> None:
        """Make room for the labels, since pyqtgraph leaves out any that is too wide."""
        advance = QFontMetrics(self.style["tickFont"]).horizontalAdvance
        low, high = self.range
        widest = max((advance(text) for _, text in self.labelled_ticks(low, high, max(self.height(), 1))), default=0)
        if (width := max(px(_LEAST_WIDTH), widest + px(9))) != self.fixedWidth:
            self.setWidth(width)
