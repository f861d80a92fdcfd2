"""The value overlay: the values and greedy actions that are drawn on a grid or a bandit."""

from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np

from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Notes
from upright.sim.core.task import Task

LAYERS = {"": "Plain", "values": "Values", "q": "Q", "visits": "Visits", "novelty": "New", "error": "Error"}
_FRESH_SECONDS = 0.12  # the least time between redraws of a table that is being learnt


def can_show_values(task: Task) -> bool:
    return task.finite and not task.external


def has_layers(task: Task) -> bool:
    """Whether the user can choose among the `LAYERS`. A bandit has one state, and always shows Q."""
    return can_show_values(task) and task.model is not None and len(task.model.starts) > 1


def notes_of(
    task: Task,
    layer: str,
    *,
    v: Array | None,
    q: Array | None,
    best: Array,
    gamma: float,
    tries: Array | None = None,
    novelty: Array | None = None,
) -> Notes:
    """The overlay for one layer, from whichever tables are known. If that layer's is not, it has only the arrows."""
    assert task.model is not None
    layer = layer if len(best) > 1 else "q"
    hidden = np.ones(len(best), np.bool_)
    numbers = {"values": v, "q": q, "novelty": novelty, "visits": None if tries is None else tries.sum(1)}.get(layer)
    if layer == "error" and v is not None:
        numbers = v - task.model.best_q(gamma).max(1)
    hidden[task.model.states] = False
    if numbers is None and q is None and layer == "q":
        layer = "values"
        numbers = v if len(best) > 1 else None
    written = np.full(len(best), np.nan) if numbers is None else numbers.astype(float)
    written[hidden] = np.nan
    kind: Any = layer
    return Notes(kind, written, best & ~hidden[:, None], tries)


def greedy_in(q: Array) -> Array:
    """Which actions are greedy in each state, ties included."""
    return np.asarray(np.isclose(q, q.max(1, keepdims=True), rtol=1e-7, atol=0))


def policy_notes(policy: Policy, task: Task, layer: str) -> Notes:
    """The overlay of what a policy has learnt."""
    assert task.model is not None
    every = np.arange(len(task.model.starts))[:, None]
    return notes_of(
        task,
        layer,
        v=policy.values(every),
        q=policy.action_values(every),
        best=greedy_in(policy.outputs(every)),
        gamma=policy.gamma,
        tries=policy.visits,
        novelty=policy.novelties(every) if layer == "novelty" else None,
    )


def exact_notes(task: Task, layer: str) -> Notes:
    """The overlay of the optimal values, computed from the task's model."""
    assert task.model is not None
    q = task.model.best_q(task.gamma)
    best = greedy_in(q if task.gamma < 1 else task.model.with_ties_broken(q))
    return notes_of(task, layer, v=q.max(1), q=q, best=best, gamma=task.gamma)


def marked(notes: Notes, focus: int, reads: Any) -> Notes:
    """The overlay with frames around the state that is updated (`focus`) and the states that the update reads."""
    return replace(notes, focus=focus, reads=tuple(map(int, reads)))


class ValueOverlay:
    """A stage's choice of overlay, and the overlay that was last computed for it."""

    def __init__(self) -> None:
        self.layer = "values"
        self.exact = False  # whether to show the exact solution while there is no agent
        self._kept: tuple[Any, Policy | None, float, Notes] | None = None

    def about(self, policy: Policy | None, task: Task) -> str:
        """A remark for beside the overlay: where its numbers come from, or why there are none."""
        if not (self.layer and has_layers(task) and (policy or self.exact)):
            return ""
        if self.layer == "visits" and (policy is None or policy.visits is None):
            return "Nothing was visited in making these."
        if self.layer == "novelty":
            return "" if policy and policy.novelty else "Only an agent with curiosity finds anything new."
        if policy is None:
            return (task.model and task.model.caveat(task.gamma)) or "The exact solution"
        if self.layer != "visits" and policy.values([0]) is None:
            return "This agent keeps no values."
        return "This agent keeps V, and no Q." if self.layer == "q" and policy.action_values([0]) is None else ""

    def notes(self, policy: Policy | None, task: Task) -> Notes | None:
        """The overlay to draw now, if any."""
        if not (self.layer and can_show_values(task) and (policy or self.exact)):
            return None
        key = (task.model, self.layer, policy is None)
        now = monotonic()
        kept = self._kept
        if kept is None or kept[0] != key or (kept[1] is not policy and now - kept[2] > _FRESH_SECONDS):
            notes = exact_notes(task, self.layer) if policy is None else policy_notes(policy, task, self.layer)
            kept = self._kept = key, policy, now, notes
        return kept[3]
