"""One visit to a mission: the prediction, the hints taken and the latest results."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence

from upright.app.course.mission import MEASURES, Mission, Results
from upright.app.course.mission_file import built_in_missions, key_of, own_missions
from upright.app.course.progress import Progress, Record, changing
from upright.sim.core.errors import UserError, plain_words
from upright.sim.core.number_text import scientific

_MEANS = ("score", "final", "overall", "shaped", "spent")
_OF_THE_DESIGN = ("parts", "motors", "wheels")  # no run is needed to measure these


def all_missions() -> list[Mission]:
    """The built-in missions, and then the user's own."""
    return [*built_in_missions().values(), *own_missions().values()]


def stars_text(stars: int, most: int = 3) -> str:
    return "★" * stars + "☆" * (most - stars)


def up_next(missions: Sequence[Mission], progress: Progress) -> Mission:
    """The mission to suggest: the first without a star, counting on from the last one begun that has a star.

    Once all have a star, it is the first with a star still to earn.
    """
    keys = [key_of(one) for one in missions]
    starred = [key for key in progress.missions if key in keys and progress.stars(key)]
    start = keys.index(starred[-1]) + 1 if starred else 0
    in_turn = [*missions[start:], *missions[:start]]
    untried = [one for one in in_turn if not progress.stars(key_of(one))]
    unfinished = [one for one in in_turn if progress.stars(key_of(one)) < len(one.star)]
    return (untried or unfinished or missions)[0]


def figure_text(mission: Mission, results: Results, name: str) -> str:
    """One measure in words. It has enough digits that rounding never seems to earn a star, or to miss one."""
    value = results[name]
    if math.isinf(value):
        return "never"
    if math.isnan(value):
        return "–"
    if abs(value) >= 1e9:
        return scientific(value)
    if name == "success":
        return "yes" if value else "no"
    digits = 0 if abs(value) >= 100 else 1
    if abs(value) < 2:
        digits = 2
    while digits < 9 and mission.stars({**results, name: round(value, digits)}) != mission.stars(results):
        digits += 1
    return f"{round(value, digits):z,.12g}"


class Attempt:
    """One visit to a mission. Whatever it earns is added to the user's stored progress."""

    def __init__(self, mission: Mission, warn: Callable[[str], object] = print) -> None:
        self.mission = mission
        self.key = key_of(mission)
        self._warn = warn
        self.prediction: int | None = None  # the index of the chosen answer
        self.hints = 0
        self.results: Results | None = None
        self.evidence: dict[str, Results] = {}  # of the runs that test the prediction, once they are over
        self.best = min(Progress.mine().stars(self.key), len(mission.star))
        self.stars = self.best  # of the latest results
        self.tries = 0
        self.explained = False
        self.diagnosed = False  # whether the player has asked for the diagnosis

    @contextlib.contextmanager
    def _record(self) -> Iterator[Record]:
        """The stored record of this mission, to change. If it cannot be saved, the player is warned and plays on."""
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
        """Whether to show the prediction's answer. In a training mission it is a strong hint, so it waits longer."""
        return self.explained or self.diagnosed or self.tries >= (3 if self.mission.trains else 1)

    def predict(self, choice: int) -> None:
        self.prediction = choice
        self.explained = self.best == len(self.mission.star)
        with self._record() as record:
            record.predicted = self.predicted_well if record.predicted is None else record.predicted

    def take_hint(self) -> None:
        """Show the next hint, or after the last hint the explanation."""
        self.explained |= self.hints == len(self.mission.hints)
        self.hints = min(self.hints + 1, len(self.mission.hints))
        with self._record() as record:
            record.hints = max(record.hints, self.hints)

    def judge(self, results: Results, final: bool = True) -> None:
        """Award stars for these results. Those that are not `final` do not bring on the explanation."""
        self.results = results
        self.stars = self.mission.stars(results)
        self.tries += final
        self.best = max(self.best, self.stars)
        self.explained = self.explained or (final and self.stars > 0)
        with self._record() as record:
            record.stars = max(record.stars, self.stars)
            record.tries = record.tries + final

    @property
    def figures(self) -> list[tuple[str, str]]:
        """The name and the latest value, in words, of each measure that the stars depend on."""
        mission = self.mission
        figures = []
        if not self.results:
            return []
        for name in mission.measures:
            if name in MEASURES[mission.kind]:
                text = figure_text(mission, self.results, name)
                if mission.seeds > 1 and name in _MEANS:
                    text += f" (mean of {mission.seeds} seeds)"
                figures.append((MEASURES[mission.kind][name], text))
        return figures

    @property
    def verdict(self) -> str:
        """The prediction's question and its answer, or nothing until that is due."""
        if self.prediction is None or not self.has_verdict:
            return ""
        predict = self.mission.predict
        right = predict.choices[predict.answer - 1]
        hit, miss = ("You found it", "You said") if self.mission.diagnose else ("You predicted it", "You predicted")
        if self.predicted_well:
            lines = [predict.question, f"✓ {hit}: {right}"]
        else:
            lines = [predict.question, f"✗ {miss}: {predict.choices[self.prediction]}", f"In fact: {right}"]
        return "\n".join(lines)

    @property
    def evidence_text(self) -> str:
        """A line for each run that tests the prediction, with the measures of the first star."""
        mission = self.mission
        names = MEASURES[self.mission.kind]
        measures = [name for name in mission.star[0].measures if name in names and name not in _OF_THE_DESIGN] or [
            "score"
        ]
        lines = []
        for title, results in self.evidence.items():
            figures = (f"{names[name].lower()} {figure_text(mission, results, name)}" for name in measures)
            lines.append(f"{title[:1].upper()}{title[1:]}: {', '.join(figures)}")
        if len(self.evidence) < len(mission.predict.evidence):
            lines.append("Training the runs that test it…")
        return "\n".join(lines)

    def following(self) -> Mission | None:
        """The next mission, or None after the last."""
        missions = all_missions()
        return next(iter(missions[missions.index(self.mission) + 1 :]), None) if self.mission in missions else None
