"""Builds a stage's frame, head-up display and readout from its timeline."""

from dataclasses import replace
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.controls import Hints, KeyPairs, Stick
from upright.sim.core.number_text import fixed, signed

from .clock import Clock
from .crowd import Crowd
from .frame import Frame, Ghost, Hud, Mood, Readout
from .imperfections import timeline_conditions, with_imperfections
from .key_labels import key_labels
from .pilot import Pilot
from .predictions import with_model_card, with_predictions
from .timeline import Timeline

_MOODS: dict[bool | None, Mood] = {True: "good", False: "bad", None: "plain"}
_MARKER_HEIGHT = -0.48  # just under a cart's rail


def frame_of(timeline: Timeline, pilot: Pilot, crowd: Crowd | None) -> Frame:
    ghosts = []
    if ghost := timeline.ghost:
        ghosts.append(Ghost(ghost.scene_at(timeline.ghost_cursor), "you" if ghost.touched else "agent"))
    frame = Frame(timeline.scene(), "you" if _is_yours(timeline, pilot) else "agent", ghosts, timeline.moment, crowd)
    frame = frame._replace(imagined=timeline.imagined)
    frame = with_predictions(frame, timeline, pilot.policy)
    return with_imperfections(frame, timeline, pilot.policy, by_hand=pilot.you)


def _is_yours(timeline: Timeline, pilot: Pilot) -> bool:
    """Whether the player is flying, or flew the step that is being replayed."""
    replayed = timeline.length > 0 and not pilot.policy and timeline.yours[min(timeline.now, timeline.length - 1)]
    return pilot.you or replayed


def hud_of(timeline: Timeline, pilot: Pilot, clock: Clock, detail: str) -> Hud:
    hud = with_model_card(_plain_hud(timeline, pilot, clock, detail), pilot.policy)
    conditions = timeline_conditions(timeline, pilot.policy, _is_yours(timeline, pilot))
    return hud if conditions is None else replace(hud, conditions=conditions)


def _plain_hud(timeline: Timeline, pilot: Pilot, clock: Clock, detail: str) -> Hud:
    earned = timeline.scores[timeline.now]
    hints = _hints(timeline, pilot, clock)
    task = timeline.episode.task
    score = task.running_score(earned)
    badge = _badge(pilot)
    if timeline.over:
        well, why = timeline.episode.ending()
        return Hud(score, detail, badge, banner=why, mood=_MOODS[well], sources=_sources(timeline), hints=hints)
    banner = ""
    if clock.paused and pilot.you:
        banner = "Paused"
    elif clock.waiting and not task.finite:
        key = "one of its keys" if task.controls.letters else "an arrow key"
        banner = f"Press {key} to go on" if timeline.length else f"Press {key} to start"
    if pilot.you and pilot.keys.drag is not None and pilot.keys.drag.target is not None:
        return Hud(score, detail, badge, banner, hints=hints, marker=(pilot.keys.drag.target, _MARKER_HEIGHT))
    if not (pilot.you and isinstance(stick := task.controls, Stick)):
        return Hud(score, detail, badge, banner, hints=hints)
    if isinstance(stick, KeyPairs):
        action: Any = timeline.episode.actions[timeline.now - 1] if timeline.now and not clock.stopped else None
        labels = key_labels(stick, pilot.keys, timeline.scene(), action)
        return Hud(score, detail, badge, banner, hints=hints, key_labels=labels)
    x, y = pilot.keys.stick
    first = stick.first_of(pilot.keys.pair)
    if stick.choices > 1:
        badge += f" · {', '.join(stick.space.names[first : first + 2])}"
    return Hud(score, detail, badge, banner, hints=hints, stick=(x, y if stick.up else None))


def _badge(pilot: Pilot) -> str:
    if pilot.you:
        return "YOU"
    return "AGENT" if pilot.policy else "REPLAY"


def _sources(timeline: Timeline) -> tuple[tuple[str, ...], ...]:
    """A table of the episode's total for each part of the reward."""
    true, own = (timeline.reward_parts(shaped) for shaped in (False, timeline.episode.task.shaped))
    if list(own) == ["reward"]:  # the task does not say where it comes from
        return ()
    if len(own) == 1 and timeline.episode.score == timeline.length:
        return ((f"Lasted {timeline.length} steps",),)
    rows = {"Score": true} | ({"Your reward": own} if timeline.episode.task.shaped else {})
    totals = {title: [float(np.sum(parts.get(name, 0))) for name in own] for title, parts in rows.items()}
    return ("", *own), *(
        (f"{title} {fixed(sum(row), 0)}", *(signed(fixed(one, 0)) for one in row)) for title, row in totals.items()
    )


def readout_of(timeline: Timeline) -> Readout:
    """The state on screen, with the action and the reward that led to it."""
    task = timeline.episode.task
    now = timeline.now
    obs = timeline.observations[timeline.now]

    def row(name: str, rewards: Array) -> tuple[str, float, float]:
        return name, float(rewards[now - 1]) if now else 0.0, float(rewards[:now].sum())

    parts = timeline.reward_parts(task.shaped)
    true = np.array(timeline.episode.rewards)
    sums = [row("reward", true)]
    if task.guided:
        sums = [row("learning reward", timeline.learning_rewards()), row("score", true)]
    elif task.shaped:
        sums = [row("your reward", timeline.learning_rewards()), row("true reward", true)]
    action = timeline.episode.actions[now - 1] if now else None
    marks = [] if timeline.since_end and timeline.episode.failed else task.marks(timeline.scene(), obs)
    hidden = task.input_layout.hidden if task.input_layout else []
    marks = [mark for mark in marks if mark.variable not in hidden]
    return Readout(obs, marks, action, [row(*part) for part in parts.items() if part[0] != "reward"], sums, hidden)


def _hints(timeline: Timeline, pilot: Pilot, clock: Clock) -> Hints:
    if not pilot.you:
        failed = timeline.over and timeline.episode.ending()[0] is False
        return (("Space", "rewind and try to save it" if failed else "take over"),)
    back: Hints = (("Space", "hand back"),) if pilot.policy else ()
    if timeline.over:
        return ("Backspace", "rewind"), ("N", "new start"), *back
    return (*timeline.episode.task.controls.hints, *back) if clock.stopped else back
