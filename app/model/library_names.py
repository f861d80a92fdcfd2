"""The names of library items on screen, and the search through them."""

import re
from functools import lru_cache
from typing import NamedTuple

from upright.agents.algorithms.catalogue import algorithm_title
from upright.agents.files.library import Entry, Listing, Section
from upright.agents.policies.policy import Policy
from upright.app.report.words import task_title
from upright.sim.core.task import judged_by, score_text

_AUTOMATIC = re.compile(r".* (\d{4}-\d\d-\d\d) (\d\d)-(\d\d)-(\d\d)( \d+)?")
_AS_SPACES = str.maketrans("-_:", "   ")  # so that 14:18 finds 14-18, and learning_rate finds learning rate


class CardWords(NamedTuple):
    """The two lines that name an item."""

    title: str
    subtitle: str


def _when(entry: Entry) -> str:
    """The time in an item's automatic name, or nothing if the user named it."""
    found = None if entry.section == "policy" else _AUTOMATIC.fullmatch(entry.name)
    return f"{found[2]}:{found[3]}:{found[4]}, {found[1]}" if found else ""


def _maker(entry: Entry) -> str:
    """Who or what plays in an item."""
    if entry.section == "rival":
        return f"{entry.name.removeprefix(f'{entry.task}-').capitalize()} rival"
    if entry.variant:
        return f"{algorithm_title(entry.algorithm)}, {entry.variant}"
    return "Your replay" if entry.section == "replay" else algorithm_title(entry.algorithm)


def _setting_it_apart(entry: Entry, listing: Listing) -> str:
    """The settings in which a run differs from those like it, apart from its algorithm."""
    parts = listing.differences.get(entry.path, "").split(", ")
    return ", ".join(part for part in parts if part != entry.algorithm)


def _joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def card_words(entry: Entry, listing: Listing, task_first: bool = True) -> CardWords:
    """An item's names. One that the user gave is its title."""
    if entry.problem:
        return CardWords(entry.name, "This file cannot be read")
    task, maker = task_title(entry.task), _maker(entry)
    if not entry.is_own:
        return CardWords(task, maker) if task_first else CardWords(maker, task)
    details = _joined(_setting_it_apart(entry, listing), entry.level.capitalize(), entry.marks)
    if not (when := _when(entry)):
        return CardWords(entry.name, _joined(task, maker, details))
    if entry.section == "replay":
        return CardWords(task, _joined(details, when))
    return CardWords(_joined(task, maker), _joined(details, when))


def display_name(entry: Entry, listing: Listing) -> str:
    """A short name that tells an item from others of its task."""
    if not entry.is_own:
        return _maker(entry)
    if not (when := _when(entry)):
        return entry.name
    return f"{_maker(entry)}, {_setting_it_apart(entry, listing) or when.partition(',')[0]}"


_SECTION_WORDS: dict[Section, str] = {
    "shipped": "shipped",
    "rival": "shipped rivals",
    "policy": "your policy policies",
    "run": "your runs",
    "replay": "your replays",
}


class Search:
    """Finds the items that have each typed word in their name, task, algorithm, settings, date or kind."""

    def __init__(self, text: str, listing: Listing) -> None:
        self._words = [word.translate(_AS_SPACES) for word in text.casefold().split()]
        self._listing = listing

    def __bool__(self) -> bool:
        return bool(self._words)

    def finds(self, entry: Entry) -> bool:
        kind = _kind_words(entry.section, entry.task, entry.algorithm, entry.level)
        known = f"{entry.name} {self._listing.differences.get(entry.path, '')}".casefold().translate(_AS_SPACES)
        return all(word in kind or word in known for word in self._words)


@lru_cache(4096)
def _kind_words(section: Section, task: str, algorithm: str, level: str) -> str:
    words = _SECTION_WORDS[section], task, task_title(task), algorithm, algorithm_title(algorithm), level
    return " ".join(words).casefold().translate(_AS_SPACES)


def plain_score(policy: Policy) -> str:
    """A policy's score as text. It names the physics that gave the score only if that is not the usual one."""
    score = score_text(policy.score or 0)
    return score if policy.judge == policy.task.judge() else score + judged_by(policy.judge)
