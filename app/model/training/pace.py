"""How fast a run may go in the window. A pace decides only when work happens, never what is learnt."""

from dataclasses import replace

from upright.agents.training.config import RunConfig
from upright.agents.training.expectations import expectation
from upright.agents.training.run import Run

WATCH_SECONDS = 30.0  # for a run to solve its task, or for one that is not expected to, to spend its budget
AFTER_SOLVING_SECONDS = 15.0  # for a whole budget, once the task is solved
EVALUATIONS_IN_A_SHOW = 20
_FEWEST_STEPS_BETWEEN_EVALUATIONS = 25


def _usual_steps(config: RunConfig) -> int | None:
    """The steps in which such a run usually solves its task, if that is within its budget."""
    is_measured = config.preset == "tuned" and not config.options.data
    usual = expectation(config.task.name, config.algorithm.name) if is_measured else None
    if usual is None or not usual.steps or usual.steps > config.options.steps:
        return None
    return usual.steps


def with_enough_evaluations(config: RunConfig) -> RunConfig:
    """The same run, evaluated often enough for its greedy curve to show how it learns. It learns just the same."""
    steps = _usual_steps(config) or config.options.steps
    if not steps or config.algorithm.plans or config.algorithm.looks_ahead or not config.task.quick.batched:
        return config
    gap = min(config.options.eval_every, max(steps // EVALUATIONS_IN_A_SHOW, _FEWEST_STEPS_BETWEEN_EVALUATIONS))
    return replace(config, options=config.options.replace(eval_every=gap))


def watch_rate(run: Run) -> float:
    """The steps a second at the Slow pace."""
    options = run.config.options
    if run.learner.plans and run.task.model:  # four sweeps a second at first, and then ever more
        return 4 * len(run.task.model.states) * max(1, run.ticks / 12)
    if run.learner.looks_ahead and not options.steps:  # a few episodes, with nothing to wait for
        return 2 / run.task.step_seconds
    if not options.steps:
        lengths = run.episodes["length"][-20:]
        return options.episodes * (float(lengths.mean()) if len(lengths) else 20) / WATCH_SECONDS
    if run.solved:
        return options.steps / AFTER_SOLVING_SECONDS
    if (usual := _usual_steps(run.config)) is None:
        return options.steps / WATCH_SECONDS
    late = max(1.0, run.steps / usual)  # an unlucky run speeds up rather than drag on
    return late**4 * usual / WATCH_SECONDS


def expected_share(run: Run) -> float:
    """How far a run at the Slow pace has got towards where it is expected to stop. It nears 1 if the run is late."""
    usual = _usual_steps(run.config)
    if usual is None or run.solved:
        return run.progress
    return max(run.progress, 0.9 * run.steps / usual if run.steps < usual else 1 - 0.1 * usual / run.steps)
