"""Listing every file of a class's download, which is a folder or a zip archive. Archives in it are unpacked."""

import contextlib
import errno
import lzma
import shutil
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from upright.agents.support.disk import MB, CannotWrite, claim, exists, file_name
from upright.sim.core.errors import UserError

from .platform_names import read_name

MOST_UNPACKED_BYTES = 4096 * MB
MOST_UNPACKED_FILES = 100_000
MOST_NESTED_ARCHIVES = 3
MOST_NOTEBOOK_BYTES = 50 * MB  # its pictures are stored inside it
LEFT_BY_A_PROGRAM = "left by a system or an editor"

_CLUTTER = {"__macosx", "__pycache__", "venv", "site-packages", "node_modules", "thumbs.db", "desktop.ini"}
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OSError)


class Listed(NamedTuple):
    """One file of a download, or a folder that was not entered."""

    name: PurePosixPath  # within the download, where an unpacked archive counts as a folder
    path: Path  # where it can be read
    reason: str = ""  # why it is not read
    is_folder: bool = False
    is_clutter: bool = False  # it is nobody's work


def opening_of(path: Path) -> bytes:
    """A file's first megabyte, or nothing if it cannot be read."""
    try:
        with path.open("rb") as file:
            return file.read(MB)
    except OSError:
        return b""


def is_notebook(path: PurePosixPath | Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def _size_limit(name: PurePosixPath) -> int:
    return MOST_NOTEBOOK_BYTES if is_notebook(name) else MB


def is_archive(path: PurePosixPath | Path) -> bool:
    return path.suffix.lower() == ".zip"


def _is_clutter(name: str) -> bool:
    """Whether a system or an editor left this file.

    Not every hidden name counts, since a platform may write a full stop for a student's missing first name.
    """
    if name.startswith("._") or name.lower() in _CLUTTER:
        return True
    return name.startswith(".") and read_name(name) is None


def _composed(name: str) -> str:
    """The name in Unicode's composed form. macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def _open_archive(path: Path) -> zipfile.ZipFile:
    """Open a zip, reading its names as UTF-8 if they are. Many programs do not set the flag that says so."""
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)


def _parts_of(member: zipfile.ZipInfo) -> list[str]:
    parts = _composed(member.filename).replace("\\", "/").split("/")
    return [part for part in parts if part not in ("", ".", "..")]


def _is_folder(member: zipfile.ZipInfo) -> bool:
    return member.filename.endswith(("/", "\\"))


def _is_wanted(member: zipfile.ZipInfo) -> bool:
    """Whether it has to be unpacked."""
    parts = _parts_of(member)
    if _is_folder(member) or not parts or any(map(_is_clutter, parts)):
        return False
    name = PurePosixPath(parts[-1])
    return member.file_size <= _size_limit(name) or is_archive(name)


def _is_copy(path: Path, member: zipfile.ZipInfo) -> bool:
    return exists(path) and zlib.crc32(opening_of(path)) == member.CRC


def _lies_unpacked(archive: Path, members: Sequence[zipfile.ZipInfo]) -> bool:
    """Whether an archive has been unpacked already, into a folder of its name or beside it."""
    files = [member for member in members if _is_wanted(member) and member.file_size <= MB]
    if not files:
        return False
    folders = [archive.with_suffix("")]
    if all(read_name(_parts_of(member)[0]) for member in files):
        folders.append(archive.parent)
    return any(all(_is_copy(folder.joinpath(*_parts_of(one)), one) for one in files) for folder in folders)


def _why_not(error: Exception) -> str:
    """Why a file cannot be read. A full disk is no student's fault, so that stops the listing instead."""
    cause = error.__cause__ or error
    if isinstance(cause, OSError) and cause.errno == errno.ENOSPC:
        raise CannotWrite(f"There is no room in {tempfile.gettempdir()} to unpack the download.") from cause
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror}"
    return "locked with a password" if "encrypted" in str(error) else "cannot be unpacked, and may be damaged"


class _Lister:
    """Walks folders and archives, and unpacks into a scratch folder."""

    def __init__(self, scratch: Path, sees_neighbours: bool) -> None:
        self._scratch = scratch
        self._sees_neighbours = sees_neighbours  # whether the files beside an archive are listed too
        self._bytes_left = MOST_UNPACKED_BYTES
        self._files_left = MOST_UNPACKED_FILES

    def entry(self, path: Path, name: PurePosixPath) -> list[Listed]:
        """A file, or all that a folder or an archive holds."""
        try:
            is_folder = path.is_dir()
            if name.parts and (_is_clutter(name.name) or exists(path / "pyvenv.cfg")):
                return [Listed(name, path, LEFT_BY_A_PROGRAM, is_folder, is_clutter=True)]
            if is_folder:
                return self._folder(path, name)
            if not path.is_file():
                return [Listed(name, path, "not an ordinary file")]
        except OSError as error:
            return [Listed(name, path, _why_not(error), is_folder=not path.suffix)]
        return self._archive(path, name, depth=1) if is_archive(path) else [Listed(name, path)]

    def _folder(self, path: Path, name: PurePosixPath) -> list[Listed]:
        if path.is_symlink() and path.resolve() in [parent.resolve() for parent in path.absolute().parents]:
            return [Listed(name, path, "a link to a folder that holds it", is_folder=True, is_clutter=True)]
        found = [one for child in sorted(path.iterdir()) for one in self.entry(child, name / _composed(child.name))]
        return found or [Listed(name, path, "an empty folder", is_folder=True)]

    def _archive(self, path: Path, name: PurePosixPath, depth: int) -> list[Listed]:
        try:
            with _open_archive(path) as archive:
                members = archive.infolist()
                if self._sees_neighbours and depth == 1 and _lies_unpacked(path, members):
                    return [Listed(name, path, "already unpacked beside it", is_clutter=True)]
                self._reserve(members, depth)
                return self._members(archive, name, depth) or [Listed(name, path, "an empty archive")]
        except _ARCHIVE_ERRORS as error:
            return [Listed(name, path, _why_not(error))]

    def _reserve(self, members: Sequence[zipfile.ZipInfo], depth: int) -> None:
        """Count an archive's members against the limits, and raise `UserError` if they pass one."""
        size = sum(member.file_size for member in members if _is_wanted(member))
        if depth > MOST_NESTED_ARCHIVES:
            raise UserError(f"over the limit of {MOST_NESTED_ARCHIVES} archives within each other")
        if size > self._bytes_left or len(members) > self._files_left:
            limit = f"{MOST_UNPACKED_BYTES // MB:,} MB or {MOST_UNPACKED_FILES:,} files"
            raise UserError(f"over the limit of {limit} unpacked from one download")
        self._bytes_left -= size
        self._files_left -= len(members)

    def _members(self, archive: zipfile.ZipFile, name: PurePosixPath, depth: int) -> list[Listed]:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        members = [member for member in archive.infolist() if _parts_of(member)]
        members.sort(key=_parts_of)
        filled = {parent for member in members for parent in name.joinpath(*_parts_of(member)).parents}
        found: list[Listed] = []
        for member in members:
            parts = _parts_of(member)
            inner = name.joinpath(*parts)
            path = folder.joinpath(*(file_name(part) or "_" for part in parts[:-1]), _disk_name(parts[-1]))
            if (clutter := next((n for n, part in enumerate(parts, 1) if _is_clutter(part)), None)) is not None:
                top = name.joinpath(*parts[:clutter])
                if not found or found[-1].name != top:
                    found.append(Listed(top, path, LEFT_BY_A_PROGRAM, top in filled, is_clutter=True))
            elif _is_wanted(member):
                found += self._unpack(archive, member, Listed(inner, path), depth)
            elif not _is_folder(member):
                found.append(Listed(inner, path, f"over the limit of {_size_limit(inner) // MB} MB"))
            elif inner not in filled:
                found.append(Listed(inner, path, "an empty folder", is_folder=True))
        return found

    def _unpack(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, file: Listed, depth: int) -> list[Listed]:
        try:
            with archive.open(member) as packed:
                path = claim(file.path)  # two members may have one name
                with path.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
        except _ARCHIVE_ERRORS as error:
            return [file._replace(reason=_why_not(error))]
        return self._archive(path, file.name, depth + 1) if is_archive(file.name) else [file._replace(path=path)]


def _disk_name(name: str) -> str:
    """A member's name as every system accepts it, with its suffix kept."""
    whole = PurePosixPath(name)
    return ".".join(filter(None, [file_name(whole.stem) or "_", file_name(whole.suffix)]))


@contextlib.contextmanager
def listing(download: Path, only: Sequence[Path] = ()) -> Iterator[list[Listed]]:
    """Everything in a folder or an archive, or in `only` some entries of a folder. Unpacked files last until exit."""
    with tempfile.TemporaryDirectory(prefix="upright-", ignore_cleanup_errors=True) as scratch:
        lister = _Lister(Path(scratch), sees_neighbours=not only and download.is_dir())
        if only:
            yield [one for path in only for one in lister.entry(path, PurePosixPath(_composed(path.name)))]
            return
        found = lister.entry(download, PurePosixPath())
        if not found[0].name.parts:
            raise UserError(f"Nothing could be read from {download} ({found[0].reason}).")
        yield found
