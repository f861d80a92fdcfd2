"""A mission: a question, a prediction, and stars that measured results earn. docs/missions.md has the format."""

import operator
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from upright.sim.catalogue import get_task
from upright.sim.core.errors import find_name
from upright.sim.core.settings import Settings, setting
from upright.sim.core.task import Task

if TYPE_CHECKING:
    from upright.agents.training.config import RunConfig

FORMAT = 1
OWN_CHAPTER = "Your missions"
Kind = Literal["play", "race", "teach", "train", "build", "sums", "study"]
Results = Mapping[str, float]

# What each kind measures.
MEASURES: dict[Kind, dict[str, str]] = {
    "play": {"score": "Score", "success": "Ended well", "steps": "Steps"},
    "race": {"wins": "Starts won", "score": "Mean score"},
    "teach": {"score": "The clone's score", "episodes": "Episodes shown"},
    "train": {
        "score": "Greedy score at the end",
        "worst": "Worst seed's greedy score at the end",
        "final": "Return at the end",
        "overall": "Average return",
        "shaped": "Your reward at the end",
        "solved": "Seeds that end solved",
        "steps": "Steps to solve, at worst",
        "spent": "Steps taken",
    },
    "build": {
        "score": "Greedy score at the end",
        "worst": "Worst seed's greedy score at the end",
        "parts": "Parts",
        "motors": "Motors",
        "wheels": "Wheels",
    },
    "sums": {"right": "Right answers"},
    "study": {"right": "Right answers"},
}
_COMPARISONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, ">": operator.gt, "<": operator.lt}
_NEED = re.compile(r"\s*([a-z_]+)\s*(>=|<=|==|>|<)\s*([-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*")


def parts_of(need: str) -> tuple[str, str, float]:
    """The measure, comparison and number of a condition such as "score >= 200"."""
    typed = need.lower().replace("≥", ">=").replace("≤", "<=").replace("−", "-")
    if not (found := _NEED.fullmatch(typed)):
        raise ValueError("it should be a measure, a comparison and a number, as in 'score >= 200'")
    return found[1], found[2], float(found[3])


def _one_line(text: str) -> str:
    if "\b" in text or "\f" in text:
        raise ValueError("TOML reads a backslash as an escape. Write the letter itself, or use single quotes")
    return " ".join(text.split())


_Prose = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_one_line)]
_Short = Annotated[_Prose, Field(max_length=200)]
_ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_Need = Annotated[str, AfterValidator(lambda need: parts_of(need) and need)]


class Star(Settings):
    """One star of a mission, and the conditions that earn it."""

    words: _Short
    needs: Annotated[list[_Need], _ONE_OR_MANY, Field(min_length=1)]

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(parts_of(need)[0] for need in self.needs))

    def earned(self, results: Results) -> bool:
        return all(_COMPARISONS[sign](results[name], number) for name, sign, number in map(parts_of, self.needs))


class Prediction(Settings):
    """The question that the player answers before starting."""

    question: _Prose
    choices: list[Annotated[_Short, BeforeValidator(str)]] = Field(min_length=2, max_length=5)
    answer: int  # counting from 1
    # For a training mission: the runs that show the answer, each as a name and the settings that it changes.
    evidence: dict[_Short, dict[str, Any]] = Field({"starting settings": {}}, max_length=3)


class Ask(Settings):
    """A question about a study: which row is highest, or lowest, in some measure."""

    question: _Prose
    measure: Literal["final", "overall", "greedy", "fall", "overestimate", "episodes", "steps", "seconds"]
    pick: Literal["highest", "lowest"] = "highest"
    task: str = ""


class Mission(Settings):
    """The contents of a mission's file."""

    format: int = FORMAT
    title: Annotated[_Prose, Field(max_length=60)]
    chapter: Annotated[_Prose, Field(max_length=60)] = OWN_CHAPTER
    kind: Kind
    question: _Prose
    predict: Prediction
    star: list[Star] = Field(min_length=1, max_length=3)
    hints: Annotated[list[_Prose], _ONE_OR_MANY, Field(max_length=5)] = []  # noqa: RUF012
    why: _Prose
    task: str = ""
    algorithms: Annotated[list[str], _ONE_OR_MANY] = []  # noqa: RUF012 - of several, the player chooses
    preset: Literal["tuned", "textbook"] = "tuned"
    settings: dict[str, Any] = Field(default_factory=dict)
    controls: Annotated[list[str], _ONE_OR_MANY, Field(max_length=8)] = []  # noqa: RUF012
    seeds: int = setting(1, "", 1, 30)
    show: Literal["", "numbers", "inside", "values", "q", "visits", "novelty", "error"] = ""
    diagnose: bool = False  # the starting settings train first, and the player names the fault from their readings
    start: int = setting(-1, "", -1, 2**31)  # the seed of every attempt by hand; -1 draws them
    rival: int = setting(1, "", 1, 5)
    max_parts: int = setting(24, "", 1, 24)
    max_size: float = setting(2.0, "", 0.01, 100)  # of the player's rig, in metres
    sums: Literal["return", "q-update"] = "return"
    study: str = ""
    ask: list[Ask] = Field(default_factory=list, max_length=5)
    solution: dict[str, Any] = Field(default_factory=dict)

    @property
    def trains(self) -> bool:
        return self.kind in ("train", "build")

    @property
    def measures(self) -> list[str]:
        """The names of the measures that its stars depend on."""
        return list(dict.fromkeys(name for star in self.star for name in star.measures))

    def stars(self, results: Results) -> int:
        """The number of stars earned. A star counts only if those before it are earned too."""
        return next((n for n, star in enumerate(self.star) if not star.earned(results)), len(self.star))

    def world(self) -> Task:
        """The mission's task, with its settings."""
        return self.config().task if self.algorithms else get_task(self.task, self.settings)

    def config(self, values: Mapping[str, Any] | None = None) -> "RunConfig":
        """The run that the player's `values` give. One of the values may be an `algorithm`."""
        from upright.agents.training.config import resolve

        values = dict(values or {})
        algorithm = values.pop("algorithm", self.algorithms[0])
        task = get_task(self.task)
        if self.kind == "build" and (key := find_name("rig", self.settings)):  # its goal decides the preset
            task = task.configured({"rig": self.settings[key]})
        return resolve(task, algorithm, self.settings, values, preset=self.preset)
