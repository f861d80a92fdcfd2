"""The task picker: a button with the present task's picture, which opens a dialog of every task."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QPoint, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QLineEdit, QSizePolicy, QWidget

from upright.app.gui.stage.stage import as_image
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import TAB_ONLY, heading, label, tip
from upright.app.gui.widgets.layout import column, holder, row, scrolling
from upright.app.gui.widgets.theme import colours, px, sized
from upright.app.model.workshop.rig_tasks import designs_as_tasks
from upright.app.render.external_renderer import FIRST_PICTURES
from upright.app.render.painter import Pixels, thumbnail
from upright.sim.catalogue import GRID_SUFFIXES, RIG_SUFFIX, TASKS, read_grid, read_rig
from upright.sim.core.task import Task

from .own_task import ask_for_task

_ACROSS = 5
_CAPTION = 22
_MOST_OWN = 15
_ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


def _group_of(task: Task) -> str:
    if task.name not in TASKS:
        return "Your own"
    return "Grids and a bandit" if task.finite else "Physics"


class _PictureButton(QAbstractButton):
    """A rounded button with a task's picture and its title."""

    def __init__(self) -> None:
        super().__init__()
        self.task: Task | None = None
        self._drawn: tuple[object, Pixels] | None = None
        self._timer = QTimer(self, interval=300)  # an outside environment's picture arrives from the stage
        self._timer.timeout.connect(self.update)
        self.setFocusPolicy(TAB_ONLY)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def set(self, task: Task) -> None:
        """Show a task."""
        self.task = task
        self._drawn = None
        self.setText(task.title.replace("&", "&&"))
        self.setToolTip(tip(f"{task.title}. {task.idea}"))
        self.update()

    def _draw(self, picture: QRectF, caption: QRectF, align: Qt.AlignmentFlag, mark: str = "") -> None:
        if self.task is None:
            return
        p = colours()
        outline = QPainterPath()
        outline.addRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), px(7), px(7))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1.0 if self.isEnabled() else 0.6)
            painter.setClipPath(outline)
            painter.fillPath(outline, QColor(p.raised))
            painter.drawImage(picture.topLeft(), as_image(self._picture(self.task, picture), self.devicePixelRatioF()))
            painter.setClipping(False)
            painter.setPen(QColor(p.text))
            title = painter.fontMetrics().elidedText(self.task.title, Qt.TextElideMode.ElideRight, int(caption.width()))
            painter.drawText(caption, align | Qt.AlignmentFlag.AlignVCenter, title)
            painter.setPen(QColor(p.muted))
            painter.drawText(
                caption.adjusted(0, 0, px(16), 0), Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, mark
            )
            if highlight := self._highlight():
                painter.strokePath(outline, QPen(QColor(highlight), 2))

    def _picture(self, task: Task, box: QRectF) -> Pixels:
        waiting = task.external and task.name not in FIRST_PICTURES
        (self._timer.start if waiting else self._timer.stop)()
        size = round(box.width() * self.devicePixelRatioF()), round(box.height() * self.devicePixelRatioF())
        if self._drawn is None or self._drawn[0] != (size, colours(), waiting):
            self._drawn = (size, colours(), waiting), thumbnail(task, size, colours())
        return self._drawn[1]

    def _highlight(self) -> str | None:
        """The colour of the outline, if the button has the focus, is chosen or is under the mouse."""
        if self.hasFocus():
            return colours().text
        if self.isChecked():
            return colours().accent
        return colours().muted if self.underMouse() and self.isEnabled() else None

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        elif event.key() in _ARROWS and isinstance(dialog := self.window(), TaskDialog):
            dialog.keyPressEvent(event)  # Qt would move along the tab order, or scroll
        else:
            super().keyPressEvent(event)


class _Tile(_PictureButton):
    """One task in the dialog."""

    def __init__(self, task: Task, chosen: bool) -> None:
        super().__init__()
        self.set(task)
        self.setCheckable(True)
        self.setChecked(chosen)
        sized(self, height=94, minimumWidth=110)

    def paintEvent(self, event: QPaintEvent) -> None:
        picture = QRectF(0, 0, self.width(), self.height() - px(_CAPTION))
        self._draw(
            picture, QRectF(2, picture.bottom(), self.width() - 4, px(_CAPTION) - 1), Qt.AlignmentFlag.AlignHCenter
        )


class TaskDialog(dialogs.Dialog):
    """Every task as a tile, by group, with a search box. The arrow keys move among the tiles."""

    def __init__(self, parent: QWidget, tasks: Sequence[Task], present: str, then: Callable[[Task], None]) -> None:
        super().__init__(parent, "Choose a task")
        self._then = then
        self.tiles = {task.name: _Tile(task, task.name == present) for task in tasks}
        self._groups: dict[str, tuple[QWidget, QGridLayout, list[_Tile]]] = {}
        for task in sorted(tasks, key=lambda one: (one.name in TASKS, one.finite)):
            group = _group_of(task)
            if group not in self._groups:
                grid = QGridLayout()
                for place in range(_ACROSS):
                    grid.setColumnStretch(place, 1)
                self._groups[group] = holder(column(heading(group), grid)), grid, []
            self._groups[group][2].append(self.tiles[task.name])
            self.tiles[task.name].clicked.connect(partial(self._choose, task))
        self.search = QLineEdit(placeholderText="Search")
        self.search.setAccessibleName("Search the tasks")
        self.search.textChanged.connect(self._show_matches)
        self.search.returnPressed.connect(lambda: self._shown[0].click() if self._shown else None)
        self._nothing = label("No task matches that.", "note")
        self._area = scrolling(column(*(box for box, _, _ in self._groups.values()), self._nothing, None))
        self._shown: list[_Tile] = []
        self._show_matches("")
        own = (
            self.answer("Another environment…", partial(_ask_for_environment, parent, then)),
            self.answer("Open a grid…", partial(_ask_for_grid, parent, then)),
            self.answer("Open a rig…", partial(_ask_for_rig, parent, then)),
        )
        self.present(self.search, self._area, row(*own, None, self.answer("Cancel")))
        self.resize(QSize(px(760), px(640)).boundedTo(parent.window().size() - QSize(20, 20)))
        self.tiles[present].setFocus()

    def _choose(self, task: Task, *_: object) -> None:
        self.accept()
        self._then(task)

    def _show_matches(self, typed: str) -> None:
        self._shown = []
        for box, grid, tiles in self._groups.values():
            matching = [tile for tile in tiles if tile.task and _matches(tile.task, typed)]
            for place, tile in enumerate([*matching, *(tile for tile in tiles if tile not in matching)]):
                grid.addWidget(tile, *divmod(place, _ACROSS))
                tile.setVisible(tile in matching)
            box.setVisible(bool(matching))
            self._shown += matching
        self._nothing.setVisible(not self._shown)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ARROWS and self._shown:
            tile = self._neighbour(*_ARROWS[Qt.Key(event.key())])
            tile.setFocus()
            self._area.ensureWidgetVisible(tile)
        elif event.text().isalnum() and not self.search.hasFocus():
            self.search.setFocus()
            self.search.insert(event.text())
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def _neighbour(self, across: int, down: int) -> _Tile:
        """The nearest tile in a direction from the one that has the focus."""
        here = self.focusWidget()
        if not isinstance(here, _Tile):
            return self._shown[0]
        if across:
            return self._shown[min(max(self._shown.index(here) + across, 0), len(self._shown) - 1)]
        offsets = {tile: tile.mapTo(self, QPoint()) - here.mapTo(self, QPoint()) for tile in self._shown}
        beyond = [tile for tile, offset in offsets.items() if offset.y() * down > 0]
        return min(beyond, key=lambda tile: (abs(offsets[tile].y()), abs(offsets[tile].x())), default=here)


def _matches(task: Task, typed: str) -> bool:
    about = f"{task.name} {task.title} {task.idea} {_group_of(task)}".casefold()
    return all(word in about for word in typed.casefold().split())


def _ask_for_environment(parent: QWidget, then: Callable[[Task], None]) -> None:
    ask_for_task(parent, [name for name in FIRST_PICTURES if "@" not in name][::-1], then)


def _ask_for_grid(parent: QWidget, then: Callable[[Task], None]) -> None:
    kinds = f"Grids ({' '.join(f'*{suffix}' for suffix in GRID_SUFFIXES)})"
    dialogs.choose_file(parent, "Open a grid", kinds, lambda path: then(read_grid(path)))


def _ask_for_rig(parent: QWidget, then: Callable[[Task], None]) -> None:
    dialogs.choose_file(parent, "Open a rig", f"Rigs (*{RIG_SUFFIX})", lambda path: then(read_rig(path)))


class TaskPicker(_PictureButton):
    """Shows the present task, and lets the user choose another. It also lists their own tasks that it has shown."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._own: dict[str, Task] = {}
        sized(self, height=38, minimumWidth=150)
        self.clicked.connect(self.ask)

    def set(self, task: Task) -> None:
        super().set(task)
        self.setAccessibleName(f"Task: {task.title}")
        if task.name not in TASKS:
            self._own = dict(list(({task.name: task} | self._own | {task.name: task}).items())[:_MOST_OWN])

    def ask(self) -> None:
        """Open the dialog of all tasks."""
        if self.task is not None and self.isEnabled():
            own = self._own | {task.name: task for task in designs_as_tasks()}
            TaskDialog(self.window(), [*TASKS.values(), *own.values()], self.task.name, self.chosen.emit)

    def sizeHint(self) -> QSize:
        return QSize(px(210), px(38))

    def paintEvent(self, event: QPaintEvent) -> None:
        picture = QRectF(0, 0, px(58), self.height())
        caption = QRectF(px(67), 0, self.width() - px(92), self.height())
        self._draw(picture, caption, Qt.AlignmentFlag.AlignLeft, "▾")
