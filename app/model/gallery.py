"""Sorts the library onto the shelves of the Watch page's gallery."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from upright.agents.files.library import Entry, Listing
from upright.app.report.words import task_title
from upright.sim.catalogue import TASKS

from .library_names import Search

FEATURED = "Featured"
REPLAYS = "Your replays"
# Each is a task, and the name of one of its rivals or else nothing for its best shipped policy.
_SIGHTS = (
    ("triple-swing-up", ""),
    ("lander", ""),
    ("hopper", "clumsy"),
    ("walker", ""),
    ("buggy", ""),
    ("double-swing-up", ""),
    ("rocket", ""),
    ("crawler", ""),
    ("lander-throttle", "clumsy"),
    ("pendulum", ""),
    ("jointed-pole", "novice"),
    ("two-poles", ""),
    ("windy", ""),
)


class Shelf(NamedTuple):
    """A titled part of the gallery. While it is folded, only its first `rows` are shown."""

    title: str
    entries: Sequence[Entry]
    rows: int = 1
    one_task: bool = False  # its title names the task, so its cards need not


def favourite_key(entry: Entry) -> str:
    """What a favourite is remembered by. It stays the same if the app or the user's folder is moved."""
    return f"{entry.section}/{entry.name}"


def favourites_in(listing: Listing, keys: Sequence[str]) -> list[Entry]:
    """Those of the favourites that exist, in the order in which they were chosen."""
    if not keys:
        return []
    sections = {key.partition("/")[0] for key in keys}
    found = {favourite_key(one): one for name, some in listing.sections.items() if name in sections for one in some}
    return [found[key] for key in keys if key in found]


def best_sights(listing: Listing) -> list[Entry]:
    """The shipped policies and rivals that are most worth seeing."""
    rivals = {entry.name: entry for entry in listing.sections.get("rival", [])}
    found = (
        rivals.get(f"{task}-{rival}") if rival else next(iter(listing.on_task(task, "shipped")), None)
        for task, rival in _SIGHTS
    )
    return [entry for entry in found if entry]


def latest_run(listing: Listing) -> Entry | None:
    return next((run for run in listing.sections.get("run", []) if not run.problem), None)


def _best_first(replays: Sequence[Entry]) -> list[Entry]:
    """The best replay of each task and level, then each second best, and so on. Their scores cannot be compared."""
    seen = Counter[tuple[str, str]]()
    places = {}
    for entry in sorted(replays, key=lambda one: (bool(one.marks), -(one.score or 0))):
        places[entry.path] = seen[entry.task, entry.level]
        seen[entry.task, entry.level] += 1
    return sorted(replays, key=lambda one: (bool(one.problem), places[one.path]))


def _task_shelf(listing: Listing, task: str) -> list[Entry]:
    """A task's best shipped policy, its weakest rival for contrast, and then the rest by score."""
    shipped = listing.on_task(task, "shipped")
    rivals = listing.on_task(task, "rival")
    return [*shipped[:1], *rivals[-1:], *shipped[1:], *rivals[:-1]]


def shelves_of(
    listing: Listing, favourites: Sequence[str], task: str = "", search: Search | None = None
) -> list[Shelf]:
    """The shelves that have anything on them: of all that a search finds, or else of one task or of all."""
    narrowed = bool(search or task)
    rows = 2 if narrowed else 1

    def shown(entries: Collection[Entry]) -> list[Entry]:
        if search:
            return [entry for entry in entries if search.finds(entry)]
        return [entry for entry in entries if task in ("", entry.task)]

    shelves = []
    if not narrowed:
        latest = latest_run(listing)
        shelves.append(Shelf(FEATURED, [*([latest] if latest else []), *best_sights(listing)]))
    if not search:
        shelves.append(Shelf("Favourites", shown(favourites_in(listing, favourites)), rows))
    shelves += [
        Shelf("Your runs", shown(listing.sections.get("run", [])), rows),
        Shelf("Your policies", shown(listing.sections.get("policy", [])), rows),
        Shelf(REPLAYS, _best_first(shown(listing.sections.get("replay", [])))),
    ]
    for name in TASKS:
        entries = shown(_task_shelf(listing, name))
        shelves.append(Shelf(task_title(name), entries, len(entries) if narrowed else 1, one_task=True))
    return [shelf for shelf in shelves if shelf.entries]


def usual_opponents(candidates: Sequence[Entry], count: int) -> list[Entry]:
    """Opponents for a race, from candidates with the best first: the best, the weakest, and some evenly between."""
    if len(candidates) <= count:
        return list(candidates)
    return [candidates[round(place * (len(candidates) - 1) / max(count - 1, 1))] for place in range(count)]
