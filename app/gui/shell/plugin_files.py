"""The window's plugins: loading one, loading it again when it is saved, and making one by copying an algorithm."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication

from upright.agents import plugins
from upright.agents.support.plugin_names import file_of
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import label
from upright.app.gui.widgets.layout import row
from upright.sim.core.errors import UserError

_FRAMES_BETWEEN_LOOKS = 15


class PluginFiles:
    """Keeps the window's algorithms in step with the user's files."""

    def __init__(self, context: AppContext, list_algorithms: Callable[[], None], choose: Callable[[str], None]) -> None:
        self._context = context
        self._list_algorithms = list_algorithms
        self._choose = choose
        self._watcher = plugins.PluginWatcher()
        context.change_algorithm.connect(self.change)

    def load(self, path: Path) -> None:
        plugins.load_plugin(path)
        self._list_algorithms()
        self._context.said.emit(f"Loaded {path.name}")

    def poll(self, frame: int) -> None:
        if frame % _FRAMES_BETWEEN_LOOKS == 0:
            for path in self._watcher.saved():
                self._reload(path)

    def _reload(self, path: Path) -> None:
        """Load a file again, and say so unless that changed nothing. An active run keeps its own code."""
        before = list(plugins.LOADED), dict(plugins.PROBLEMS)
        try:
            plugins.load_plugin(path)
            news = f"Loaded {path.name}. The next run will use it."
        except UserError as error:
            news = str(error).replace(str(path), path.name)
        if before != (plugins.LOADED, plugins.PROBLEMS):
            self._list_algorithms()
            self._context.said.emit(news)

    def change(self, name: str) -> None:
        """Offer to copy a built-in algorithm. For a plugin, show where its file is."""
        from upright.agents.algorithms.catalogue import ALGORITHMS, BUILT_IN
        from upright.agents.algorithms.copying import suggested_name

        algorithm = ALGORITHMS[name]
        if algorithm not in BUILT_IN:
            self._show_file(Path(file_of(algorithm)))
            return
        dialogs.ask_text(
            self._context.window,
            f"Copy {algorithm.title} as a plugin",
            f"You get its code as one Python file, which learns just as {algorithm.title} does until you edit it. "
            "Name the copy in lower-case letters, digits and dashes.",
            [suggested_name(algorithm)],
            "Copy it",
            partial(self._copy, name),
        )

    def _copy(self, original: str, typed: str) -> None:
        name = "-".join(typed.lower().split())
        path = plugins.copy_algorithm(original, name)
        self._list_algorithms()
        self._choose(name)
        self._show_file(path)

    def _show_file(self, path: Path) -> None:
        breakable = str(path).replace("/", "/\N{ZERO WIDTH SPACE}").replace("\\", "\\\N{ZERO WIDTH SPACE}")
        folder = QUrl.fromLocalFile(path.parent)  # opening a .py file might run it
        dialog = dialogs.Dialog(self._context.window, f"Edit {path.name}")
        dialog.present(
            label("Open it in any editor. Each save loads it again.", wrap=True),
            label(breakable, "note", wrap=True),
            row(
                dialog.answer("Copy the path", lambda: QGuiApplication.clipboard().setText(str(path))),
                dialog.answer("Show its folder", lambda: QDesktopServices.openUrl(folder)),
                None,
                dialog.answer("OK", main=True),
            ),
        )
