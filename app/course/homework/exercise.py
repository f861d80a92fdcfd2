"""An exercise: what a student hands in, the right answer, and the parts that earn points."""

import contextlib
import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.settings import Settings
from upright.sim.core.user_code import Source, blame

from .cases import Case, Rng
from .comparing import draws_for
from .hand_in import Call, Gives, Kind, Wanted
from .results import numbers

CASES_SEED = 16


class Part(Settings):
    """A part of an exercise, which earns all its points or none. It has `cases`, or a `score` within some `steps`."""

    points: float = Field(default=1, gt=0, le=10**6)
    cases: Callable[[Rng], Iterable[Case]] | None = None
    score: float | None = None
    steps: int | None = Field(default=None, ge=1, le=10**9)

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        given = (self.cases is not None, self.score is not None, self.steps is not None)
        if given not in ((True, False, False), (False, True, True)):
            raise ValueError("it needs either 'cases', or both 'score' and 'steps'")
        return self


class Definition(Settings):
    """The names that the teacher's part of an exercise's file defines. docs/homework.md describes them."""

    answer: Any
    cases: Callable[[Rng], Iterable[Case]] | None = None
    accepts: Callable[[Array, Array, dict[str, Any]], Any] | None = None
    agent: Callable[[Callable[..., Any]], Any] | None = None
    ABOUT: str = ""
    ORDER: float = 1000
    HAND_IN: str = ""
    GIVES: Literal["result", "first argument", "draws"] = "result"
    MISTAKES: dict[str, str] = Field(default_factory=dict, max_length=40)
    PARTS: dict[str, Part] = Field(default_factory=dict, max_length=20)
    PRACTICE: bool = False  # it was made by `practice_text`, and has no real answer
    RUN: dict[str, Any] = Field(default_factory=dict)
    SEEDS: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(default=[0, 1, 2], min_length=1, max_length=30)
    SECONDS: float = Field(default=120, ge=1, le=3600)


class Mark(NamedTuple):
    """The verdict on one hand-in, or on one part of it."""

    passed: bool
    message: str
    exercise: str = ""
    line: int = 0
    runs: bool = False  # it gave answers of the right shape, so it can drive an agent
    points: float = 0.0
    printed: str = ""  # the start of what its code printed


@dataclass(frozen=True, eq=False)
class Exercise:
    """Something for a student to write, and what is needed to mark it."""

    name: str
    source: Source  # the teacher's whole file
    starter: str
    purpose: str  # the first line of its docstring
    wanted: Wanted
    definition: Definition

    @property
    def about(self) -> str:
        return self.definition.ABOUT or self.purpose

    @property
    def file_name(self) -> str:
        return f"{self.name.replace('-', '_')}.py"

    @property
    def kind(self) -> Kind:
        return self.wanted.kind

    @property
    def gives(self) -> Gives:
        return self.wanted.gives

    @property
    def arguments(self) -> Sequence[str]:
        """The names of a case's values. A function that draws also gets a generator, which no case holds."""
        return self.wanted.arguments[:-1] if self.gives == "draws" else self.wanted.arguments

    @property
    def trains(self) -> bool:
        """Whether a hand-in can drive an agent."""
        return self.kind != "function" or self.definition.agent is not None

    @property
    def mistakes(self) -> Mapping[str, str]:
        return self.definition.MISTAKES

    @property
    def parts(self) -> Mapping[str, Part]:
        return self.definition.PARTS or {"": Part(cases=self.definition.cases)}

    @property
    def points(self) -> float:
        return sum(part.points for part in self.parts.values())

    @contextlib.contextmanager
    def teachers_code(self) -> Iterator[None]:
        """Turn an error in the exercise's own code into a message for its author."""
        try:
            yield
        except (Exception, SystemExit) as error:
            words = str(error) if isinstance(error, UserError) else blame(error)
            raise UserError(f"The exercise '{self.name}' has a fault of its own. {words}") from error

    @cached_property
    def cases_by_part(self) -> dict[str, list[Case]]:
        """The cases of each part that has any. They are the same for every hand-in."""
        found = {}
        for title, part in self.parts.items():
            if part.cases is not None:
                with self.teachers_code():
                    cases = part.cases(np.random.default_rng(CASES_SEED))
                    found[title] = [self._as_case(case) for case in cases]
                    if not found[title]:
                        raise UserError(f"{part.cases.__name__} gives no case.")
        return found

    def _as_case(self, given: Any) -> Case:
        case = given if isinstance(given, tuple) else (given,)
        if len(case) != len(self.arguments):
            raise UserError(f"Each case should be a tuple of {', '.join(self.arguments)}, but one is {given!r:.80}.")
        return case

    @property
    def cases(self) -> list[Case]:
        return [case for cases in self.cases_by_part.values() for case in cases]

    def expected(self, case: Case, mistakes: Sequence[str] = ()) -> Array:
        """What the right answer gives in a case, or what an answer with these mistakes does."""
        case = copy.deepcopy(case)
        with self.teachers_code():
            result = self.definition.answer(*case, **({"mistakes": mistakes} if mistakes else {}))
            return numbers(case[0] if self.gives == "first argument" else result)

    def call_for(self, case: Case) -> Call:
        """How the student's function is to be called in a case."""
        if self.gives != "draws":
            return Call(case)
        chances = self.expected(case)
        return Call(case, draws=draws_for(chances), actions=len(chances))
