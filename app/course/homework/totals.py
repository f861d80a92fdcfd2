"""Each student's total points over the exercises that were assigned."""

from collections.abc import Mapping, Sequence

from upright.app.course.class_folder import Student

from .class_work import ClassWork, Row
from .exercise import Mark


def most_points(work: ClassWork) -> float:
    return sum(work.exercises[name].points for name in work.assigned)


def _points_for(name: str, rows: Sequence[Row], marks: Mapping[Row, Mark]) -> float:
    """The points of a student's latest attempt at an exercise. Where that cannot be told, the best one counts."""
    return max((marks[row].points for row in rows if row.exercise == name and row.latest is not False), default=0)


def totals(work: ClassWork, marks: Mapping[Row, Mark]) -> dict[Student | None, float]:
    """The total of each student whose rows are all marked."""
    return {
        student: sum(_points_for(name, rows, marks) for name in work.assigned)
        for student, rows in work.by_student().items()
        if all(row in marks for row in rows)
    }
