"""The main window: a header over its pages, and the one timer that drives them."""

import contextlib
import gc
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any, cast

from PySide6.QtCore import QByteArray, QCoreApplication, QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QStackedWidget

from upright.agents.files.policy_file import check_fit, load_policy
from upright.agents.policies.policy import Policy
from upright.agents.support.disk import home
from upright.app.gui.pages.catalogue import MISSION_PAGES, new_page
from upright.app.gui.pages.page import INSIDE, Page
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets import dialogs, theme
from upright.app.gui.widgets.controls import Segments, button, label
from upright.app.gui.widgets.layout import column, holder, row
from upright.app.gui.widgets.prose import show_glossary
from upright.app.gui.widgets.theme import sized
from upright.app.model.frame_gate import FRAME_SECONDS, drawing_a_frame
from upright.app.model.launch import MODES, Launch, kind_of
from upright.app.palette import DARK, LIGHT, PALETTES
from upright.sim.catalogue import read_grid, read_rig
from upright.sim.core.task import Task

from . import menus, opening
from .file_actions import FileActions
from .plugin_files import PluginFiles
from .presentation import Presentation
from .sound_control import SoundControl
from .toast import Toast

if TYPE_CHECKING:
    from upright.agents.training.config import RunConfig
    from upright.app.gui.pages.compare.page import ComparePage
    from upright.app.gui.pages.play import PlayPage
    from upright.app.gui.pages.search.page import SearchPage
    from upright.app.gui.pages.teach.choices import ChoicesPage
    from upright.app.gui.pages.teach.replays import ReplaysPage
    from upright.app.gui.pages.train.page import TrainPage
    from upright.app.gui.pages.watch.page import WatchPage
    from upright.app.gui.pages.workshop.page import WorkshopPage

CLOSE_SECONDS = 1.2  # for workers that have nothing to save
_CHOICES = "teach by choices"
_USUAL_SIZE = QSize(1360, 800)


class Window(QMainWindow):
    """The main window. A mode is the name of the page in view."""

    closed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Upright")
        self.setAcceptDrops(True)
        self.setWindowIcon(QIcon(theme.logo()))
        self.context = context = AppContext(self)
        theme.apply(PALETTES.get(context.recall("theme"), DARK), self, 1.0)
        self.pages: dict[str, Page] = {}  # each is built, and its modules imported, when first shown
        self.mode = ""
        self._left_on: dict[str, str] = {}  # the page that each tab goes back to
        self.frame = 0
        self.files = FileActions(context, lambda: self.page)
        self.plugins = PluginFiles(context, self._list_algorithms, self._choose_algorithm)
        self._stack = QStackedWidget()
        self._ticked_at = monotonic()
        self.tabs = Segments({mode: mode.capitalize() for mode in MODES}, role="tab")
        self.tabs.chosen.connect(self.choose_tab)
        self.notice = Toast(self)
        self.sound = SoundControl(context)
        lights = button("", self.toggle_theme, "theme-light-dark", "quiet", "Light or dark (Ctrl+L)")
        logo = label()
        logo.setPixmap(theme.logo())
        logo.setScaledContents(True)
        sized(logo, width=28, height=28)
        brand = label("Upright", "brand")
        self.menu_bar = menus.menu_bar(self, self._menu_items())
        sized(brand, maximumWidth=234)
        self.presentation = Presentation(context, lambda: self.page, [self.menu_bar, self.sound, lights])
        panels = QMenu("&Panels", self.menu_bar)
        panels.aboutToShow.connect(lambda: self.presentation.fill_menu(panels))
        self.menu_bar.insertMenu(self.menu_bar.actions()[-1], panels)
        self.menu_bar.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        header = row(logo, brand, self.tabs, None, self.menu_bar, self.sound, lights, self.presentation, spacing=4)
        header.setStretch(1, 6)
        header.setStretch(3, 5)
        header.setContentsMargins(14, 7, 10, 7)
        self.setCentralWidget(holder(column(header, self._stack, grow=self._stack, spacing=0)))

        context.said.connect(self.notice.say)
        context.open_path.connect(self.open_path)
        context.watch_policy.connect(self._watch_policy)
        context.race_policy.connect(lambda policy, name: self.show_play().race_against(policy, name))
        context.topple_policy.connect(lambda policy, name: self.show_play().topple(policy, name))
        context.poke_policy.connect(lambda policy, name: self.show_watch().poke(policy, name))
        context.resume_run.connect(self._resume_run)
        context.train_from.connect(lambda policy: self.show_train().train_from(policy))
        context.teach_from.connect(lambda *what: cast("ReplaysPage", self.set_mode("teach")).offer(*what))
        context.train_like.connect(self._train_like)
        context.fork_run.connect(lambda order: self.show_train().fork(order))
        context.run_study.connect(lambda plan: self.show_compare().begin(plan))
        context.search_from.connect(lambda config: self.show_search().start_from(config))
        context.show_study.connect(lambda name: self.show_compare().choose(name, predicted=True))
        context.toggle_panel.connect(self.presentation.toggle_panel)
        context.put_on_a_show.connect(lambda: self.show_train().put_on_a_show())
        context.learn_task.connect(lambda task: self.show_train().learn_at_once(task))
        context.edit_rig.connect(lambda draft: self.show_workshop().open_from_another_page(draft))
        context.go_to.connect(self.set_mode)
        context.open_mission.connect(lambda mission: self._open_on(MISSION_PAGES[mission.kind], mission))
        context.open_exercise.connect(partial(self._open_on, "homework"))
        self._timer = QTimer(self, interval=round(FRAME_SECONDS * 1000), timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        room = self.screen().availableSize()
        self.resize(room.boundedTo(_USUAL_SIZE))
        if not (room - _USUAL_SIZE - QSize(0, 40)).isValid():  # no room for it and a title bar
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.restoreGeometry(QByteArray.fromBase64(context.recall("geometry").encode()))

    def _menu_items(self) -> dict[str, list[menus.MenuItem]]:
        files = self.files
        openable = opening.OPENABLE
        return {
            "&File": [
                ("&Open…", "Ctrl+O", lambda: dialogs.choose_file(self, "Open", openable, self.open_path)),
                (
                    "Open a &run, study or search…",
                    "Ctrl+Shift+O",
                    lambda: dialogs.choose_folder(self, "Open", self.open_path, home()),
                ),
                (
                    "&Load a plugin…",
                    "",
                    lambda: dialogs.choose_file(
                        self,
                        "Load a plugin",
                        "Python (*.py)",
                        lambda path: self.context.with_import_consent(partial(self.load_plugin, path)),
                    ),
                ),
                (
                    "&Copy the algorithm as a plugin…",
                    "",
                    lambda: self.plugins.change(self.show_train().setup.algorithms.value),
                ),
                None,
                *files.menu_items(),
                None,
                ("Show &your files", "", menus.show_data_folder),
                ("&Quit", "Ctrl+Q", self.close),
            ],
            "&Run": [
                ("&Start or pause", "Ctrl+Return", lambda: self.page.main_action()),
                ("S&top training", "Ctrl+.", self.stop_training),
                ("&Microscope", "Ctrl+K", self.toggle_microscope),
            ],
            "&View": [
                ("&Home", "Ctrl+H", partial(self.choose_tab, "home")),
                *(
                    (f"&{mode.capitalize()}", f"Ctrl+{n}", partial(self.choose_tab, mode))
                    for n, mode in enumerate(MODES[1:], 1)
                ),
                None,
                ("Show or hide &inside the agent", "Ctrl+I", lambda: self.presentation.toggle_panel(INSIDE)),
                ("Show or hide the state and &reward", "Ctrl+U", self.context.toggle_overlay),
                ("&Light or dark", "Ctrl+L", self.toggle_theme),
                ("&Mute or unmute", "Ctrl+M", self.sound.toggle),
                None,
                ("Lar&ger", "Ctrl++; Ctrl+=", lambda: self.presentation.zoom_by(1)),
                ("&Smaller", "Ctrl+-", lambda: self.presentation.zoom_by(-1)),
                ("&Usual size", "Ctrl+0", lambda: self.presentation.zoom_by(0)),
                ("L&ecture mode", "F5", lambda: self.presentation.toggle_lecture()),
                ("&Full screen", "F11", lambda: self.showNormal() if self.isFullScreen() else self.showFullScreen()),
            ],
            "&Help": [
                ("&Keys", "F1", lambda: menus.show_keys(self)),
                ("&Glossary", "Ctrl+G", lambda: show_glossary(self)),
                ("&About Upright", "", lambda: menus.show_about(self)),
            ],
        }

    @property
    def page(self) -> Page:
        return self.pages[self.mode]

    def launch(self, launch: Launch) -> None:
        """Open on what the command line asked for, or else as the window was left."""
        if launch.path is not None and kind_of(launch.path) == "grid":
            mode = launch.mode
            if mode is None and launch.algorithm is None:
                mode = "play"
            launch = replace(launch, path=None, task=read_grid(launch.path), mode=mode)
        design = launch.path if launch.opens_a_design else None
        if design is not None:
            launch = replace(launch, path=None, mode="workshop")
        elif launch.path is not None and kind_of(launch.path) == "rig":
            launch = replace(launch, path=None, task=read_rig(launch.path))
        if launch.task is not None:
            self.context.task = launch.task
        for key, value in (("algorithm", launch.algorithm), ("pace", launch.pace)):
            if value is not None:
                self.context.remember(key, value)
        mode = launch.mode or self._first_mode(launch)
        self.set_mode(mode, fill=False)
        task = launch.task.name if launch.task else None
        if self.context.recall("zoom"):
            self.presentation.restyle()
        self._timer.start()
        if launch.path is not None and launch.mode == "train" and kind_of(launch.path) == "run":
            self._resume_run(launch.path)
        elif launch.path is not None:
            self.open_path(launch.path, launch.task)
        elif launch.mode == "train":
            self.page.main_action()
        elif design is not None:
            self.show_workshop().open_file(design)
        elif launch.mode == "workshop" and launch.task is not None:
            self.show_workshop().open_task(launch.task)
        else:
            if mode == "watch":
                self.show_watch().open_something(task)
            self.context.library.refresh(self._offer_to_resume)

    def _first_mode(self, launch: Launch) -> str:
        """The page to open on, where the command line names none."""
        if launch.path:
            return "learn" if kind_of(launch.path) in ("mission", "code") else "watch"
        if launch.algorithm:
            return "train"
        if (remembered := self.context.recall("mode")) in MODES:
            return remembered
        return "watch" if launch.task else "home"

    def _offer_to_resume(self) -> None:
        folder = self.context.library.listing.crashed_run
        if message := self.context.recall("parting_error"):  # such as where a run went that could not be saved
            self.context.remember("parting_error", "")
            self.context.remember("offered", str(folder))
            dialogs.tell(self, "As Upright last closed", message)
        elif folder is not None and str(folder) != self.context.recall("offered"):
            self.context.remember("offered", str(folder))

            def resume() -> None:
                check_fit(load_policy(folder))  # the run may need a module that the user has yet to allow
                self.context.remember("offered", "")
                self.context.resume_run.emit(folder)

            text = f"'{folder.name}' was training when Upright last stopped. It can go on from its checkpoint."
            dialogs.ask(
                self,
                "Resume the interrupted run?",
                text,
                "Resume",
                lambda: self.context.with_import_consent(resume),
                "Not now",
            )

    def _built(self, mode: str) -> Page:
        if mode not in self.pages:
            self.pages[mode] = new_page(mode, self.context)
            self._stack.addWidget(self.pages[mode])
        return self.pages[mode]

    def choose_tab(self, mode: str) -> None:
        """Show a tab's page. From another tab it is the one last seen there, such as a mission, and else its first."""
        self.set_mode(mode if self.page.tab == mode else self._left_on.get(mode, mode))

    def set_mode(self, mode: str, fill: bool = True) -> Page:
        """Show a page, and return it. Without `fill`, a new Watch page is left for the caller to put something on."""
        if mode != self.mode:
            new = mode not in self.pages
            self._built(mode)
            if self.mode:
                self.page.leave()
            self.mode = mode
            self.context.remember("mode", self.page.tab or mode)
            self._left_on[self.page.tab or mode] = mode
            self._stack.setCurrentWidget(self.page)
            for page in self.pages.values():  # a page out of sight has no say in the window's least size
                policy = QSizePolicy.Policy.Preferred if page is self.page else QSizePolicy.Policy.Ignored
                page.setSizePolicy(policy, policy)
            self.page.enter()
            self.presentation.page_changed()
            if new and fill and mode == "watch":
                self.show_watch().open_something()
        self.tabs.set(self.page.tab or mode)
        self.page.focus_stage()
        return self.page

    def show_play(self) -> "PlayPage":
        return cast("PlayPage", self.set_mode("play"))

    def show_train(self) -> "TrainPage":
        return cast("TrainPage", self.set_mode("train"))

    def show_watch(self) -> "WatchPage":
        """Show the Watch page, for the caller to put something on."""
        return cast("WatchPage", self.set_mode("watch", fill=False))

    def show_compare(self) -> "ComparePage":
        return cast("ComparePage", self.set_mode("compare"))

    def show_search(self) -> "SearchPage":
        return cast("SearchPage", self.set_mode("search"))

    def show_workshop(self) -> "WorkshopPage":
        return cast("WorkshopPage", self.set_mode("workshop"))

    def show_choices(self) -> "ChoicesPage":
        return cast("ChoicesPage", self.set_mode(_CHOICES))

    def _resume_run(self, folder: Path) -> None:
        from upright.app.model.training.choosing import is_chosen_by_hand  # it loads the algorithms

        (self.show_choices() if is_chosen_by_hand(folder) else self.show_train()).resume(folder)

    def _train_like(self, config: "RunConfig") -> None:
        (self.show_choices() if config.preferences else self.show_train()).train_like(config)

    @property
    def _train_page(self) -> "TrainPage | None":
        """The Train page, if it has been built."""
        return cast("TrainPage | None", self.pages.get("train"))

    def open_path(self, path: Path, task: Task | None = None) -> None:
        opening.open_path(self.context, self, path, task)

    def _open_on(self, mode: str, thing: Any) -> None:
        """Open a mission or an exercise on its page, and then show that page."""
        cast(Any, self._built(mode)).open(thing)
        self.set_mode(mode)

    def _watch_policy(self, policy: Policy, name: str) -> None:
        self.show_watch().show_policy(policy, name)

    def load_plugin(self, path: Path) -> None:
        self.plugins.load(path)

    def _list_algorithms(self) -> None:
        for page in self.pages.values():
            page.list_algorithms()

    def _choose_algorithm(self, name: str) -> None:
        self.show_train().setup.choose_algorithm(name)

    def stop_training(self) -> None:
        if self.mode == _CHOICES:
            self.page.stop()
        elif self._train_page is not None:
            self._train_page.stop()

    def toggle_theme(self) -> None:
        self.presentation.restyle(LIGHT if theme.colours().dark else DARK)
        self.context.remember("theme", theme.colours().name)

    def toggle_microscope(self) -> None:
        if self.mode == _CHOICES:
            self.show_choices().microscope.click()
            return
        page = self.show_train()
        page.switch_microscope(not page.examining)

    def _tick(self) -> None:
        now = monotonic()
        seconds = min(now - self._ticked_at, 0.1)
        self._ticked_at = now
        self.frame += 1
        with drawing_a_frame(self._timer.remainingTime() / 1000):
            self.context.poll_workers()
            self.plugins.poll(self.frame)
            for page in list(self.pages.values()):
                page.poll()
            self.page.tick(seconds, self.frame)
            QCoreApplication.sendPostedEvents(self, QEvent.Type.UpdateRequest)  # paint now, within this turn
        if self.frame % 30 == 7:
            self.presentation.keep_fitting()
        if not gc.isenabled() and self.frame % 30 == 13:
            gc.collect(2 if self.frame % 3600 == 13 else 1)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        event.acceptProposedAction()
        self.open_path(next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()))

    def closeEvent(self, event: QCloseEvent) -> None:
        """Stop all work. A run is waited for until it is saved, and other workers for `CLOSE_SECONDS`."""
        self._timer.stop()
        if self.presentation.lecturing:
            self.presentation.toggle_lecture()
        self.context.remember("geometry", bytes(self.saveGeometry().toBase64().data()).decode())
        self.hide()
        for page in self.pages.values():
            page.shut_down()
        for worker in self.context.workers:
            worker.cancel()
        deadline = monotonic() + CLOSE_SECONDS
        training = self._train_page
        while any(worker.isRunning() for worker in self.context.workers):
            if monotonic() > deadline and not any(page.is_saving for page in self.pages.values()):
                break
            sleep(0.005)
        for error in [error for one in training.runs for error in one.errors] if training else ():
            self.context.remember("parting_error", str(error))
            with contextlib.suppress(OSError):  # the terminal may be gone
                print(f"upright: {error}", file=sys.stderr)
        self.context.close()
        event.accept()
        self.closed.emit()
