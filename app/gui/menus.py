"""The menus and their shortcuts."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QKeySequence
from PySide6.QtWidgets import QGridLayout, QMenuBar

from ... import __version__
from ...agents.files.disk import home, writing
from ..model.launch import MODES
from . import dialogs
from .widgets import label, row

if TYPE_CHECKING:
    from .window import Window

Entry = tuple[str, str, Callable[[], Any]] | None  # None is a separator
KEYS = {
    "Arrows or WASD": "Fly: push the cart, or turn and fire the engine",
    "Space": "Take over, and hand back. In Play: pause, or try again",
    "P": "Pause or resume",
    "N": "New start",
    "Backspace": "Rewind a moment",
    ".": "One step",
    "Tab": "Move among the controls",
    "Esc": "Give the keyboard back to the stage",
}


def _show_keys(window: "Window") -> None:
    dialog, grid = dialogs.Dialog(window, "Keys"), QGridLayout()
    grid.setHorizontalSpacing(18)
    for index, (key, meaning) in enumerate(KEYS.items()):
        grid.addWidget(label(key), index, 0)
        grid.addWidget(label(meaning, "note"), index, 1)
    dialog.present(grid, row(None, dialog.answer("OK", main=True)))


def _show_data() -> None:
    with writing(home()):
        home().mkdir(parents=True, exist_ok=True)
    QDesktopServices.openUrl(QUrl.fromLocalFile(home()))


def menu_bar(window: "Window") -> QMenuBar:
    files, openable = window.files, "Policies, replays and models (*.safetensors *.json *.zip)"
    about = f"See, feel and study reinforcement learning. MIT licence.\n\nYour files are in {home()}"
    menus: dict[str, list[Entry]] = {
        "&File": [
            ("&Open…", "Ctrl+O", lambda: dialogs.choose_file(window, "Open", openable, window.open_path)),
            (
                "Open a &run or study…",
                "Ctrl+Shift+O",
                lambda: dialogs.choose_folder(window, "Open", window.open_path, home()),
            ),
            (
                "&Load a plugin…",
                "",
                lambda: dialogs.choose_file(window, "Load a plugin", "Python (*.py)", window.load_plugin),
            ),
            None,
            ("&Save the policy…", "Ctrl+S", files.keep_policy),
            ("&Export the policy…", "Ctrl+E", files.export_policy),
            ("Export the &plot…", "", files.export_plot),
            ("&Film the episode…", "Ctrl+R", files.film_episode),
            ("Film the run's &montage…", "Ctrl+Shift+R", files.film_run),
            None,
            ("Show &your files", "", _show_data),
            ("&Quit", "Ctrl+Q", window.close),
        ],
        "&Run": [
            ("&Start or pause", "Ctrl+Return", lambda: window.page.main_action()),
            ("S&top training", "Ctrl+.", window.stop_training),
        ],
        "&View": [
            *(
                (f"&{mode.capitalize()}", f"Ctrl+{n}", partial(window.set_mode, mode))
                for n, mode in enumerate(MODES, 1)
            ),
            None,
            ("Show or hide &inside the agent", "Ctrl+I", window.toggle_inside),
            ("&Light or dark", "Ctrl+L", window.toggle_theme),
            ("&Mute or unmute", "Ctrl+M", window.toggle_sound),
            ("&Full screen", "F11", lambda: window.showNormal() if window.isFullScreen() else window.showFullScreen()),
        ],
        "&Help": [
            ("&Keys", "F1", lambda: _show_keys(window)),
            ("&About Upright", "", lambda: dialogs.tell(window, f"Upright {__version__}", about)),
        ],
    }
    bar = QMenuBar(window)
    for title, entries in menus.items():
        menu = bar.addMenu(title)
        for entry in entries:
            if entry is None:
                menu.addSeparator()
            else:
                action = menu.addAction(entry[0])
                action.setShortcut(QKeySequence(entry[1]))
                action.setAutoRepeat(False)
                action.triggered.connect(lambda *_, act=entry[2]: act())
    return bar
