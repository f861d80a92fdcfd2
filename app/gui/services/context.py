"""What all pages share: remembered choices, input, sound, workers, and ways to tell the user or another page."""

import contextlib
import json
import traceback
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any
from urllib.parse import quote

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QApplication, QWidget

from upright.agents.files.replay import Replay, save_replay
from upright.agents.plugins import plugins_fault
from upright.agents.support.disk import exists, home
from upright.agents.support.extras import TORCH_OFFER, install_torch, torch_would_mend
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import label, progress_bar
from upright.app.gui.widgets.layout import row
from upright.app.model.stage.keyboard import COMMANDS, Keyboard, PadState
from upright.app.model.workshop.rig_tasks import restored_task
from upright.app.render.gamepad import Gamepad
from upright.app.render.sound import Sounds
from upright.sim.catalogue import OWN, OWN_RIG, get_task, standard, stored_task
from upright.sim.core.errors import UserError, plain_words
from upright.sim.core.task import LEVELS, Task
from upright.sim.external.imports import NeedsImport, allowed_module, import_user_module, is_file, split

from .library_watcher import LibraryWatcher
from .worker import Worker

FIRST_TASK = "lander"
_REPEAT_SECONDS = 5.0  # a fault that strikes every frame gets one dialog


def _painted_key(task: Task) -> str:
    return f"painted/{quote(task.name, safe='')}"


class AppContext(QObject):
    """The state and the signals that pages share. The window answers the signals that ask for another page."""

    said = Signal(str)  # a short message for the header
    noticed = Signal(str)  # a notice for a dialog, from any thread
    themed = Signal()
    faulted = Signal()
    open_path = Signal(object)
    watch_policy = Signal(object, str)
    race_policy = Signal(object, str)  # the player races this policy, which has this name
    poke_policy = Signal(object, str)  # the player pushes it about in its sandbox
    topple_policy = Signal(object, str)  # the same, as the game Topple it
    film_run = Signal()  # that of the page in view
    film_stage = Signal()  # its last few seconds
    resume_run = Signal(object)
    train_from = Signal(object)
    teach_from = Signal(object, object, object)  # a task, the replays to tick, and an agent to correct or None
    train_like = Signal(object)  # a config for the Train page's form
    fork_run = Signal(object)
    search_from = Signal(object)  # a config for the form of Find good settings
    run_study = Signal(object)
    show_study = Signal(str)  # a built-in one
    go_to = Signal(str)
    toggle_panel = Signal(str)
    put_on_a_show = Signal()
    learn_task = Signal(object)  # PPO starts on it at once
    edit_rig = Signal(object)  # a draft for the workshop
    open_mission = Signal(object)
    change_algorithm = Signal(str)  # copy it as a plugin, or show the plugin's file
    open_exercise = Signal(object)
    panel_needed = Signal(str)  # in lecture mode, this panel takes the place beside the stage

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.window = window
        self._store = QSettings(str(home("window.ini")), QSettings.Format.IniFormat, self)
        self.keys = Keyboard()
        self.gamepad = Gamepad()
        self.sounds = Sounds(muted=self.recall("muted") == "yes", volume=self._last_volume())
        self.overlay = self.recall("overlay") == "yes"
        self.workers: list[Worker] = []
        self.library = LibraryWatcher(self, self.start)
        self._faults: dict[str, float] = {}
        self._notices: set[str] = set()
        self.noticed.connect(self._tell_once)
        self._task = self._last_task()

    def _last_task(self) -> Task:
        """The task that the window was left on, if it can be had without its file."""
        with contextlib.suppress(UserError, ValueError, TypeError):
            task = get_task(self.recall("task", FIRST_TASK))
            if task.name.endswith(OWN_RIG):
                return restored_task(task.name, json.loads(self.recall("rig")))
            if self._can_be_restored(task):
                return self.as_painted(task)
        return get_task(FIRST_TASK)

    def _last_volume(self) -> int:
        with contextlib.suppress(ValueError):
            return min(max(int(self.recall("volume")), 0), 100)
        return 100

    def _can_be_restored(self, task: Task) -> bool:
        """Whether the next start can restore this task. A grid from a file can be only if it was painted."""
        return not task.name.endswith(OWN) or bool(self.recall(_painted_key(task)))

    def recall(self, key: str, default: str = "") -> str:
        return str(self._store.value(key, default))

    def remember(self, key: str, value: str) -> None:
        self._store.setValue(key, value)

    @property
    def task(self) -> Task:
        """The task that Play and Train have in common."""
        return self._task

    @task.setter
    def task(self, task: Task) -> None:
        self._task = task
        if self._can_be_restored(task):
            self.remember("task", task.name)
        if task.name.endswith(OWN_RIG):
            self.remember("rig", task.params.model_dump_json())
        if is_file(where := split(task.name)[0]) and (module := allowed_module(where)):
            self.remember(f"code/{quote(where, safe='')}", str(module.__file__))

    def keep_painted(self, task: Task) -> None:
        """Remember a grid as the user has edited it, for later visits."""
        self.remember(_painted_key(task), "" if task == standard(task) else task.params.model_dump_json())

    def as_painted(self, task: Task) -> Task:
        """A grid as the user last edited it. Any other task comes back as it is."""
        with contextlib.suppress(UserError, ValueError, TypeError):
            return stored_task(task.name, json.loads(self.recall(_painted_key(task))))
        return task

    @property
    def level(self) -> str:
        """The level of play that the user last chose. A task may not have it; see `Task.level`."""
        return level if (level := self.recall("level")) in LEVELS else LEVELS[0]

    def _tell_once(self, words: str) -> None:
        if words not in self._notices:
            self._notices.add(words)
            dialogs.tell(self.window, "Please note", words)

    def read_gamepad(self) -> list[str]:
        """Give the gamepad's stick to `keys`, and return the commands whose buttons have just gone down.

        The gamepad counts as at rest while a dialog or another program has the keyboard.
        """
        was_connected = self.gamepad.connected
        pad = self.gamepad.read()
        if self.gamepad.connected and not was_connected:
            self.said.emit("Gamepad ready. A takes over, Y starts again.")
        if not self.window.isActiveWindow() or QApplication.activeModalWidget() is not None:
            self.keys.take_pad(PadState(buttons=pad.buttons & COMMANDS))  # so that a held button does not act later
            return []
        return self.keys.take_pad(pad)

    def toggle_overlay(self) -> None:
        self.overlay = not self.overlay
        self.remember("overlay", "yes" if self.overlay else "no")

    def keep_replay(self, replay: Replay) -> None:
        try:
            save_replay(replay)
        except UserError as error:  # a dialog after every attempt would make the game unplayable
            self.said.emit(f"The replay was not saved. {error}")
        else:
            self.library.refresh()

    def with_import_consent(self, act: Callable[[], Any]) -> None:
        """Call `act`. If it needs a module that a file names, or torch, ask the user and then call it again."""
        try:
            act()
        except NeedsImport as need:
            self._ask_to_import(need, act)
        except UserError as error:
            if not torch_would_mend(error):
                raise
            self.report(error, lambda: self.with_import_consent(act))

    def _ask_to_import(self, need: NeedsImport, act: Callable[[], Any]) -> None:
        """Ask before importing the user's code.

        A stored task has only its file's name, so the file is the one last used by that name, or has to be found.
        """
        last = Path(self.recall(f"code/{quote(need.module, safe='')}", need.module))

        def allow(place: str | Path) -> None:
            import_user_module(f"{place}{need.asked.removeprefix(need.module)}")
            self.with_import_consent(act)

        def find() -> None:
            dialogs.choose_file(self.window, f"Where is {need.module}?", "Python (*.py)", allow)

        if not is_file(need.module):
            dialogs.ask(self.window, "Import a module?", need.cause, "I trust it", partial(allow, need.module))
        elif exists(last):
            text = f"{need.cause}\n\n{last.absolute()}"
            dialogs.offer(self.window, "Run a file?", text, {"Another file…": find, "I trust it": partial(allow, last)})
        else:
            dialogs.offer(self.window, "Run a file?", need.cause, {"I trust it. Find it…": find})

    def _install_torch(self, then: Callable[[], Any]) -> None:
        self.wait_for("Installing PyTorch…", lambda worker: install_torch(worker.report), lambda _: then())

    def report(self, error: BaseException, again: Callable[[], Any] | None = None) -> None:
        """Show an error. One that is not the user's mistake is also logged, and the active run is saved.

        If the error is that torch is missing, offer to install it and then call `again`.
        """
        now = monotonic()
        key = repr(error)
        repeated = now - self._faults.get(key, -_REPEAT_SECONDS) < _REPEAT_SECONDS
        self._faults = {other: at for other, at in self._faults.items() if now - at < _REPEAT_SECONDS} | {key: now}
        if torch_would_mend(error):
            install = partial(
                self._install_torch, again or partial(self.said.emit, "PyTorch is installed. Try that again.")
            )
            dialogs.ask(self.window, "Install PyTorch?", TORCH_OFFER, "Install it", install, "Not now")
        elif isinstance(error, UserError) or (isinstance(error, OSError) and error.filename):
            if not (repeated and any(one.isVisible() for one in self.window.findChildren(dialogs.Dialog))):
                dialogs.tell(self.window, "That did not work", plain_words(error))
        elif not repeated:
            self.faulted.emit()
            log = home("errors.log")
            details = "".join(traceback.format_exception(error))
            with contextlib.suppress(OSError):
                log.parent.mkdir(parents=True, exist_ok=True)
                with log.open("a", encoding="utf-8") as file:
                    file.write(f"{datetime.now():%Y-%m-%d %H:%M:%S}\n{details}\n")
            cause = plugins_fault(error) or f"{type(error).__name__}: {error}"
            text = f"{cause}\n\nAny run in progress is saved. The details are in {log}"
            dialogs.tell(self.window, "Something went wrong", text)

    def start(self, work: Callable[[Worker], Any], done: Callable[[Worker], None]) -> Worker:
        """Run `work` on a thread. `done` is called on the window's thread, however the work ends."""
        self.workers.append(worker := Worker(work, done))
        worker.start()
        return worker

    def wait_for(self, title: str, work: Callable[[Worker], Any], then: Callable[[Any], Any]) -> None:
        """Work behind a progress dialog. `then` gets the result, unless the work fails or the user cancels it."""
        dialog = dialogs.Dialog(self.window, title)
        bar = progress_bar()
        note = label(role="note")

        def done(worker: Worker) -> None:
            if not worker.cancelled:
                dialog.close()
                if worker.error is None:
                    then(worker.result)

        def show(share: float) -> None:
            bar.setValue(round(share * bar.maximum()))
            note.setText(worker.note)

        worker = self.start(work, done)
        worker.on_share = show
        worker.again = lambda: self.wait_for(title, work, then)
        dialog.finished.connect(worker.cancel)
        dialog.present(bar, row(note, None, dialog.answer("Cancel")))

    def poll_workers(self) -> None:
        for worker in list(self.workers):
            if not worker.cancelled:
                worker.on_share(worker.share)
            if worker.isFinished():
                worker.wait()
                self.workers.remove(worker)
                worker.done(worker)
                if worker.error is not None:
                    self.report(worker.error, worker.again)
        self.library.poll()

    def close(self) -> None:
        self.sounds.close()
        self.gamepad.close()
        self._store.sync()
