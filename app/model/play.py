"""Playing by hand: alone, with a coach, or in a race against an agent's ghost."""

import random
from dataclasses import replace

from ...agents.policy import Policy
from ...sim.task import Task
from .cockpit import Cockpit
from .flight import Flight
from .keys import Keys, key_for, key_hints
from .readiness import ready
from .show import Hints, Hud

RACE_STARTS = 5


class Game(Cockpit):
    def __init__(self, task: Task, keys: Keys) -> None:
        super().__init__(task, keys)
        self.you = self.waiting = True
        self.rival: Policy | None = None  # coaches, and races
        self.coaching = False
        self.best: float | None = None
        self.race: list[tuple[float, float, bool]] | None = (
            None  # per start: your score, the agent's, and if you had help
        )
        self._heat: Flight | None = None  # the race's flight in hand; a rewound one is only practice

    @property
    def race_over(self) -> bool:
        return self.race is not None and len(self.race) == RACE_STARTS

    def start_race(self) -> None:
        self.race, self._heat = [], None
        self.new_start()

    def end_race(self) -> None:
        self.race = self._heat = None
        self.new_start()

    def new_start(self, seed: int | None = None) -> None:
        if self._heat is not None and self._heat.length:  # giving up a start keeps its score so far
            self._score_heat(self._heat)
            if self.race_over:
                return
        if self.race_over:
            self.race = []
        super().new_start(random.randrange(2**31) if seed is None else seed)

    def toggle_pilot(self) -> None:
        """There is no agent to hand over to, so the same key goes on to the next attempt, or pauses."""
        if self.flight is not None and (self.flight.over or self.race_over):
            self.new_start()
        else:
            self.hold(not self.waiting)

    def _begin(self) -> Flight | None:
        if not ready(self.task, self.rival):
            return None
        flight = super()._begin()
        if flight is not None and self.race is not None and self.rival is not None:
            flight.ghost, self._heat = Flight(self.task, flight.episode.seed).finish_with(self.rival), flight
        return flight

    def _next_move(self, flight: Flight) -> tuple[int, bool] | None:
        flight.assisted |= self.coaching and self.rival is not None
        return super()._next_move(flight)

    def _ended(self, flight: Flight) -> None:
        if flight is self._heat:
            self._score_heat(flight)
        super()._ended(flight)

    def _score_heat(self, flight: Flight) -> None:
        assert self.race is not None and flight.ghost is not None
        self.race.append((flight.episode.score, flight.ghost.episode.score, flight.assisted))
        self._heat = None

    def hud(self) -> Hud:
        hud, flight = super().hud(), self.flight
        if flight is None:
            return hud
        if self.race is not None and self.race_over:
            return self._result_card(hud, self.race)
        if self.coaching and self.rival is not None and not flight.over:
            action = self.rival.act(flight.observations[min(flight.now + 1, flight.length)])
            hud = replace(hud, coach=(key_for(self.task, action), self.task.actions[action]))
        return hud

    def _result_card(self, hud: Hud, race: list[tuple[float, float, bool]]) -> Hud:
        yours, theirs = (sum(heat[side] for heat in race) for side in (0, 1))
        rows = [(f"{n}" + " (coached)" * aided, f"{a:z.0f}", f"{b:z.0f}") for n, (a, b, aided) in enumerate(race, 1)]
        card = ("Start", "You", "Agent"), *rows, ("Total", f"{yours:z.0f}", f"{theirs:z.0f}")
        banner = "You win the race" if yours > theirs else "A dead heat" if yours == theirs else "The agent wins"
        mood = "good" if yours >= theirs else "plain"
        return replace(hud, banner=banner, mood=mood, card=card, hints=(("Space", "race again"),))  # type: ignore[arg-type]

    def _detail(self) -> str:
        flight = self.flight
        if self.race is not None and flight is not None:
            start = len(self.race) + (self._heat is not None)
            ghost = flight.ghost
            rival = (
                f" · agent {ghost.scores[min(flight.now, ghost.length)]:z.0f}" if ghost and not flight.rewound else ""
            )
            return f"start {start} of {RACE_STARTS}{rival}"
        if flight is not None and (flight.rewound or flight.assisted):
            return "rewound: does not rank" if flight.rewound else "coached: does not rank"
        return "" if self.best is None else f"best {self.best:z.0f}"

    def _hints(self, flight: Flight) -> Hints:
        if flight.over:
            return ("Space", "next start" if self.race is not None else "try again"), ("Backspace", "rewind")
        return key_hints(self.task) if self.waiting or self.paused else ()
