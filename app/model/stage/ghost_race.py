"""The player against an agent's ghost, over several equal starts."""

import math
from dataclasses import replace
from typing import NamedTuple

from upright.sim.core.task import score_text

from .hud import Hud, Mood
from .timeline import Timeline

RACE_STARTS = 5


class StartResult(NamedTuple):
    """How one start of a race went."""

    yours: float
    theirs: float
    coached: bool


class GhostRace:
    """The scores so far in a race of `RACE_STARTS` starts."""

    def __init__(self, rival: str = "Agent") -> None:
        self.rival = rival  # the name on its ghost
        self.results: list[StartResult] = []
        self.fair = True  # no start was coached, or given up
        self.prize = ""  # what a win has earned, in words
        self.current: Timeline | None = None  # the start being played; a rewound one is only practice

    @property
    def over(self) -> bool:
        return len(self.results) == RACE_STARTS

    @property
    def totals(self) -> tuple[float, float]:
        """The player's total and the rival's, over the starts that are finished."""
        return sum(result[0] for result in self.results), sum(result[1] for result in self.results)

    @property
    def won(self) -> bool:
        yours, theirs = self.totals
        return self.over and yours > theirs

    def score_start(self) -> None:
        """Record the current start. One that was given up keeps its score so far."""
        start = self.current
        if start is not None and start.length and start.ghost is not None:
            self.results.append(StartResult(start.episode.score, start.ghost.episode.score, start.assisted))
            self.fair &= start.episode.done and not start.assisted
            self.current = None

    def standing(self, timeline: Timeline) -> str:
        """Which start this is, and the rival's score in it so far."""
        start = f"Start {len(self.results) + (self.current is not None)} of {RACE_STARTS}"
        if timeline.rewound or timeline.ghost is None:
            return f"{start} · Rewound: only practice"
        now = math.inf if timeline.over else timeline.now
        score = timeline.ghost.scores[int(min(now, timeline.ghost.length))]
        return f"{start} · {self.rival} {timeline.episode.task.running_score(score)}"

    def with_card(self, hud: Hud) -> Hud:
        """The head-up display, with the table of the results so far."""
        yours, theirs = self.totals
        rows = [
            (f"{number} (coached)" if coached else str(number), score_text(your_score), score_text(their_score))
            for number, (your_score, their_score, coached) in enumerate(self.results, 1)
        ]
        card = ("Start", "You", self.rival), *rows, ("Total", score_text(yours), score_text(theirs))
        if not self.over:
            return replace(hud, card=card, sources=(), cheer="")
        mood: Mood = "good" if yours >= theirs else "plain"
        return Hud(hud.score, hud.detail, hud.badge, self._verdict(), mood, card, hints=(("Space", "race again"),))

    def _verdict(self) -> str:
        yours, theirs = self.totals
        if yours == theirs:
            return "A tie"
        if not self.won:
            return f"{self.rival} wins"
        if not self.fair:
            return "You win, but it does not count"
        return self.prize or "You win the race"
