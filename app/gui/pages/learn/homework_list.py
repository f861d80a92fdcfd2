"""The list of exercises, with a tick for each that the user has passed."""

from functools import partial

from upright.app.course.homework.exercises import known_exercises, own_hand_in
from upright.app.course.progress import Progress
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import Segments, label
from upright.app.gui.widgets.layout import column, row, scrolling
from upright.app.gui.widgets.theme import px
from upright.app.model.course.homework import listed_as

_ROW_HEIGHT = 35
_MOST_ROWS = 13  # a longer list scrolls


def choose_homework(context: AppContext) -> None:
    """Ask which exercise to work on, and open the user's own file for it."""
    exercises = known_exercises()
    progress = Progress.mine()
    lines = {name: listed_as(one, progress).replace("&", "&&") for name, one in exercises.items()}
    choices = Segments(lines, role="answer", columns=1)
    shown = scrolling(column(choices))
    shown.setMinimumSize(px(620), px(_ROW_HEIGHT) * min(len(lines), _MOST_ROWS))

    def begin() -> None:
        context.open_exercise.emit(own_hand_in(exercises[choices.value]))

    kinds = "Python and notebooks (*.py *.ipynb)"
    other = partial(dialogs.choose_file, context.window, "A hand-in or an exercise", kinds, context.open_path.emit)
    dialog = dialogs.Dialog(context.window, "Homework")
    text = "Each is a small Python file with a part left out. Whenever you save it, it is run and marked."
    buttons = dialog.answer("Cancel"), dialog.answer("Work on it", begin, main=True)
    dialog.present(label(text, wrap=True), shown, row(dialog.answer("Open a file…", other), None, *buttons))
