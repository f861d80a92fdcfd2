"""The draft that is open: its edits, their history, and the part that is chosen."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from upright.sim.core.errors import UserError
from upright.sim.rigs.design import Design, Part

from .design_folder import Autosave
from .draft import Draft
from .geometry import out_of_the_ground
from .rules import Rules

_MOST_UNDOS = 500


class Editor:
    """Applies edits to a draft, and saves every change. `say` is given the reason for any edit that is refused."""

    def __init__(self, say: Callable[[str], object]) -> None:
        self.say = say
        self.listeners: list[Callable[[], object]] = []  # called after any change, of the selection too
        self.finish_typing: Callable[[], None] = lambda: None  # called before an edit, which would discard the text
        self.draft = Draft(Design(()))
        self.rules: Rules | None = None
        self.selected_name = ""
        self._autosave: Autosave | None = None
        self._earlier: list[Draft] = []
        self._undone: list[Draft] = []

    def open(self, draft: Draft, folder: Path, path: Path | None = None, rules: Rules | None = None) -> None:
        """Begin work on a draft, which came from `path` if it has one. Its changes are kept in `folder`."""
        self.save()
        self.draft = draft
        self.rules = rules
        self.selected_name = ""
        self._autosave = Autosave(folder, draft, path)
        self._earlier = []
        self._undone = []
        self._tell_listeners()

    def _tell_listeners(self) -> None:
        for listener in self.listeners:
            listener()

    @property
    def selected(self) -> int | None:
        return self.draft.place_of(self.selected_name)

    def select(self, place: int | None) -> None:
        self.selected_name = "" if place is None else self.draft.parts[place].name
        self._tell_listeners()

    def select_next(self, step: int) -> None:
        if self.draft.parts:
            first = 0 if step > 0 else -1
            self.select(first if self.selected is None else (self.selected + step) % len(self.draft.parts))

    def lets_set(self, part: Part, key: str) -> bool:
        """Whether the user may set a value of a part that is otherwise derived."""
        return self.rules is None or self.rules.lets_set(part, key)

    def allowed(self, draft: Draft) -> Draft:
        """A draft as any rules would have it. Raises `UserError` if it breaks them."""
        if self.rules is None:
            return draft
        draft = self.rules.within(draft)
        self.rules.check(draft.design, self.draft.design)
        return draft

    def apply(self, edit: Callable[..., Draft], *arguments: Any) -> None:
        """Make an edit, which is called with the draft and the arguments. A new or renamed part becomes chosen."""
        self.finish_typing()
        before = self.draft
        try:
            after = self.allowed(edit(before, *arguments))
            if after == before:
                self.draft = after  # which of its numbers are kept may still differ
            else:
                after = _as_the_users_own(after.changed(parts=out_of_the_ground(after.design).parts), before)
                self._earlier = [*self._earlier[-_MOST_UNDOS:], before]
                self._undone = []
                new_names = [part.name for part in after.parts if before.place_of(part.name) is None]
                self.selected_name = new_names[0] if new_names else self.selected_name
                self._show(after)
        except UserError as error:
            self.say(str(error))
        self._tell_listeners()

    def apply_to_selected(self, edit: Callable[..., Draft], *arguments: Any) -> None:
        """Make an edit that takes the place of a part."""
        if self.selected is None:
            self.say("Click a part first.")
        else:
            self.apply(edit, self.selected, *arguments)

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def undo(self) -> None:
        self._travel(self._earlier, self._undone)

    def redo(self) -> None:
        self._travel(self._undone, self._earlier)

    def _travel(self, source: list[Draft], target: list[Draft]) -> None:
        if source:
            target.append(self.draft)
            self._show(source.pop())
            self._tell_listeners()

    def _show(self, draft: Draft) -> None:
        self.draft = draft
        self.save()

    def save(self) -> None:
        """Keep the draft, if it has changed. After a failure, every later call tries again."""
        try:
            if self._autosave is not None:
                self._autosave.keep(self.draft)
        except UserError as error:
            self.say(f"Your design was not saved. {error}")

    @property
    def path(self) -> Path | None:
        """The file in which the draft is kept, once there is one."""
        return self._autosave.path if self._autosave else None


def _as_the_users_own(after: Draft, before: Draft) -> Draft:
    """A built-in rig that is changed loses its solved line, which was measured on that rig alone, and its title."""
    if (built_in := before.built_in) is None or after.built_in is not None:
        return after
    title = f"My {built_in.title.lower()}" if after.design.title == built_in.title else after.design.title
    return replace(after, design=replace(after.design, title=title, solved=None))
