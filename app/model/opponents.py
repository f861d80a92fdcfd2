"""The agents that the player can race or topple, and the player's record against them."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from upright.agents.files.library import Entry, Listing
from upright.agents.files.policy_file import load_policy
from upright.agents.policies.policy import Policy
from upright.app.course.progress import Progress, changing
from upright.app.course.rivals import ladder
from upright.sim.core.errors import UserError
from upright.sim.core.task import GENTLE, Task, score_text

from .library_names import display_name

_LISTED_RUNS = 30  # the latest


class Opponent(NamedTuple):
    """An agent to play against."""

    key: str  # its path, unless another page has sent it
    name: str  # on the stage
    title: str  # in a list
    load: Callable[[], Policy]
    rung: int | None = None  # its index on the task's ladder of rivals


def _scores(score: float | None) -> str:
    return "" if score is None else f" (scores {score_text(score).replace('-', '−')})"


def sent_opponent(policy: Policy, name: str) -> Opponent:
    """A policy that another page has sent to Play."""
    return Opponent("sent", name, f"{name}{_scores(policy.score)}", lambda: policy)


def loaded_for(opponent: Opponent, task: Task) -> Policy:
    """An opponent's policy, if it can play the task. One for another size of grid, or other joints, cannot."""
    policy = opponent.load()
    if task.finite and policy.task.observation_space != task.observation_space:
        raise UserError(f"{opponent.name} learnt a grid of another size.")
    learnt = policy.task.observation_space.size, policy.task.action_space.size
    if learnt != (task.observation_space.size, task.action_space.size):
        raise UserError(f"{opponent.name} learnt another design. Train an agent on this one.")
    return policy


def _ladder_key(task: Task, level: str) -> str:
    """Where wins are stored. Those on the gentle level are kept apart, since its physics differ."""
    return f"{task.name} {GENTLE}" if level == GENTLE else task.name


def beaten_rivals(task: Task, level: str) -> list[str]:
    return Progress.mine().beaten.get(_ladder_key(task, level), [])


def record_win(task: Task, level: str, rival: str) -> None:
    with changing() as progress:
        beaten = progress.beaten.setdefault(_ladder_key(task, level), [])
        if rival not in beaten:
            beaten.append(rival)


def _from_library(entries: Sequence[Entry], listing: Listing, with_scores: bool) -> list[Opponent]:
    opponents = []
    for entry in entries:
        name = display_name(entry, listing)
        title = name + _scores(entry.score if with_scores else None)
        opponents.append(Opponent(str(entry.path), name.partition(" · ")[0], title, partial(load_policy, entry.path)))
    return opponents


def _entries(task: Task, listing: Listing, chosen: str) -> list[Entry]:
    """A task's policies in the library, without the older runs unless one is the `chosen` opponent."""
    runs = [entry.path for entry in listing.sections.get("run", []) if entry.task == task.name]
    older = {path for path in runs[_LISTED_RUNS:] if str(path) != chosen}
    return [entry for entry in listing.on_task(task.name, "shipped", "policy", "run") if entry.path not in older]


def race_opponents(task: Task, level: str, listing: Listing, chosen: str) -> list[Opponent]:
    """The ladder of rivals, and then the task's other policies."""
    beaten = beaten_rivals(task, level)
    with_scores = level != GENTLE  # a policy's score is from the standard physics
    rivals = []
    for rung, rival in enumerate(ladder(task.name)):
        title = f"Rival {rung + 1}: {rival.name}{_scores(rival.score if with_scores else None)}"
        if rival.name in beaten:
            title += " ✓"
        rivals.append(Opponent(str(rival.path), rival.name, title, partial(load_policy, rival.path), rung))
    on_ladder = {rival.path for rival in ladder(task.name)}
    others = [entry for entry in _entries(task, listing, chosen) if entry.path not in on_ladder]
    return rivals + _from_library(others, listing, with_scores)


def topple_opponents(task: Task, listing: Listing, chosen: str) -> list[Opponent]:
    """The user's own policies, and the shipped ones that solve the task or are robust. The top rival comes first."""
    line = task.solved_score
    entries = [
        entry
        for entry in _entries(task, listing, chosen)
        if entry.section != "shipped" or entry.variant or line is None or (entry.score or 0) >= line
    ]
    champions = [rival.path for rival in ladder(task.name)[-1:]]
    entries.sort(key=lambda entry: (entry.path not in champions, not entry.variant))
    return _from_library(entries, listing, with_scores=False)


def _array_digests(tree: Any) -> list[str]:
    """A hash of each array in a tree of dictionaries and lists."""
    if isinstance(tree, np.ndarray):
        return [hashlib.sha256(tree.tobytes()).hexdigest()]
    branches = list(tree.values()) if isinstance(tree, dict) else tree
    if not isinstance(branches, list | tuple):
        return []
    return [digest for branch in branches for digest in _array_digests(branch)]


def _fingerprint(policy: Policy) -> str:
    """A name for a policy's weights and the task settings that it changes. Renaming its file does not alter it."""
    changed = policy.task.unshaped.compiled.params.model_dump(mode="json", exclude_defaults=True)
    parts = [sorted(_array_digests(policy.actor.state())), changed]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def best_topple(policy: Policy) -> int | None:
    """The player's best score in Topple it against a policy."""
    return Progress.mine().toppled.get(policy.task_name, {}).get(_fingerprint(policy))


def record_topple(policy: Policy, points: int) -> None:
    with changing() as progress:
        bests = progress.toppled.setdefault(policy.task_name, {})
        key = _fingerprint(policy)
        bests[key] = max(points, bests.get(key, points))
