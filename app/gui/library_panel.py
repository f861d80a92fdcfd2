"""The library: shipped policies, and the user's own policies, runs and replays."""

from pathlib import Path

from PySide6.QtCore import QFile, QItemSelectionModel, QPoint, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem, QWidget

from ...agents.algorithms.catalogue import algorithm_title
from ...agents.files import library
from ...agents.files.disk import MB
from ...agents.files.library import Entry, Shelf
from ...sim.catalogue import TASKS
from ...sim.errors import UserError
from ..palette import algorithm_colour
from ..report.words import task_title
from . import dialogs
from .desk import Desk
from .theme import colours, dot
from .widgets import Choice, Line, button, column, heading, row, tip

SHELVES: dict[Shelf, str] = {
    "policy": "Your policies",
    "run": "Your runs",
    "replay": "Your replays",
    "shipped": "Shipped",
}
_ENTRY = Qt.ItemDataRole.UserRole


class _Tree(QTreeWidget):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() or event.key() in (Qt.Key.Key_F2, Qt.Key.Key_Delete):
            event.ignore()  # Space and the letters belong to the stage
        else:
            super().keyPressEvent(event)


def _cells(entry: Entry, with_task: bool) -> list[str]:
    if entry.problem:
        return [entry.name, "unreadable"]
    name = algorithm_title(entry.algorithm) if entry.shelf == "shipped" else entry.name
    if entry.shelf == "shipped" and with_task:
        name = f"{task_title(entry.task)}: {name}"
    elif not with_task:
        name = name.removeprefix(f"{entry.task} ")
    return [name, ("–" if entry.score is None else f"{entry.score:z.0f}") + "*" * bool(entry.marks)]


def _about(entry: Entry) -> str:
    facts = [entry.name, task_title(entry.task), algorithm_title(entry.algorithm), entry.level]
    return entry.problem or "\n".join(filter(None, [*facts, entry.marks and f"* {entry.marks}: does not rank"]))


class LibraryPanel(QWidget):
    picked = Signal()  # the user changed the selection
    moved = Signal(object, object)  # a path, and its new one or None

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self._entries: list[Entry] = []
        self.tasks = Choice(hint="Show one task, or all")
        self.tasks.chosen.connect(self.refresh)
        self.tree = tree = _Tree(columnCount=2)
        tree.setHeaderHidden(True)
        tree.setIndentation(8)
        tree.setRootIsDecorated(False)
        tree.setAccessibleName("Library")
        tree.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        tree.header().setStretchLastSection(False)
        tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        tree.customContextMenuRequested.connect(self._menu)
        tree.itemSelectionChanged.connect(self._selected)
        self._rename = button("", self.ask_to_rename, "pencil", "quiet", "Rename (F2)")
        self._delete = button("", self.ask_to_delete, "delete", "quiet", "Move to the trash (Delete)")
        self.disk = Line("note")
        clear = button("Clear…", self._ask_to_clear, role="segment", hint="Remove the checkpoints of finished runs")
        top = row(heading("Library"), None, self._rename, self._delete, spacing=0)
        self.setLayout(column(top, self.tasks, tree, row(self.disk, clear, grow=self.disk), grow=tree))

    @property
    def selection(self) -> list[Entry]:
        return [self._entries[item.data(0, _ENTRY)] for item in self.tree.selectedItems()]

    def refresh(self, *_: object, select: Path | None = None, task: str | None = None) -> None:
        """List everything afresh, keeping the selection unless another is given."""
        chosen = [select] if select or task else [entry.path for entry in self.selection]
        shelves = {shelf: library.entries(shelf) for shelf in SHELVES}
        names = [*TASKS, *(entry.task for shelf in shelves.values() for entry in shelf if entry.task)]
        self.tasks.fill({"": "All tasks"} | {name: task_title(name) for name in names})
        if task is not None:
            self.tasks.set(task)
        scrolled, wanted = self.tree.verticalScrollBar().value(), self.tasks.value
        self.tree.blockSignals(True)
        self.tree.clear()
        self._entries = []
        shelves["shipped"].sort(key=lambda entry: (names.index(entry.task) if entry.task else 0, -(entry.score or 0)))
        for shelf, found in shelves.items():
            if shown := [entry for entry in found if entry.problem or wanted in ("", entry.task)]:
                self._add_shelf(SHELVES[shelf], shown, chosen)
        self.tree.blockSignals(False)
        self.tree.doItemsLayout()
        self.tree.verticalScrollBar().setValue(scrolled)
        if select and self.tree.selectedItems():
            self.tree.scrollToItem(self.tree.selectedItems()[0])
        used, checkpoints = library.disk_use()
        self.disk.setText(f"Runs take {used / MB:,.1f} MB")
        self.disk.setToolTip(tip(f"Checkpoints are {checkpoints / MB:,.1f} MB of that."))
        self._enable()

    def _add_shelf(self, title: str, entries: list[Entry], chosen: list[Path | None] | list[Path]) -> None:
        top = QTreeWidgetItem(self.tree, [title])
        top.setFlags(Qt.ItemFlag.ItemIsEnabled)
        top.setForeground(0, QColor(colours().muted))
        for entry in entries:
            item = QTreeWidgetItem(top, _cells(entry, not self.tasks.value))
            item.setData(0, _ENTRY, len(self._entries))
            item.setIcon(
                0,
                dot(
                    colours().bad
                    if entry.problem
                    else algorithm_colour(entry.algorithm)
                    if entry.algorithm
                    else colours().you
                ),
            )
            item.setToolTip(0, tip(_about(entry)))
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            self._entries.append(entry)
            if entry.path in chosen:
                self.tree.setCurrentItem(item, 0, QItemSelectionModel.SelectionFlag.NoUpdate)
                item.setSelected(True)
        top.setExpanded(True)

    def _enable(self) -> None:
        own = [entry for entry in self.selection if entry.shelf != "shipped"]
        self._rename.setEnabled(len(own) == len(self.selection) == 1)
        self._delete.setEnabled(0 < len(own) == len(self.selection))

    def _selected(self) -> None:
        self._enable()
        self.picked.emit()

    def _menu(self, at: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Rename…", self.ask_to_rename).setEnabled(self._rename.isEnabled())
        menu.addAction("Move to the trash…", self.ask_to_delete).setEnabled(self._delete.isEnabled())
        menu.popup(self.tree.viewport().mapToGlobal(at))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if act := {Qt.Key.Key_F2.value: self._rename, Qt.Key.Key_Delete.value: self._delete}.get(event.key()):
            act.click()
        else:
            event.ignore()

    def ask_to_rename(self) -> None:
        entry = self.selection[0]

        def rename(name: str) -> None:
            path = library.rename(entry, name)
            self.moved.emit(entry.path, path)
            self.refresh(select=path)

        dialogs.ask_text(self.window(), "Rename", f"A new name for '{entry.name}':", [entry.name], "Rename", rename)

    def ask_to_delete(self) -> None:
        chosen = self.selection

        def delete() -> None:
            try:
                for entry in chosen:
                    library.check_changeable(entry)
                    if not QFile(str(entry.path)).moveToTrash():
                        raise UserError(f"The system's trash would not take {entry.path}, so it was left where it is.")
                    self.moved.emit(entry.path, None)
            finally:
                self.desk.library_changed.emit()

        what = f"'{chosen[0].name}'" if len(chosen) == 1 else f"These {len(chosen)} items"
        dialogs.ask(
            self.window(), "Move to the trash?", f"{what} can be restored from there.", "Move to the trash", delete
        )

    def _ask_to_clear(self) -> None:
        def clear() -> None:
            self.desk.said.emit(f"Freed {library.clear_checkpoints() / MB:,.1f} MB.")
            self.desk.library_changed.emit()

        text = "Finished runs keep their policies, curves and snapshots, but can no longer be trained further."
        dialogs.ask(self.window(), "Clear old checkpoints?", text, "Clear them", clear)
