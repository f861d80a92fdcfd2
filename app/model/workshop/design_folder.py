"""The user's designs on disk: reading them, and saving each change."""

import contextlib
from dataclasses import replace
from itertools import count
from pathlib import Path

from upright.agents.files.policy_file import load_policy
from upright.agents.support.disk import claim, file_name, home, listed, reading, write_atomically
from upright.sim.core.errors import UserError
from upright.sim.rigs.design import Design
from upright.sim.rigs.tasks import MAX_BYTES, RIG_SUFFIX

from .draft import Draft

_HEADER = "# Upright's workshop keeps this file up to date.\n"


def designs_folder() -> Path:
    return home("designs")


def read_draft(path: Path) -> Draft:
    """The draft in a `.rig` file, a policy or a run."""
    if path.suffix.lower() != RIG_SUFFIX:
        return Draft.from_task(load_policy(path).task)
    with reading(path, "rig"):
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"it is over the limit of {MAX_BYTES:,} bytes.")
        draft = Draft.from_text(path.read_text(encoding="utf-8-sig"))
    title = draft.design.title or " ".join(path.stem.split())[:100]
    return replace(draft, design=replace(draft.design, title=title))


def saved_designs(folder: Path, most: int | None = None) -> dict[Path, Draft]:
    """The designs in a folder that can be read, with the latest first."""
    times = {}
    for path in listed(folder):
        with contextlib.suppress(OSError):
            if path.suffix.lower() == RIG_SUFFIX and (status := path.stat()).st_size:
                times[path] = status.st_mtime_ns
    found: dict[Path, Draft] = {}
    for path in sorted(times, key=times.__getitem__, reverse=True):
        if len(found) == most:
            break
        with contextlib.suppress(UserError):  # opening it says what is wrong
            found[path] = read_draft(path)
    return found


def new_draft(folder: Path) -> Draft:
    """An empty draft, with a title that no design in the folder has."""
    taken = {path.stem for path in listed(folder)}
    return Draft(Design((), title=next(title for number in count(1) if (title := f"Creature {number}") not in taken)))


class Autosave:
    """Keeps one draft in a folder. It only ever replaces a file there that is exactly as the workshop wrote it."""

    def __init__(self, folder: Path, draft: Draft, path: Path | None) -> None:
        self._folder = folder
        self._saved = draft
        self._was_emptied = False
        self.path = path if path is not None and path.absolute().parent == folder else None

    def _is_ours(self, path: Path) -> bool:
        try:
            return path.read_bytes() == (_HEADER + self._saved.text).encode()
        except OSError:
            return False

    def keep(self, draft: Draft) -> None:
        """Save a draft. Deleting every part leaves the file as it was, and whatever is drawn next gets a new one."""
        if self._saved.parts and not draft.parts:
            self._was_emptied = True
            return
        is_another_design = self._was_emptied
        self._was_emptied = False
        if draft == self._saved:
            return
        old = self.path if self.path and not is_another_design and self._is_ours(self.path) else None
        if old is not None and draft.design.title == self._saved.design.title:
            write_atomically(old, _HEADER + draft.text)
        else:
            self.path = self._write_new(draft)
            if old is not None:
                with contextlib.suppress(OSError):
                    old.unlink()
        self._saved = draft

    def _write_new(self, draft: Draft) -> Path:
        path = claim(self._folder / f"{file_name(draft.design.title) or 'design'}{RIG_SUFFIX}")
        try:
            write_atomically(path, _HEADER + draft.text)
        except UserError:
            path.unlink(missing_ok=True)
            raise
        return path
