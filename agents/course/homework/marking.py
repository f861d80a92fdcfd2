"""Marking a hand-in. Its code runs in a process of its own, and what it gave is judged in this one."""

import ast
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import decode_source
from itertools import combinations
from pathlib import Path
from threading import Event
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
import psutil

from upright.agents.course.class_folder import files_in, opening_of
from upright.agents.studies.workers import cores
from upright.agents.support.disk import MB
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError, find_name, match_name
from upright.sim.core.own_code import Source

from . import hand_in
from .exercises import DRAWS, EXERCISES, Case, Exercise

SECONDS, MEMORY = 10, 1024 * MB  # of the processor's time; by the clock it gets three times that
RUNS_CODE = "Marking runs each file's code with your own rights. It limits time and memory, but is no sandbox."

IMPORT_SECONDS = 120  # for loading installed packages, which does not count towards the limit
_NAMING = re.compile(rb"""(?m)(?:^|\r|^\xef\xbb\xbf)EXERCISE\s*(?::\s*\w+\s*)?=\s*\(?["']+([\w .-]*)["']""")
_UNFIT = {
    ".ipynb": "It is a notebook. Hand in the .py file that the exercise came as.",
    ".zip": "It is a zip archive. Unpack it first.",
}


class Mark(NamedTuple):
    passed: bool
    message: str
    exercise: str = ""
    line: int = 0
    runs: bool = False  # it gave answers of the right shape, so it can drive an agent


def _failed(words: str, line: int = 0, exercise: str = "") -> Mark:
    return Mark(False, f"Line {line}: {words}" if line else words, exercise, line)


def read_source(path: Path) -> Source:
    if path.stat().st_size > MB:
        raise UserError("It is over the limit of 1 MB.")
    return Source(str(path.absolute()), decode_source(path.read_bytes()))


def exercises_named(text: bytes) -> list[str]:
    """What a file calls itself, even if it is not sound Python."""
    return [name.decode() for name in _NAMING.findall(text)]


def hand_ins(folder: Path) -> list[Path]:
    """Whatever names an exercise, and whatever was meant to. Tests, and modules that another imports, are left out."""
    files = files_in(folder)
    texts = ((one, opening_of(one)) for one in files if one.suffix.lower() in (".py", ".txt", ""))
    named = {one: text for one, text in texts if exercises_named(text)}

    def helps(path: Path) -> bool:
        imported = re.compile(rb"(?m)^\s*(from|import)\b.*\b%b\b" % re.escape(os.fsencode(path.stem)))
        near = (text for one, text in named.items() if path.is_relative_to(one.parent))
        return path.stem.startswith(("__", "test_", "conftest")) or any(map(imported.search, near))

    return [one for one in files if one in named or (one.suffix.lower() in (".py", *_UNFIT) and not helps(one))]


def _only_one(claims: list[str]) -> Exercise:
    if len(names := {match_name(name, EXERCISES, "exercise") for name in claims}) > 1:
        raise UserError("It names several exercises. Hand in a file for each.")
    if not names:
        raise UserError('It names no exercise. Keep the starter\'s line, such as EXERCISE = "q-learning".')
    return EXERCISES[names.pop()]


def _watch(process: psutil.Popen, place: Path, seconds: float, stop: Event) -> str:
    """Until it ends, or passes a limit. Returns which, and leaves nothing of it running."""
    family, before, spent = {process}, np.array([0, monotonic()]), np.zeros((2, 2))  # by whether it is its own code
    try:
        while process.poll() is None and not stop.wait(0.02):
            with contextlib.suppress(psutil.Error):
                family |= set(living := [process, *process.children(recursive=True)])
                if sum(one.memory_info().rss for one in living) > MEMORY:
                    return f"It used over {MEMORY / MB:,.0f} MB of memory, and was stopped."
                now = np.array([sum(sum(one.cpu_times()[:2]) for one in living), monotonic()])
                spent[place.read_bytes()[hand_in.THEIRS]] += np.maximum(now - before, 0)
                before = now
                if (spent > [[IMPORT_SECONDS] * 2, [seconds, 3 * seconds]]).any():
                    return f"It ran past the time limit of {seconds:g} s, and was stopped. Is there an endless loop?"
        return "It made Python exit."
    finally:
        for one in family:
            with contextlib.suppress(psutil.Error):
                one.kill()
        process.wait()


def _run(source: Source, exercise: Exercise, seconds: float, stop: Event) -> dict[str, Any]:
    env = os.environ | dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1") | {"MPLBACKEND": "agg"}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        (folder := Path(name)).joinpath("request").write_text(json.dumps([exercise.name, *source]))
        (folder / "line").write_bytes(bytes(hand_in.THEIRS + 1))
        (folder / "work").mkdir()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        command = [sys.executable, "-P", "-m", hand_in.__name__, name]
        ending = _watch(psutil.Popen(command, cwd=folder / "work", env=env, **pipes), folder / "line", seconds, stop)
        with contextlib.suppress(OSError, ValueError):
            return dict(json.loads((folder / "reply").read_bytes()))
        return {"fault": (ending, int.from_bytes((folder / "line").read_bytes()[: hand_in.THEIRS])), "outcomes": []}


def _spelt(value: Any) -> str:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, list | tuple):
        return ("[{}]" if isinstance(value, list) else "({})").format(", ".join(map(_spelt, value[:20])))
    return f"{value:z.5g}" if isinstance(value, float) else str(value)


def _given(exercise: Exercise, case: Case) -> str:
    return "With " + ", ".join(f"{name}={_spelt(one)}" for name, one in zip(exercise.arguments, case, strict=True))


def _same_shape(got: Array, wanted: Any) -> bool:
    return got.shape == np.shape(wanted) or got.size == np.size(wanted) == 1


def _agrees(exercise: Exercise, got: Array, wanted: Any) -> bool:
    if not _same_shape(got, wanted):
        return False
    if exercise.gives == "draws":  # within five standard errors
        return bool(np.all(np.abs(got - wanted) <= 5 * np.sqrt(wanted * (1 - wanted) / DRAWS)))
    return bool(np.allclose(got, wanted, rtol=1e-4, atol=1e-4))


def judge(exercise: Exercise, outcomes: Sequence[Any]) -> Mark:
    """A slip is named only if making it gives just what the student got, in every case."""
    pairs = [(case, np.array(outcome, float)) for case, outcome in zip(exercise.cases, outcomes, strict=True)]

    def wrong(*slips: str) -> Iterator[tuple[Case, Array]]:
        return ((case, got) for case, got in pairs if not _agrees(exercise, got, exercise.answer(*case, slips=slips)))

    if (first := next(wrong(), None)) is None:
        return Mark(True, f"Right in all {len(pairs)} cases.", exercise.name, runs=True)
    suspects = (slips for count in (1, 2) for slips in combinations(exercise.slips, count))
    named = next((one for one in suspects if not any(wrong(*one))), ())

    def shows_them(case: Case) -> bool:
        right = np.array(exercise.answer(*case))
        return not any(_agrees(exercise, right, exercise.answer(*case, slips=[one])) for one in named)

    case, got = next((pair for pair in wrong() if shows_them(pair[0])), first)
    wanted, words = np.array(exercise.answer(*case)), " ".join(exercise.slips[name] for name in named)
    if not (shaped := _same_shape(got, wanted)):
        sizes = [f"the shape {one.shape}" if one.ndim else "one number" for one in (got, wanted)]
        words = f"You give {sizes[0]}, where {sizes[1]} belongs."
    what = {"result": "", "first argument": "q = ", "draws": "each action's share to be "}[exercise.gives]
    example = f"{_given(exercise, case)}: expected {what}{_spelt(wanted)}, got {_spelt(got)}."
    return Mark(False, f"{words or 'That is not right yet.'} {example}", exercise.name, runs=shaped)


def mark(path: Path, seconds: float = SECONDS, stop: Event | None = None) -> Mark:
    if reason := _UNFIT.get(path.suffix.lower()):
        return _failed(reason)
    claims = exercises_named(opening_of(path))
    name = find_name(next(iter(claims), ""), EXERCISES) or ""
    try:
        ast.parse((source := read_source(path)).text)
        exercise = _only_one(claims)
    except (SyntaxError, UnicodeError) as error:
        if isinstance(error, SyntaxError) and error.lineno:
            return _failed(f"{type(error).__name__}: {error.msg}.", error.lineno, name)
        return _failed("It is not UTF-8 text. Save it again as UTF-8.", exercise=name)
    except (OSError, ValueError, RecursionError, MemoryError) as error:
        return _failed(f"{getattr(error, 'strerror', None) or error}".rstrip(".") + ".", exercise=name)
    reply = _run(source, exercise, seconds, stop or Event())
    if "fault" in reply:
        (words, line), done = reply["fault"], len(reply["outcomes"])
        if done or words.startswith("The function returns"):
            words += f" {_given(exercise, exercise.cases[done])}."
        return _failed(words, line, exercise.name)
    found = judge(exercise, reply["outcomes"])
    if not found.passed and "truncated" in exercise.arguments and re.search(r"\bis (not )?(True|False)", source.text):
        words = "A NumPy boolean never 'is' True or False: test it with 'if' alone."
        return found._replace(message=f"{words} {found.message}")
    return found


def mark_all(paths: Sequence[Path], seconds: float, progress: Callable[[float], None]) -> list[Mark]:
    """One on each core at a time. `progress` may raise, to stop them all."""
    marks: list[Mark] = []
    pool, stop = ThreadPoolExecutor(cores()), Event()
    try:
        for one in pool.map(lambda path: mark(path, seconds, stop), paths):
            marks.append(one)
            progress(len(marks) / len(paths))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    return marks
