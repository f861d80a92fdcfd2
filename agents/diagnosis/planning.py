"""The diagnosis of model-predictive control. It learns nothing, so no rule about learning applies to it."""

from .evidence import Evidence
from .finding import GREEDY, Finding

_MOST_ITERATIONS = 20


def only_plans(e: Evidence) -> bool:
    """Whether the run's algorithm plans through the task's own simulator."""
    return "model_gravity" in e.settings


def planner_falls_short(e: Evidence) -> Finding | None:
    """A finished run that missed the solved line. The suspects are a wrong model, and then the planner's settings."""
    if e.solved or not e.outcome or e.survey is None or e.survey.solved_score is None:
        return None
    changed = {name: e.tuned[name] for name, value in e.settings.items() if e.tuned.get(name, value) != value}
    if fix := {name: value for name, value in changed.items() if name.startswith("model_")}:
        cause = "Its model of the physics is wrong."
    elif fix := changed:
        cause = f"It differs from the preset in {', '.join(changed)}."
    else:
        cause = "A longer search may find better plans."
        fix = {"iterations": min(2 * e.settings["iterations"], _MOST_ITERATIONS)}
    message = f"A planner learns nothing, so more steps will not solve the task. {cause}"
    return Finding("planner-falls-short", message, GREEDY, e.whole_span, fix)
