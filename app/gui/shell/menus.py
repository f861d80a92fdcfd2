"""The menu bar, and the little dialogs that only it opens."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QKeySequence
from PySide6.QtWidgets import QGridLayout, QMenuBar, QWidget

from upright import __version__
from upright.agents.support.disk import home, writing
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import label
from upright.app.gui.widgets.layout import row

MenuItem = tuple[str, str, Callable[[], Any]] | None  # None is a separator
KEYS = {
    "Arrows or WASD": "Fly: push the cart, or turn and fire the engine",
    "Q A, W S, E D, U J, I K, O L": "Work a rig's motors, each one way or the other",
    "Left mouse button": "Drag the cart, set a force or the throttles, or aim a shove",
    "Right mouse button": "Drop a crate, in the sandbox and in Topple it",
    "Space": "Take over, and hand back. In Play: start, pause or try again",
    "P": "Pause or resume",
    "N": "New start",
    "Backspace": "Rewind a moment",
    ".": "One step; for a paused run, one update",
    "Ctrl+R": "Save the last 15 seconds of the stage",
    "Ctrl+F, F, F2, Delete": "In Watch: search, mark a favourite, rename, and move to the trash",
    "R, W, V, G, T": "In the Workshop: draw a rod or a wheel, move parts, draw the ground, place the target",
    "M, C, Delete, N, P": "In the Workshop: mirror, copy or delete a part, and choose the next or the previous",
    "Arrows and Enter": "In the Workshop: move a cursor, and press or let go. Space tries the design by hand",
    "Tab": "Move among the controls",
    "Esc": "Give the keyboard back to the stage",
    "Gamepad": "The stick and the right trigger fly. A is Space, Start pauses, Y starts again and X rewinds",
}


def show_keys(window: QWidget) -> None:
    dialog = dialogs.Dialog(window, "Keyboard")
    grid = QGridLayout()
    grid.setHorizontalSpacing(18)
    for index, (key, meaning) in enumerate(KEYS.items()):
        grid.addWidget(label(key), index, 0)
        grid.addWidget(label(meaning, "note"), index, 1)
    dialog.present(grid, row(None, dialog.answer("OK", main=True)))


def show_data_folder() -> None:
    with writing(home()):
        home().mkdir(parents=True, exist_ok=True)
    QDesktopServices.openUrl(QUrl.fromLocalFile(home()))


def show_about(window: QWidget) -> None:
    about = f"See, feel and study reinforcement learning. MIT licence.\n\nYour files are in {home()}"
    dialogs.tell(window, f"Upright {__version__}", about)


def menu_bar(window: QWidget, menus: dict[str, list[MenuItem]]) -> QMenuBar:
    bar = QMenuBar(window)
    for title, entries in menus.items():
        menu = bar.addMenu(title)
        for entry in entries:
            if entry is None:
                menu.addSeparator()
            else:
                action = menu.addAction(entry[0])
                action.setShortcuts(QKeySequence.listFromString(entry[1]))
                window.addAction(action)  # so that its keys work while the bar is hidden
                action.setAutoRepeat(False)
                action.triggered.connect(lambda *_, act=entry[2]: act())
    return bar
