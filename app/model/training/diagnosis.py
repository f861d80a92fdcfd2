"""A run's diagnosis as the window shows it, and the trial of a suggested fix."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from upright.agents.diagnosis.diagnose import diagnose
from upright.agents.diagnosis.evidence import Evidence
from upright.agents.diagnosis.finding import Finding, as_typed
from upright.agents.files.run_names import spelt
from upright.agents.studies.fix_trial import FixTrial, try_fix
from upright.agents.studies.results import StudyResults
from upright.agents.training.config import RunConfig
from upright.app.palette import Palette, mix
from upright.app.report.looks import Style
from upright.app.report.series import Series

CHECK_SECONDS = 1.0  # between diagnoses of a run that is under way
REWORD_SECONDS = 8.0  # a finding's numbers stay as they are for this long, so that it can be read


def fix_words(settings: Mapping[str, Any]) -> str:
    """A finding's settings, as in "learning rate = 0.002, steps = 50,000"."""
    return ", ".join(f"{name.replace('_', ' ')} = {_value_words(value)}" for name, value in settings.items())


def _value_words(value: Any) -> str:
    if isinstance(value, float):
        return as_typed(value)
    return f"{value:,}" if type(value) is int else spelt(value)


class ShownDiagnosis:
    """The findings about one run, of which one is in view. They change seldom, so that the window stays calm."""

    def __init__(self) -> None:
        self.findings: tuple[Finding, ...] = ()
        self._chosen = ""  # the kind that the user has turned to
        self._dismissed: set[str] = set()
        self._checked_at = -math.inf
        self._worded_at = -math.inf

    @property
    def finding(self) -> Finding | None:
        """The finding in view."""
        return next((one for one in self.findings if one.kind == self._chosen), next(iter(self.findings), None))

    def follow(self, evidence: Evidence, now: float, at_rest: bool) -> bool:
        """Take in a run's latest evidence, and return whether the findings changed.

        While the run is paused or over, it is `at_rest`, and they are brought fully up to date.
        """
        if not at_rest and now - self._checked_at < CHECK_SECONDS:
            return False
        self._checked_at = now
        found = tuple(one for one in diagnose(evidence) if one.kind not in self._dismissed)
        same_kinds = [one.kind for one in found] == [one.kind for one in self.findings]
        if found == self.findings or (same_kinds and not at_rest and now - self._worded_at < REWORD_SECONDS):
            return False
        self.findings = found
        self._worded_at = now
        return True

    def turn_to_next(self) -> None:
        if (finding := self.finding) is not None:
            self._chosen = self.findings[(self.findings.index(finding) + 1) % len(self.findings)].kind

    def dismiss(self) -> None:
        """Put the findings away for the rest of the run. One of a new kind will still be shown."""
        self._dismissed |= {one.kind for one in self.findings}
        self.findings = ()


class FixAttempt:
    """The trial of a finding's settings. `work` runs on another thread, and the window reads `results`."""

    def __init__(self, config: RunConfig, finding: Finding) -> None:
        self.config = config
        self.finding = finding
        self.results: StudyResults | None = None  # so far
        self.trial: FixTrial | None = None  # once every run is over

    def tries(self, config: RunConfig, finding: Finding) -> bool:
        """Whether it is the trial of this finding's settings on this run."""
        return (config, finding.settings) == (self.config, self.finding.settings)

    def work(self, cancelled: Callable[[], bool]) -> None:
        def publish(results: StudyResults) -> None:
            self.results = results

        self.trial = try_fix(self.config, self.finding.settings, cancelled=cancelled, on_results=publish)

    def lines(self, palette: Palette) -> list[Series]:
        """Each finished seed's greedy score, the median of the seeds with and without the fix, and the solved line."""
        seeds = []
        medians = []
        looks: tuple[tuple[str, Style], ...] = (palette.muted, "dashed"), (palette.accent, "solid")
        for arm, (colour, style) in zip(self.results.arms if self.results else (), looks, strict=False):
            name = arm.arm.variant
            faint = mix(palette.panel, colour, 0.45)
            for number, summary in enumerate(arm.runs, 1):
                if (table := summary.curves.get("greedy")) is not None:
                    title = f"{name}, seed {number}"
                    seeds.append(Series(title, table[:, 1], table[:, -1], faint, keyed=False, identity=name))
            if (sampled := arm.sampled("greedy", "steps")) is not None:
                steps, scores = sampled
                medians.append(Series(name, steps, np.median(scores, 0), colour, 2, style, identity=name))
        if seeds and (goal := self.config.task.solved_score) is not None:
            ends = np.array([0, max(one.x[-1] for one in seeds)])
            seeds.append(Series("solved", ends, np.full(2, goal), palette.good, style="dotted"))
        return [*seeds, *medians]
