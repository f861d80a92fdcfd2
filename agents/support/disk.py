"""Where files live, and how they are read and written safely."""

import contextlib
import glob
import json
import math
import os
import re
import time
import tomllib
import uuid
from collections.abc import Collection, Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import ValidationError

from upright.sim.core.errors import UserError
from upright.sim.core.sb3_names import hints
from upright.sim.core.settings import explain

ASSETS = Path(__file__).resolve().parents[2] / "assets"
SAVED_MODELS = ASSETS.parent / "saved_models"
MB = 2**20


def home(*parts: str) -> Path:
    """A place in the user's data folder, or under UPRIGHT_HOME."""
    root = os.environ.get("UPRIGHT_HOME") or platformdirs.user_data_dir("Upright", appauthor=False)
    return Path(root).expanduser().absolute().joinpath(*parts)


def exists(path: Path) -> bool:
    """Whether a path exists. A name that is too long, or a folder that may not be entered, gives False and no error."""
    return os.path.exists(path)  # noqa: PTH110 - Path.exists raises for those


def listed(folder: Path) -> list[Path]:
    """What is in a folder, or nothing if it cannot be read."""
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def matching(patterns: Iterable[str]) -> list[Path]:
    """The paths that these name. One with a wildcard, such as logs/seed-*, stands for all that match it."""
    paths = []
    for pattern in patterns:
        found = [] if exists(Path(pattern)) else sorted(glob.glob(pattern))  # noqa: PTH207 - it may be absolute
        paths += [Path(name) for name in found or [pattern]]
    return paths


class CannotWrite(UserError):
    """The error for a file that could not be written. Another try, or another place, may work."""


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into a message."""
    try:
        yield
    except OSError as error:
        raise CannotWrite(f"Cannot write {path}: {error.strerror or error}.") from error


def write_atomically(path: Path, data: bytes | str) -> None:
    """Replace a file in one step, so that a reader or a crash never meets a part of it."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(data.encode() if isinstance(data, str) else data)
                file.flush()
                os.fsync(file.fileno())
            for _ in range(20):  # Windows refuses for as long as another program is reading the old file
                with contextlib.suppress(PermissionError):
                    draft.replace(path)
                    return
                time.sleep(0.02)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_table(path: Path, text: str) -> None:
    """Write a CSV file. While a spreadsheet on Windows has it locked, write a copy beside it instead."""
    beside = path.with_suffix(".newer.csv")
    try:
        write_atomically(path, text)
    except CannotWrite as error:
        if not isinstance(error.__cause__, PermissionError):
            raise
        with contextlib.suppress(CannotWrite):  # it is only a copy, and both may be open
            write_atomically(beside, text)
    else:
        with contextlib.suppress(OSError):
            beside.unlink()


def claim(path: Path, folder: bool = False) -> Path:
    """Create `path`, or "name 2", "name 3" and so on if it is taken. Two programs never get the same one."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            choice = path if number == 1 else path.with_stem(f"{path.stem} {number}")
            with contextlib.suppress(FileExistsError):
                choice.mkdir() if folder else choice.touch(exist_ok=False)
                break
    return choice


def file_name(text: str) -> str:
    """Text as a file name that every system accepts."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]+', "-", text).strip(" .")[:80].rstrip(" .")
    windows_device = r"(?i)^(con|prn|aux|nul|(com|lpt)[\d¹²³]|con(in|out)\$)(?= *(\.|$))"
    return re.sub(windows_device, r"\1_", name)


@contextlib.contextmanager
def reading(path: Path, what: str, limit: int | None = None) -> Iterator[None]:
    """Turn whatever reading a file raises into a message that names it.

    With a `limit` in bytes, it first refuses a file that is missing, empty or too large.
    """
    try:
        if limit is not None:
            _check_size(path, limit)
        yield
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        if isinstance(error, UserError) and type(error) is not UserError:
            raise  # a caller may act on its kind
        raise UserError(f"Cannot read the {what} {path}: {_reason(error)}") from error


def _check_size(path: Path, limit: int) -> None:
    if not path.is_file():
        raise UserError("it is a folder." if path.is_dir() else "there is no such file.")
    if (size := path.stat().st_size) == 0:
        raise UserError("the file is empty.")
    if size > limit:
        raise UserError(f"it is {size_over_limit(size, limit)}.")


def size_over_limit(size: int, limit: int) -> str:
    """Words such as "1.1 MB, and the limit is 1 MB". The size is rounded up, so that it reads as over the limit."""
    tenths = math.ceil(10 * size / MB)
    return f"{tenths / 10:,} MB, and the limit is {limit / MB:,g} MB"


def _reason(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, ValidationError):
        return explain(error)
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8 text. Save it again as UTF-8."
    if isinstance(error, json.JSONDecodeError | tomllib.TOMLDecodeError):
        return f"it is not valid {'JSON' if isinstance(error, json.JSONDecodeError) else 'TOML'}. {error}."
    if isinstance(error, KeyError):
        return f"{error} is missing from it."
    return f"{getattr(error, 'strerror', None) or error}."


def check_format(found: Any, newest: int) -> None:
    """Refuse a format number that is not valid, or is newer than this release reads."""
    if type(found) is not int or found < 1:
        raise UserError(f"its format is {repr(found)[:20]}, where a whole number such as 1 belongs.")
    if found > newest:
        raise UserError(f"it has format {found}, from a newer Upright. This one reads up to format {newest}.")


def read_toml(path: Path, what: str, names: Collection[str] | None = None) -> dict[str, Any]:
    """Read a TOML file. `names` are the settings that it may hold, for the hints given if it turns out to be YAML."""
    with reading(path, what, MB):
        text = path.read_text(encoding="utf-8-sig")
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            keys = re.findall(r"(?m)^[ \t]*([\w-]+):(?=\s|$)", text)
            if not keys or (path.suffix.lower() not in (".yml", ".yaml") and re.search(r"(?m)^\s*\w+ *=", text)):
                raise
        raise UserError(
            "it is YAML, and has to be rewritten as TOML: a line of 'name = value' for each setting."
            + hints([*keys, *re.findall("net_arch|activation_fn|log_std_init", text)], names)
        )
