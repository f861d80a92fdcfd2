"""The diagnosis: which rules are asked, and in which order."""

from . import environment
from .evidence import Evidence
from .finding import Finding


def diagnose(evidence: Evidence) -> tuple[Finding, ...]:
    """What is wrong with a run, the likeliest cause first. A run that is going well has no findings."""
    if evidence.solved:
        return ()
    rules = (
        environment.action_without_range,
        environment.constant_reward,
        environment.constant_observation,
        environment.action_without_effect,
        environment.reward_never_found,
    )
    return tuple(finding for rule in rules if (finding := rule(evidence)))
