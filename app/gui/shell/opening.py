"""Opening a file or a folder, whatever it is, on the page where it belongs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from upright.agents.support.disk import MB, reading
from upright.app.course.mission_file import keep_mission
from upright.app.gui.pages.own_task import open_task
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets import dialogs
from upright.app.model.launch import OPENABLE_SUFFIXES, kind_of
from upright.app.model.workshop.design_folder import read_draft
from upright.sim.catalogue import read_grid
from upright.sim.core.task import Task

from .model_import import import_model

if TYPE_CHECKING:
    from upright.app.gui.pages.compare.page import ComparePage
    from upright.app.gui.pages.search.page import SearchPage
    from upright.app.gui.pages.train.page import TrainPage
    from upright.app.gui.pages.watch.page import WatchPage
    from upright.app.gui.pages.workshop.page import WorkshopPage

OPENABLE = f"Upright's files and models ({' '.join(f'*{suffix}' for suffix in OPENABLE_SUFFIXES)})"


class Pages(Protocol):
    """What opening a file needs of the window."""

    def show_train(self) -> "TrainPage": ...

    def show_watch(self) -> "WatchPage": ...

    def show_compare(self) -> "ComparePage": ...

    def show_search(self) -> "SearchPage": ...

    def show_workshop(self) -> "WorkshopPage": ...

    def load_plugin(self, path: Path) -> None: ...


def _homework_answers(context: AppContext, path: Path) -> dict[str, Callable[[], Any]]:
    """What can be done with a teacher's exercise or a hand-in. It is empty for any other Python file."""
    from upright.app.course.download import MOST_NOTEBOOK_BYTES, is_notebook
    from upright.app.course.homework.exercise_file import is_exercise_file
    from upright.app.course.homework.exercises import keep_exercise, own_hand_in
    from upright.app.course.homework.student_code import names_in

    with reading(path, *(("notebook", MOST_NOTEBOOK_BYTES) if is_notebook(path) else ("Python file", MB))):
        path.open("rb").close()
    if is_exercise_file(path):
        return {"Add the exercise": lambda: context.open_exercise.emit(own_hand_in(keep_exercise(path)))}
    return {"Mark it": partial(context.open_exercise.emit, path)} if names_in(path) or is_notebook(path) else {}


def open_path(context: AppContext, pages: Pages, path: Path, task: Task | None) -> None:
    """Open a path. A model is imported for `task`, or if that is None for a task that the user is asked for."""

    def train_on(chosen: Task) -> None:
        page = pages.show_train()
        page.runs.check_idle()
        page.setup.set_task(chosen)

    match kind_of(path):
        case "model":
            import_model(context, path, task)
        case "grid":
            train_on(read_grid(path))
        case "rig":
            draft = read_draft(path)
            pages.show_workshop().open(draft, path)
        case "study":
            pages.show_compare().open(path)
        case "search":
            pages.show_search().open(path)
        case "mission":
            context.open_mission.emit(keep_mission(path))
        case "code":
            answers = _homework_answers(context, path) or {
                "Load it as a plugin": partial(context.with_import_consent, partial(pages.load_plugin, path)),
                "Use its environment": partial(open_task, context.window, path, train_on),
            }
            dialogs.offer(
                context.window, f"Run {path.name}?", "That runs its code, so go on only if you trust it.", answers
            )
        case _:
            context.with_import_consent(lambda: pages.show_watch().open(path))
