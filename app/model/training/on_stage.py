"""Which of a run's policies is on the stage."""

from upright.agents.algorithms.views.terms import counted
from upright.agents.training.history import Snapshot
from upright.app.model.library_names import plain_score
from upright.app.model.stage.playback import Playback

from .curves import moment_caption
from .trainer import Progress


def _learning_caption(progress: Progress) -> str:
    if progress.live:
        return "a real training episode"
    if not progress.curves.config.plays:
        return f"after {counted(progress.steps, progress.curves.config.step_name)}"
    if progress.curves.config.algorithm.few_episodes:
        return f"after {counted(progress.steps, 'real step')}"
    return f"after {counted(len(progress.curves.episodes), 'episode')}"


def put_on_stage(playback: Playback, progress: Progress, moment: Snapshot | None) -> bool:
    """Show the agent of a past moment, the present one, or after the run its best. Returns whether it explores."""
    finished = progress.state in ("finished", "unsaved")
    if moment:
        playback.pilot.policy = moment.policy
        playback.caption = moment_caption(moment)
    elif finished:
        playback.pilot.policy = progress.best
        playback.caption = f"best agent of the run: {plain_score(progress.best)}"
    else:
        playback.pilot.policy = progress.policy
        playback.caption = _learning_caption(progress)
    learning = not (moment or finished)
    playback.follow(progress.live if learning else None)
    return learning and not progress.curves.config.options.data
