"""Who is flying: an agent that starts again and again, a player, or each in turn in the same episode."""

import random
from collections import deque
from collections.abc import Callable

from ...agents.files.replay import Replay
from ...agents.policy import Policy
from ...sim.scene import LanderScene
from ...sim.task import Task
from .crowd import Crowd
from .flight import Flight
from .keys import Keys, key_hints
from .readiness import ready
from .show import Extra, Hints, Hud, Mood, Picture

REST_SECONDS = 1.4  # between an agent's episodes
REWIND_SECONDS = 1.5  # of the task's own time
LEVELS = ("easy", "normal", "real")
_MOODS: dict[bool | None, Mood] = {True: "good", False: "bad", None: "plain"}


class Cockpit:
    def __init__(self, task: Task, keys: Keys, policy: Policy | None = None) -> None:
        self.task, self.keys, self.policy = task, keys, policy
        self.flight: Flight | None = None  # None until the physics is ready
        self.you = False
        self.waiting = False  # for the player's first key
        self.paused = False
        self.level, self.speed = "easy", 1.0
        self.idle_words = ""  # the banner while there is nobody to fly
        self.caption = ""
        self.show_crowd = True
        self.cuts = 0
        self.agent_scores: deque[float] = deque(maxlen=100)
        self.sounds: deque[str] = deque(maxlen=4)
        self.on_replay: Callable[[Replay], None] = lambda _: None
        self._seed = random.randrange(2**31)
        self._script: list[int] | None = None  # a training episode that is being mirrored
        self._crowd: Crowd | None = None

    # What the user can do.

    def new_start(self, seed: int | None = None) -> None:
        self._seed = random.randrange(2**31) if seed is None else seed
        self.show(None)
        self._begin()

    def start_again(self) -> None:
        """The same start, for another policy."""
        self.agent_scores.clear()
        self.new_start(self._seed)

    def show(self, flight: Flight | None) -> None:
        """Put another flight on the stage. One that the player had a hand in is kept, finished or not."""
        self.book()
        self.flight, self._script, self._crowd = flight, None, None
        self.waiting, self.paused = self.you, False
        self.keys.forget_taps()
        self.cuts += 1

    def toggle_pilot(self) -> None:
        """Take the controls at the moment on screen, or hand them back."""
        if self.flight is None or (self.you and self.policy is None):
            return
        self.you = not self.you
        if self.you and self.flight.over:
            self.rewind()
        elif self.you:
            self._claim_present(self.flight)
        self.waiting, self.paused = self.you, False
        self.keys.forget_taps()

    def scrub(self, step: float) -> None:
        if self.flight is not None:
            self.flight.seek(step)
            self.paused, self.waiting = not self.you, self.you
            self.keys.forget_taps()
            self.cuts += 1

    def rewind(self) -> None:
        """Go back to a little before now, which after a crash is just in time to save it."""
        if self.flight is not None:
            self.scrub(max(0, self.flight.now - round(REWIND_SECONDS / self.task.step_seconds)))

    def single_step(self) -> None:
        if self.flight is not None and not self.you:
            self.paused = True
            self._fly(self.flight, self.flight.now + 1 - self.flight.cursor)

    def hold(self, held: bool) -> None:
        """Stop the player's clock, or start it without waiting for a key."""
        self.waiting, self.paused = held, False
        self.keys.forget_taps()
        if not held and self.flight is not None and not self.flight.over:
            self._claim_present(self.flight)

    def let_go(self) -> None:
        """The window lost the keyboard: the player's flight waits for them."""
        self.keys.release_all()
        self.waiting = self.you

    def follow(self, live: tuple[int, list[int]] | None) -> None:
        """Mirror a real training episode, or with None go back to playing the policy."""
        flight = self.flight
        if live is None:
            self._script = None
        elif flight is not None and not (self.you or self.paused or (flight.assisted and not flight.over)):
            seed, actions = live
            if flight.episode.seed != seed or flight.episode.actions != actions[: flight.length]:
                self.show(flight := Flight(self.task, seed, actions[:-1]))
                flight.cursor = flight.length
            self._script = actions

    def book(self) -> None:
        """Count the flight once: as a replay if the player touched it, and otherwise as the agent's score."""
        flight = self.flight
        if flight is None or flight.recorded:
            return
        if flight.touched:
            flight.recorded = True
            self.on_replay(flight.replay(self.level))
        elif flight.episode.done and self._script is None:
            flight.recorded = True
            self.agent_scores.append(flight.episode.score)

    # Time.

    @property
    def under_way(self) -> bool:
        """Whether the player is flying right now."""
        return self.you and self.flight is not None and not (self.waiting or self.paused or self.flight.over)

    @property
    def engine(self) -> int:
        """The lander's action, while it should be heard."""
        if self.flight is None or self.paused or self.waiting or self.flight.over:
            return 0
        return scene.action if isinstance(scene := self.flight.scene(), LanderScene) else 0

    def advance(self, seconds: float) -> float:
        flight = self.flight or self._begin()
        if flight is None:
            return 0.0
        if self.you and (self.waiting or self.paused) and self.keys.touched and not flight.over:
            self.waiting = self.paused = False
            flight = self._claim_present(flight)
        if self.paused or (self.waiting and not flight.over):
            return 0.0
        if flight.over:
            flight.linger(seconds)
            if flight.since_end > REST_SECONDS / min(self.speed, 2) and self._restarts():
                self.new_start()
            return seconds
        seconds *= self.task.clocks[self.level] if self.you else self.speed
        if self._script is not None and not self.you:  # keep up with the run
            seconds *= 1 + max(0, len(self._script) - flight.cursor - 3) / 10
        self._fly(flight, seconds / self.task.step_seconds)
        return seconds

    def _restarts(self) -> bool:
        return self.policy is not None and not self.you and self._script is None

    def _begin(self) -> Flight | None:
        if ready(self.task, self.policy):
            self.flight = Flight(self.task, self._seed)
            if self.policy is not None and self.policy.population and self.show_crowd and self.task.family != "other":
                self._crowd = Crowd(self.policy, self.task, self._seed)
        return self.flight

    def _claim_present(self, flight: Flight) -> Flight:
        """The player cannot fly through steps that have already happened: those become a ghost."""
        if flight.cursor > flight.length - 1 and not flight.recorded:
            return flight
        if not flight.episode.done and not flight.touched and self.policy is not None and self._script is None:
            flight.finish_with(self.policy).recorded = True
        self.book()
        self.flight, self._script = flight.branch(flight.now), None
        return self.flight

    def _fly(self, flight: Flight, steps: float) -> None:
        before, was_over = flight.scenes[flight.now], flight.over
        flight.advance(steps, lambda: self._next_move(flight))
        after = flight.scenes[flight.now]
        if (
            isinstance(before, LanderScene)
            and isinstance(after, LanderScene)
            and sum(after.contacts) > sum(before.contacts)
        ):
            self.sounds.append("touchdown")
        if flight.over and not was_over:
            if (well := flight.episode.ending()[0]) or (well is False and flight.episode.physics.terminated[0]):
                self.sounds.append("success" if well else "crash")
            self._ended(flight)

    def _ended(self, flight: Flight) -> None:
        self.book()

    def _next_move(self, flight: Flight) -> tuple[int, bool] | None:
        if self.you:
            flight.assisted |= self.policy is not None
            return self.keys.action(self.task, flight.length), True
        if self._script is not None and not flight.touched:
            return (self._script[flight.length], False) if flight.length < len(self._script) else None
        return None if self.policy is None else (self.policy.act(flight.observations[-1]), False)

    # What there is to see.

    def picture(self) -> Picture | None:
        if (flight := self.flight) is None:
            return None
        extras = [*self._crowd.at(flight.now)] if self._crowd and self.show_crowd and not self.you else []
        if ghost := flight.ghost:
            moment = flight.cursor + flight.since_end / self.task.step_seconds
            extras.append(Extra(ghost.scene_at(moment), "you" if ghost.touched else "agent"))
        yours = self.you or (flight.length > 0 and flight.yours[min(flight.now, flight.length - 1)] and not self.policy)
        drawn = (flight.episode.seed, flight.episode.actions[: flight.now]) if self.task.family == "other" else None
        return Picture(flight.scene(), "you" if yours else "agent", extras, drawn)

    def hud(self) -> Hud:
        if (flight := self.flight) is None:
            return Hud(banner="Preparing…")
        if not (self.you or self.policy or flight.length):
            return Hud(banner=self.idle_words)
        score, badge = f"{flight.scores[flight.now]:z.0f}", "YOU" if self.you else "AGENT" if self.policy else "REPLAY"
        if flight.over:
            well, why = flight.episode.ending()
            return Hud(score, self._detail(), badge, why, _MOODS[well], hints=self._hints(flight))
        banner = "Paused" if self.paused and self.you else "Press a key to start" if self.waiting else ""
        return Hud(score, self._detail(), badge, banner, hints=self._hints(flight))

    def _detail(self) -> str:
        scores = self.agent_scores
        return self.caption or (f"agent's mean {sum(scores) / len(scores):z.0f} over {len(scores)}" if scores else "")

    def _hints(self, flight: Flight) -> Hints:
        if not self.you:
            return (
                (
                    "Space",
                    "rewind and try to save it" if flight.over and flight.episode.ending()[0] is False else "take over",
                ),
            )
        back: Hints = (("Space", "hand back"),) if self.policy else ()
        if flight.over:
            return ("Backspace", "rewind"), ("N", "new start"), *back
        return (*key_hints(self.task), *back) if self.waiting or self.paused else back
