"""What a stage shows of a learnt model: where it expected the body to be by now, and how it has improved."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from upright.agents.policies.planning import PlanningPolicy
from upright.agents.policies.policy import Policy

from .frame import Frame, Ghost
from .hud import Hud, ModelCard
from .imperfections import as_sensed
from .timeline import Timeline

if TYPE_CHECKING:  # importing it loads numba
    from upright.agents.policies.learnt_model import LearntModel

LEAD_SECONDS = 0.5  # how long ago the predictions on stage were made
MOST_GHOSTS = 5


def _model_of(policy: Policy | None) -> "LearntModel | None":
    if not isinstance(policy, PlanningPolicy):
        return None
    from upright.agents.policies.learnt_model import LearntModel

    return policy.model if isinstance(policy.model, LearntModel) else None


def _lead(model: "LearntModel") -> int:
    """The real steps in `LEAD_SECONDS`, as a whole number of the model's own."""
    return model.hold * max(1, round(LEAD_SECONDS / model.task.step_seconds / model.hold))


def predicted_ghosts(timeline: Timeline, model: "LearntModel") -> list[Ghost]:
    """A ghost for each member: its prediction of the present, from an earlier observation and the actions since."""
    task, now = timeline.episode.task, timeline.now
    steps = min(_lead(model), now - now % model.hold)
    if not steps or timeline.over:
        return []
    actions = task.action_space.batch(timeline.applied[now - steps : now])
    predictions = model.predicted(timeline.observations[now - steps], actions)[:MOST_GHOSTS, -1]
    scene, real = timeline.scene(), timeline.exact[now]
    return [Ghost(as_sensed(task, scene, real, obs), "prediction") for obs in predictions if np.isfinite(obs).all()]


def with_predictions(frame: Frame, timeline: Timeline, policy: Policy | None) -> Frame:
    """A timeline's frame, with the predictions of the policy's model if it has learnt one."""
    model = _model_of(policy)
    return frame if model is None else frame._replace(ghosts=[*frame.ghosts, *predicted_ghosts(timeline, model)])


def with_model_card(hud: Hud, policy: Policy | None) -> Hud:
    """A display, with the card of the policy's model if it has learnt one."""
    if (model := _model_of(policy)) is None:
        return hud
    steps, errors, disagreements = map(tuple, model.checks.T.tolist())
    seconds = _lead(model) * model.task.step_seconds
    return replace(hud, model=ModelCard(f"Predicted {seconds:.2g} s ago", steps, errors, disagreements))
