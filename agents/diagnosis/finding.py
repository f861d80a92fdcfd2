"""One conclusion of a diagnosis."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from upright.sim.core.number_text import significant

# The curves that a finding may point to, besides the keys of the readings.
RETURN = "return"  # of each training episode
GREEDY = "greedy"  # the score of each evaluation
SUCCESS_RATE = "success rate"  # the key of a reading that only outside environments have

STILL_IMPROVING = "still-improving"
TOO_EARLY = "too-early"
WORTH_A_TRY = "worth-a-try"
TITLES = {
    "constant-reward": "The reward never changes",
    "constant-observation": "The observation never changes",
    "action-without-range": "An action has no range",
    "action-without-effect": "An action has no effect",
    "reward-never-found": "The reward was never found",
    "reward-scale": "The rewards are badly scaled",
    "reward-gamed": "The reward is being gamed",
    "values-exploded": "The values exploded",
    "rate-too-high": "The learning rate is too high",
    "updates-too-large": "The updates are too large",
    "rate-too-low": "The learning rate is too low",
    "discount-too-short": "The discount is too short",
    "policy-collapsed": "The policy has collapsed",
    "too-little-exploration": "It explores too little",
    "forgetting": "It forgot what it had learnt",
    "not-learning": "It is not learning",
    "planner-falls-short": "Its plans fall short",
    STILL_IMPROVING: "It is still improving",
    TOO_EARLY: "It is too early to tell",
    WORTH_A_TRY: "It might do better",
}


@dataclass(frozen=True)
class Finding:
    """What is wrong with a run, where to see it, and what to try."""

    kind: str  # a key of `TITLES`
    message: str  # one or two sentences
    curve: str  # `RETURN`, `GREEDY` or the key of a reading
    steps: tuple[int, int]  # the stretch of that curve which shows it
    settings: Mapping[str, Any] = field(default_factory=dict)  # to try, named as `--set` takes them

    @property
    def title(self) -> str:
        return TITLES[self.kind]

    @property
    def is_alarm(self) -> bool:
        """Whether it says that something is wrong."""
        return self.kind not in (STILL_IMPROVING, TOO_EARLY, WORTH_A_TRY)

    @property
    def assignments(self) -> list[str]:
        """Each setting to try, as KEY=VALUE."""
        return [f"{name}={as_typed(value)}" for name, value in self.settings.items()]

    def to_dict(self) -> dict[str, Any]:
        evidence = {"curve": self.curve, "first_step": self.steps[0], "last_step": self.steps[1]}
        return {"kind": self.kind, "message": self.message, "try": dict(self.settings), "evidence": evidence}

    def __str__(self) -> str:
        return f"{self.message} Try {', '.join(self.assignments)}." if self.settings else self.message


def as_typed(value: Any) -> str:
    """A setting's value, as `--set` takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return significant(value, 6) if isinstance(value, float) else str(value).lower()
