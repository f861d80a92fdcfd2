"""Sorting a class's download into the rows of its table of marks. Each file is marked, or listed with a reason."""

import contextlib
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePath, PurePosixPath

from upright.app.course.class_folder import (
    ClassFile,
    Student,
    by_student,
    listed_with,
    with_students,
)
from upright.app.course.class_layout import without_copy_number
from upright.app.course.download import Listed, is_archive, is_notebook, listing
from upright.app.course.platform_names import read_name

from .exercise_file import is_practice_file
from .exercises import EXERCISES, Exercises
from .student_code import code_in, exercises_in

_TEXT_SUFFIXES = (".py", ".txt", "")
_MEANT_AS_HAND_IN = re.compile(r"(?!__|test_|conftest).*\.(py|py\.txt|ipynb)", re.IGNORECASE)
_PRACTICE = "the practice file, which is not a hand-in"
_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".gz", ".tgz", ".bz2", ".xz")
_IMPORTS = re.compile(r"(?m)(?:^|[;:])[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))")

Modules = dict[PurePath, ClassFile]  # by the paths at which a hand-in expects them
Named = Mapping[Path, Sequence[str]]  # the exercises that each file names, if it names any


@dataclass(eq=False)
class Row:
    """One hand-in for one exercise, or the lack of one. A notebook has a row for each exercise that it names."""

    download: Path
    file: ClassFile  # of a student with no hand-in, their folder or first file
    is_hand_in: bool = True
    exercise: str = ""  # as it was typed, if there is no such exercise
    latest: bool | None = True  # of the student's hand-ins for that exercise; None if that cannot be told
    modules: Modules = field(default_factory=dict)  # that it imports
    other_files: dict[str, str] = field(default_factory=dict)  # each with the reason why it is not marked

    @property
    def shown(self) -> Path:
        return self.download / self.file.name

    @property
    def is_missing(self) -> bool:
        """Whether it stands for an exercise that the student left out."""
        return bool(self.exercise) and not self.is_hand_in

    @property
    def moved_modules(self) -> dict[PurePath, Path]:
        """The modules that do not lie where the hand-in expects them."""
        beside = self.file.path.parent
        return {name: module.path for name, module in self.modules.items() if module.path != beside / name}


@dataclass
class ClassWork:
    """All that was given to be marked."""

    exercises: Exercises  # all that a hand-in may name
    assigned: list[str] = field(default_factory=list)  # those that count towards the totals
    rows: list[Row] = field(default_factory=list)
    other_files: dict[str, str] = field(default_factory=dict)  # no student's, each with the reason

    def by_student(self) -> dict[Student | None, list[Row]]:
        found: dict[Student | None, list[Row]] = {}
        for row in self.rows:
            found.setdefault(row.file.student, []).append(row)
        return found


def _imported_names(file: ClassFile) -> set[str]:
    """The top-level modules that a file imports, even if it is not sound Python."""
    text = code_in(file.path).decode("utf-8-sig", "replace").replace("\r", "\n")
    found = set()
    for package, modules in _IMPORTS.findall(text):
        found.update([package] if package else re.findall(r"(?:^|,)\s*(\w+)", modules))
    return found


def _by_top_level_name(files: Iterable[tuple[PurePath, ClassFile]]) -> dict[str, Modules]:
    """Python files with their paths from some folder, by the name that imports each one or its package."""
    found: dict[str, Modules] = {}
    for name, file in files:
        if name.suffix == ".py" and not file.reason and ".." not in name.parts:
            found.setdefault(name.parts[0].removesuffix(".py"), {})[name] = file
    return found


def _own_modules(hand_in: ClassFile, theirs: Sequence[ClassFile]) -> dict[str, Modules]:
    """A student's files, as they lay around a hand-in before a platform renamed them.

    Of several with one name, the latest from the hand-in's own attempt is used, or else from an earlier one, or any.
    """

    def preference(file: ClassFile) -> tuple[bool, bool, tuple[int, int]]:
        order = file.order or (0, 0)
        if file.submitted == hand_in.submitted:
            return True, True, order
        return False, order < (hand_in.order or (0, 0)), order

    folder = hand_in.own_name.parent
    near = [file for file in sorted(theirs, key=preference) if folder in file.own_name.parents]
    return _by_top_level_name((without_copy_number(file.own_name.relative_to(folder)), file) for file in near)


def _modules_of(hand_in: ClassFile, importable: Mapping[str, Modules]) -> Modules:
    """The modules and packages that a hand-in imports, directly or through each other."""
    found: Modules = {}
    waiting = [hand_in]
    while waiting:
        for imported in sorted(_imported_names(waiting.pop())):
            for name, file in importable.get(imported, {}).items():
                if name not in found and file != hand_in:
                    found[name] = file
                    waiting.append(file)
    return found


def _why_not_marked(file: ClassFile) -> str:
    suffix = file.own_name.suffix.lower()
    if file.reason:
        return file.reason
    if suffix == ".py":
        return "a test, or a module that no hand-in imports"
    if suffix in _OTHER_ARCHIVES:
        return "an archive that is not a zip, so unpack it first"
    return "text with no EXERCISE line" if suffix in _TEXT_SUFFIXES else "not a Python file"


def _note_latest(rows: Sequence[Row]) -> None:
    """Set `latest` on one student's rows."""
    for row in rows:
        rivals = [other.file.order for other in rows if other is not row and other.exercise == row.exercise]
        order = row.file.order
        if order is not None and any(other is not None and other > order for other in rivals):
            row.latest = False
        elif rivals and (order is None or None in rivals or order in rivals):
            row.latest = None


def _hand_in_rows(download: Path, files: Sequence[ClassFile], named: Named) -> dict[ClassFile, list[Row]]:
    """The rows of each file that names an exercise, with the modules that it imports."""
    students = by_student(files)

    @cache
    def modules_in(folder: PurePath) -> dict[str, Modules]:
        """The modules in a folder that no platform renamed. The teacher may have put them there for everybody."""
        depth = len(folder.parts)
        inside = [file for file in files if file.platform is None and file.name.parts[:depth] == folder.parts]
        return _by_top_level_name((file.name.relative_to(folder), file) for file in inside)

    rows = {}
    for file in files:
        if file.path in named and file.student and not file.reason:
            renamed = _own_modules(file, students[file.student]) if file.platform else {}
            modules = _modules_of(file, ChainMap(renamed, modules_in(file.name.parent)))
            rows[file] = [Row(download, file, exercise=name, modules=modules) for name in named[file.path]]
    return rows


def _sort(download: Path, files: Sequence[ClassFile], named: Named, work: ClassWork) -> None:
    """Add a download's files to `work`."""
    hand_ins = _hand_in_rows(download, files, named)
    modules = set()
    for row, *_ in hand_ins.values():
        for module in row.modules.values():
            if module not in hand_ins:
                modules.add(module)
                row.other_files[str(module.name)] = "a module that it imports"
    module_names = {(module.student, without_copy_number(module.own_name)) for module in modules}

    def is_meant_as_hand_in(file: ClassFile) -> bool:
        is_other_version = (file.student, without_copy_number(file.own_name)) in module_names
        return not (file.reason or is_other_version) and bool(_MEANT_AS_HAND_IN.fullmatch(file.own_name.name))

    for theirs in by_student(file for file in files if file not in modules).values():
        rows = {
            file: hand_ins.get(file) or [Row(download, file)]
            for file in sorted(theirs, key=lambda file: file.order or (0, 0))
            if file in hand_ins or is_meant_as_hand_in(file)
        }
        others = [file for file in theirs if file not in rows]
        if rows:
            own_rows = [row for of_one_file in rows.values() for row in of_one_file]
            _note_latest(own_rows)
            for file in others:
                rows[listed_with(file, list(rows))][0].other_files[str(file.name)] = _why_not_marked(file)
            work.rows += own_rows
        else:
            reasons = {str(file.name): _why_not_marked(file) for file in others}
            first = replace(others[0], name=others[0].top)
            work.rows.append(Row(download, first, is_hand_in=False, other_files=reasons))
    for file in files:
        if file.student is None and file not in modules:
            work.other_files[str(download / file.name)] = file.reason


def _may_be_code(file: Listed, chosen: Sequence[Path]) -> bool:
    is_text = file.name.suffix.lower() in _TEXT_SUFFIXES
    return not file.reason and (is_text or is_notebook(file.name) or file.path in chosen)


def _is_for_practice(file: Listed) -> bool:
    """A practice file names its exercise, and must not pass for a student's latest hand-in."""
    return not file.reason and file.name.suffix.lower() == ".py" and is_practice_file(file.path)


def _as_one_students(files: Sequence[ClassFile], folder: Path) -> list[ClassFile]:
    """Give all the files to one student, named after their folder. It is for starters that kept their names."""
    folder = folder.absolute()
    platform = read_name(folder.name)
    student = Student(platform.student, platform.id) if platform else Student(folder.name.removesuffix(".zip"))
    return [replace(file, student=student, own_name=file.name, platform=platform) for file in files]


def _add_download(download: Path, listed: Sequence[Listed], chosen: Sequence[Path], work: ClassWork) -> None:
    teachers_files = {Path(one.source.path).resolve() for one in work.exercises.values()}
    teachers = [file for file in listed if file.path.resolve() in teachers_files]
    work.other_files |= {str(download / file.name): "the exercise itself" for file in teachers}
    listed = [file for file in listed if file not in teachers]
    listed = [file._replace(reason=_PRACTICE) if _is_for_practice(file) else file for file in listed]
    named = {
        file.path: names
        for file in listed
        if _may_be_code(file, chosen) and (names := exercises_in(file.path, work.exercises))
    }
    topics = {file: named[file.path][0] for file in listed if file.path in named and not file.reason}
    files = with_students(listed, topics)
    starters = {exercise.file_name for exercise in work.exercises.values()}
    if topics and all(str(file.name) in starters for file in topics) and not any(file.platform for file in files):
        files = _as_one_students(files, download)
    _sort(download, files, named, work)


def _downloads(targets: Sequence[Path]) -> dict[tuple[Path, bool], list[Path]]:
    """The folders and archives to list, each with the only entries of it that are wanted, if not all are.

    Targets that are entries of one folder, as a shell's wildcard gives them, are sorted together.
    """
    found: dict[tuple[Path, bool], list[Path]] = {}
    for target in dict.fromkeys(targets):
        platform = read_name(target.name)
        is_one_students = platform is not None and (platform.platform != "Canvas" or not target.is_dir())
        is_whole = target.is_dir() or (is_archive(target) and len(targets) == 1)
        if is_whole and not is_one_students:
            found[target, True] = []
        else:
            found.setdefault((target.parent, False), []).append(target)
    return found


def _add_missing_rows(work: ClassWork) -> None:
    """Give a row to each assigned exercise that a student left out, unless nothing of theirs names an exercise."""
    rows = []
    for theirs in work.by_student().values():
        rows += theirs
        handed_in = {row.exercise for row in theirs}
        if handed_in & work.exercises.keys():
            last = theirs[-1]
            no_file = replace(last.file, name=PurePosixPath(), platform=None)
            missing = [name for name in work.assigned if name not in handed_in]
            rows += [Row(last.download, no_file, is_hand_in=False, exercise=name) for name in missing]
    work.rows = rows


@contextlib.contextmanager
def class_work(
    targets: Sequence[Path], exercises: Exercises = EXERCISES, assigned: Sequence[str] = ()
) -> Iterator[ClassWork]:
    """What some files, folders and archives hold. Files that had to be unpacked last until exit.

    If no exercises are `assigned`, those are that anybody handed in.
    """
    work = ClassWork(exercises)
    with contextlib.ExitStack() as stack:
        for (download, _), chosen in _downloads(targets).items():
            _add_download(download, stack.enter_context(listing(download, chosen)), chosen, work)
        handed_in = {row.exercise for row in work.rows}
        work.assigned = list(assigned) or [name for name in exercises if name in handed_in]
        if assigned or not all(row.shown in targets for row in work.rows):  # a few named files are not a class
            _add_missing_rows(work)
        yield work
