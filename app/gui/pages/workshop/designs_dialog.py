"""The dialog of designs to open: the user's own, and the built-in rigs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QFile, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QGridLayout, QLayout, QPushButton, QSizePolicy, QWidget

from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import TAB_ONLY, button, heading, label, tip
from upright.app.gui.widgets.layout import column, row, scrolling
from upright.app.gui.widgets.theme import colours, px, sized
from upright.app.model.workshop.design_folder import designs_folder, saved_designs
from upright.app.model.workshop.draft import Draft
from upright.app.model.workshop.view import View
from upright.sim.core.errors import UserError
from upright.sim.rigs.design import Design
from upright.sim.rigs.tasks import RIGS

from .painting import DesignPainter

_ACROSS = 4
_CAPTION = 22


class _Tile(QPushButton):
    """A design's picture, over its title."""

    def __init__(self, design: Design) -> None:
        super().__init__(autoDefault=True)
        self._design = design
        self.setAccessibleName(design.title)
        self.setToolTip(tip(design.title))
        self.setFocusPolicy(TAB_ONLY)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        sized(self, height=118)

    def paintEvent(self, event: QPaintEvent) -> None:
        p = colours()
        outline = QPainterPath()
        outline.addRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), px(7), px(7))
        view = View(self.width(), self.height() - px(_CAPTION))
        view.fit(self._design, room=0.12)
        caption = QRectF(0, view.height, self.width(), px(_CAPTION))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipPath(outline)
            paint = DesignPainter(painter, view, self._design)
            paint.sky()
            paint.ground()
            paint.parts(signs=False)
            painter.fillRect(caption, QColor(p.raised))
            painter.setClipping(False)
            painter.setPen(QColor(p.text))
            title = painter.fontMetrics().elidedText(self._design.title, Qt.TextElideMode.ElideRight, self.width() - 10)
            painter.drawText(caption, Qt.AlignmentFlag.AlignCenter, title)
            if self.hasFocus() or self.underMouse():
                painter.strokePath(outline, QPen(QColor(p.text if self.hasFocus() else p.muted), 2))


def _grid(tiles: list[_Tile]) -> QLayout:
    grid = QGridLayout()
    for place in range(_ACROSS):
        grid.setColumnStretch(place, 1)
    for place, tile in enumerate(tiles):
        grid.addWidget(tile, *divmod(place, _ACROSS))
    return grid


class DesignsDialog(dialogs.Dialog):
    """Offers every design as a tile. `then` gets the chosen draft, and its file if it has one."""

    def __init__(
        self,
        parent: QWidget,
        present: Path | None,
        then: Callable[[Draft, Path | None], None],
        browse: Callable[[], None],
    ) -> None:
        super().__init__(parent, "Open a design")
        self._then = then
        self.own = {path: self._tile(draft, path) for path, draft in saved_designs(designs_folder()).items()}
        self.built_in = {task.name: self._tile(Draft.from_task(task), None) for task in RIGS}
        for path, tile in self.own.items():
            if path != present:
                trash = button("", partial(self._trash, path), "trash-can-outline", "quiet", "Move to the trash")
                tile.setLayout(column(row(None, trash), None, margin=3))
        own = _grid(list(self.own.values())) if self.own else label("Whatever you build is kept here.", "note")
        sections = column(heading("Your designs"), own, heading("Built in"), _grid(list(self.built_in.values())), None)
        self.present(scrolling(sections), row(self.answer("Open a file…", browse), None, self.answer("Cancel")))
        self.resize(QSize(px(760), px(600)).boundedTo(parent.window().size() - QSize(20, 20)))

    def _tile(self, draft: Draft, path: Path | None) -> _Tile:
        def choose() -> None:
            self.accept()
            self._then(draft, path)

        tile = _Tile(draft.design)
        tile.clicked.connect(choose)
        return tile

    def _trash(self, path: Path) -> None:
        if not QFile(str(path)).moveToTrash():
            raise UserError(f"The system's trash would not take {path}, so it was left where it is.")
        self.own.pop(path).hide()
