"""A student's homework in the window: the file that they are editing, and the points that they have earned."""

import contextlib
import textwrap
from pathlib import Path

from upright.app.course.homework.exercise import Exercise
from upright.app.course.homework.student_code import code_in
from upright.app.course.progress import HomeworkRecord, Progress, changing

_LONGEST_LINE = 66  # characters


class WatchedFile:
    """A hand-in that another program saves. The modules beside it that it mentions count as part of it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = self._stamp(path)
        self.code = code_in(path)
        self._helpers = self._helper_stamps()

    @staticmethod
    def _stamp(path: Path) -> tuple[int, int] | None:
        with contextlib.suppress(OSError):
            status = path.stat()
            return status.st_mtime_ns, status.st_size
        return None

    def _helper_stamps(self) -> list[tuple[int, int] | None]:
        text = self.code.decode(errors="replace")
        with contextlib.suppress(OSError):
            beside = sorted(self.path.parent.glob("*.py"))
            return [self._stamp(one) for one in beside if one.stem in text and one != self.path]
        return []

    def has_changed(self) -> bool:
        """Whether its code differs from `code`. A notebook that was saved with new outputs alone has not changed."""
        if (saved := self._stamp(self.path)) != self._saved:
            code = code_in(self.path)
            if code and code != self.code:  # with none, an editor may be halfway through saving
                return True
            self._saved = saved
        return self._helper_stamps() != self._helpers


def keep_points(exercise: Exercise, points: float) -> None:
    """Add a mark to the user's progress, in which each exercise keeps its best."""
    with changing() as progress:
        record = progress.homework.setdefault(exercise.name, HomeworkRecord())
        is_same_scale = record.out_of == exercise.points  # its author may have changed it
        record.points = max(record.points, points) if is_same_scale else points
        record.out_of = exercise.points


def listed_as(exercise: Exercise, progress: Progress) -> str:
    """An exercise's line in a list, with a tick or the points so far."""
    record = progress.homework.get(exercise.name, HomeworkRecord())
    line = textwrap.shorten(f"{exercise.name}: {exercise.about}", _LONGEST_LINE, placeholder="…")
    if not record.points:
        return line
    return f"✓ {line}" if record.points >= record.out_of else f"{line} ({record.points:g} of {record.out_of:g} points)"
