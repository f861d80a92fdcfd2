"""One visit to a mission: the prediction, the hints taken and the latest results. What matters of it is kept."""

import contextlib
import math
from collections.abc import Callable, Iterator

from upright.agents.course.mission import MEASURES, Mission, Results
from upright.agents.course.mission_file import built_in_missions, key_of, own_missions
from upright.agents.course.progress import Progress, Record, changing
from upright.sim.core.errors import UserError, plain_words

_MEANS = ("score", "final", "overall", "shaped", "spent")


def all_missions() -> list[Mission]:
    return [*built_in_missions().values(), *own_missions().values()]


def stars_text(stars: int, most: int = 3) -> str:
    return "★" * stars + "☆" * (most - stars)


class Attempt:
    def __init__(self, mission: Mission, warn: Callable[[str], object] = print) -> None:
        self.mission, self.key, self._warn = mission, key_of(mission), warn
        self.prediction: int | None = None  # the place of the choice
        self.hints = 0
        self.results: Results | None = None
        self.best = min(Progress.mine().stars(self.key), len(mission.star))
        self.stars = self.best  # of the latest results
        self.tries = 0
        self.explained = False

    @contextlib.contextmanager
    def _record(self) -> Iterator[Record]:
        """A full disk costs the record, and not the game."""
        try:
            with changing() as progress:
                yield progress.missions.setdefault(self.key, Record(title=self.mission.title))
        except (UserError, OSError) as error:
            self._warn(f"Your progress was not saved. {plain_words(error)}")

    @property
    def predicted_well(self) -> bool:
        return self.prediction == self.mission.predict.answer - 1

    @property
    def has_verdict(self) -> bool:
        """A training mission's answer would give its settings away, so that waits for a few tries."""
        return self.explained or self.tries >= (3 if self.mission.kind == "train" else 1)

    def predict(self, choice: int) -> None:
        self.prediction, self.explained = choice, self.best == len(self.mission.star)
        with self._record() as record:
            record.predicted = self.predicted_well if record.predicted is None else record.predicted

    def take_hint(self) -> None:
        """After the last comes the explanation."""
        self.explained |= self.hints == len(self.mission.hints)
        self.hints = min(self.hints + 1, len(self.mission.hints))
        with self._record() as record:
            record.hints = max(record.hints, self.hints)

    def judge(self, results: Results, final: bool = True) -> None:
        """Results that are not `final` earn their stars, but no explanation."""
        self.results, self.stars, self.tries = results, self.mission.stars(results), self.tries + final
        self.best, self.explained = max(self.best, self.stars), self.explained or (final and self.stars > 0)
        with self._record() as record:
            record.stars, record.tries = max(record.stars, self.stars), record.tries + final

    @property
    def figures(self) -> list[tuple[str, str]]:
        """The measures that its stars depend on, in words."""
        mission, results = self.mission, self.results or {}
        names = MEASURES[mission.kind]

        def spelt(name: str, value: float) -> str:
            if name == "success" or not math.isfinite(value):
                return "never" if math.isinf(value) else "–" if math.isnan(value) else "yes" if value else "no"
            enough = (  # so that rounding never seems to earn a star, or to miss one
                digits
                for digits in range(0 if abs(value) >= 100 else 1 if abs(value) >= 2 else 2, 9)
                if mission.stars({**results, name: round(value, digits)}) == self.stars
            )
            shown = f"{round(value, next(enough, 9)):z,.12g}"
            return shown + f" (mean of {mission.seeds} seeds)" * (mission.seeds > 1 and name in _MEANS)

        return [(names[one], spelt(one, results[one])) for one in mission.measures if one in names and results]

    def following(self) -> Mission | None:
        missions = all_missions()
        return next(iter(missions[missions.index(self.mission) + 1 :]), None) if self.mission in missions else None
