"""A race between policies: the same few starts for all, and the highest total wins."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from upright.agents.policies.policy import Policy
from upright.app.model.warm_up import ready
from upright.sim.catalogue import standard
from upright.sim.core.errors import UserError
from upright.sim.core.imperfections import OF_THE_AGENT
from upright.sim.core.task import Task, score_text

from .frame import Frame, Racer, Readout, Standings
from .frame_builder import readout_of
from .hud import Hud
from .timeline import Timeline

LANE_COLOURS = ("#4cc9f0", "#ffc233", "#ff5c8a", "#a07cff")
MAX_LANES = len(LANE_COLOURS)
STARTS = 5
_REST_SECONDS = 2.4  # between starts
_PATIENCE_SECONDS = 3.0  # after the first success. Then the stragglers are sped up
_DOUBLING_SECONDS = 1.0
_MOST_STEPS_A_SECOND = 600
_AFTER_THE_RACE = (("N", "race again"),)


@dataclass
class Lane:
    """One policy in a race."""

    name: str
    policy: Policy
    colour: str
    timeline: Timeline | None = None  # of the present start
    scores: list[float] = field(default_factory=list)  # of the starts that all lanes have finished

    def advance(self, seconds: float, speed: float) -> None:
        timeline = self.timeline
        assert timeline is not None
        if timeline.over:
            timeline.linger(seconds)
        else:
            steps = seconds * speed / timeline.episode.task.step_seconds
            timeline.advance(steps, lambda: (timeline.greedy_action(self.policy), False))


def _shared_task(policies: Sequence[Policy]) -> tuple[Task, str]:
    """The task for all lanes, with the standard value of any setting that they differ in, and words for those."""
    first, *others = (dict(policy.task.judged.params) for policy in policies)
    first = {name: value for name, value in first.items() if name not in OF_THE_AGENT}  # each policy brings its own
    shared = {name: value for name, value in first.items() if all(other[name] == value for other in others)}
    task = standard(policies[0].task).configured(shared)
    differing = [f"{name.replace('_', ' ')} {getattr(task.params, name)}" for name in first if name not in shared]
    return task.judged, f"all at {', '.join(differing)}" if differing else ""


def _points(timeline: Timeline) -> float:
    """An episode's score so far, rounded as it is shown, so that the table adds up."""
    task = timeline.episode.task
    return round(timeline.scores[timeline.now], 2 if task.finite else task.score_decimals)


class Race:
    """A `FrameSource` with a lane for each policy. A single policy has nobody to beat, and plays on for ever."""

    def __init__(self, entrants: Sequence[tuple[str, Policy]]) -> None:
        if len(entrants) > MAX_LANES:
            raise UserError(f"Up to {MAX_LANES} policies can race at once.")
        if len({policy.task_name for _, policy in entrants}) > 1:
            raise UserError("Policies can race only on the same task.")
        if len({getattr(policy.task.params, "rig", "") for _, policy in entrants}) > 1:
            raise UserError("These policies learnt on different designs of the rig, so they cannot race.")
        self.task, self.terms = _shared_task([policy for _, policy in entrants])
        self.lanes = [Lane(*entrant, colour) for entrant, colour in zip(entrants, LANE_COLOURS, strict=False)]
        self.speed = 1.0
        self.cuts = 0
        self.restart()

    def restart(self) -> None:
        """Begin a new race, from new starts."""
        self.paused = False
        self.start = 0  # counted from 1, once the physics is ready
        self._problem = ""
        for lane in self.lanes:
            lane.timeline = None
            lane.scores = []
        self._next_start()

    def _next_start(self) -> None:
        if not all(ready(self.task, lane.policy) for lane in self.lanes):
            return
        seed = secrets.randbits(31)
        for lane in self.lanes:
            lane.timeline = Timeline(self.task, seed)
        self.start += 1
        self.cuts += 1

    @property
    def _timelines(self) -> list[Timeline]:
        """Every lane's episode, or none while the race cannot be shown."""
        return [] if self._problem else [lane.timeline for lane in self.lanes if lane.timeline]

    @property
    def finished(self) -> bool:
        return len(self.lanes) > 1 and len(self.lanes[0].scores) == STARTS

    def advance(self, seconds: float) -> float:
        if self.paused or self._problem:
            return 0.0
        try:
            self._advance(seconds)
        except UserError as error:  # an outside environment's mistake, which every frame would meet again
            self._problem = str(error)
            raise
        return seconds if all(timeline.over for timeline in self._timelines) else seconds * self._pace()

    def _pace(self) -> float:
        """The speed of play. It rises while a lane that has succeeded waits for others, which may take minutes."""
        waits = [one.since_end for one in self._timelines if one.over and one.episode.ending()[0]]
        doublings = (max(waits, default=0) - _PATIENCE_SECONDS) / _DOUBLING_SECONDS
        fastest = max(self.speed, _MOST_STEPS_A_SECOND * self.task.step_seconds)
        return float(min(self.speed * 2 ** min(max(doublings, 0), 10), fastest))

    def _advance(self, seconds: float) -> None:
        if not (timelines := self._timelines):
            self._next_start()
            return
        pace = self._pace()
        for lane in self.lanes:
            lane.advance(seconds, pace)
        if not all(timeline.over for timeline in timelines):
            return
        if len(self.lanes[0].scores) < self.start:
            for lane, timeline in zip(self.lanes, timelines, strict=True):
                lane.scores.append(_points(timeline))
        rested = min(timeline.since_end for timeline in timelines)
        if rested > _REST_SECONDS / min(self.speed, 2) and not self.finished:
            self._next_start()

    def verdict(self) -> str:
        """Who has won. Totals that read the same are a tie."""
        totals = [sum(lane.scores) for lane in self.lanes]
        best = score_text(max(totals))
        winners = [lane.name for lane, total in zip(self.lanes, totals, strict=True) if score_text(total) == best]
        if len(winners) == 1:
            return f"{winners[0]} wins"
        return "A tie" if len(winners) == len(self.lanes) else f"{' and '.join(winners)} tie"

    def _racer(self, lane: Lane, timeline: Timeline) -> Racer:
        scores = (*lane.scores[: self.start - 1], _points(timeline))
        went_well = timeline.episode.ending()[0] if timeline.over else None
        return Racer(lane.name, lane.colour, timeline.scene(), timeline.moment, scores, went_well)

    def frame(self) -> Frame | None:
        if not (timelines := self._timelines):
            return None
        if len(timelines) == 1:
            return Frame(timelines[0].scene(), "agent", moment=timelines[0].moment)
        racers = tuple(map(self._racer, self.lanes, timelines))
        shows_verdict = self.finished and min(timeline.since_end for timeline in timelines) > _REST_SECONDS / 2
        heading = f"Start {self.start} of {STARTS}"
        if self._pace() > self.speed and not all(timeline.over for timeline in timelines):
            heading += " ▸▸"
        standings = Standings(racers, heading, self.verdict() if shows_verdict else "")
        return Frame(racers[0].scene, "agent", race=standings)

    def hud(self) -> Hud:
        if self._problem:
            return Hud(banner="The environment failed", footnote=self._problem)
        if not (timelines := self._timelines):
            return Hud(banner="Preparing…")
        if len(timelines) > 1:
            return Hud(banner=self.verdict(), hints=_AFTER_THE_RACE) if self.finished else Hud(footnote=self.terms)
        (timeline,) = timelines
        detail = timeline.episode.ending()[1] if timeline.over else self.lanes[0].name
        return Hud(self.task.running_score(_points(timeline)), detail)

    def readout(self) -> Readout | None:
        return readout_of(self._timelines[0]) if len(self._timelines) == 1 else None
