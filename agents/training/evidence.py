"""Gathering the evidence for a diagnosis, from a run's settings and history or from its folder."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from upright.agents.algorithms.catalogue import Algorithm, get_algorithm
from upright.agents.diagnosis.evidence import Evidence
from upright.agents.diagnosis.survey import survey
from upright.agents.files.run_status import STATUS, read_status
from upright.agents.support.disk import exists, reading
from upright.sim.core.errors import UserError, notify
from upright.sim.core.task import Task

from .config import RunConfig, preset_values
from .evaluator import finish
from .history import History
from .offline import step_name
from .past_run import CONFIG, HISTORY, MAX_BYTES, read_config, read_history_state, read_settings


def tuned_settings(task: Task, algorithm: Algorithm) -> dict[str, Any]:
    """Every setting of an algorithm as the tuned preset has it for a task, and that preset's budget of steps."""
    values = preset_values(task, algorithm, "tuned")
    if task.discount is not None:
        values = values | {"gamma": task.discount}
    own = {name: value for name, value in values.items() if name in algorithm.Settings.model_fields}
    return algorithm.Settings.parse(own).model_dump(mode="json") | {"steps": values.get("steps", 0)}


def gather(config: Mapping[str, Any], history: History, steps: int, outcome: str | None, solved: bool) -> Evidence:
    """The evidence of a run. `config` is as `RunConfig.to_dict` writes it."""
    made = [change for change in config.get("changes", []) if change["step"] <= steps]
    own = [change for change in made if change["name"] in config["settings"]]
    spent = (steps, config["steps"]), (history.episodes.count, config["episodes"])
    algorithm = _loaded_algorithm(config["algorithm"])
    declared = algorithm.Settings.declared() if algorithm else ()
    return Evidence(
        settings=dict(config["settings"]) | {change["name"]: change["value"] for change in own},
        steps=steps,
        progress=min(1.0, max(used / budget for used, budget in spent if budget)),
        outcome=outcome,
        solved=solved,
        episodes=history.episodes.rows,
        evaluations=history.evaluations.rows,
        readings={name: log.rows for name, log in history.diagnostics.items()},
        survey=history.survey,
        tuned=history.tuned,
        limits={one.name: (one.low, one.high) for one in declared if one.low is not None and one.high is not None},
        task_changed_at=max((change["step"] for change in made if change not in own), default=0),
        settings_changed_at=max((change["step"] for change in own), default=0),
        unit=step_name(bool(algorithm and algorithm.plans), "data" in config),
        from_choices="preferences" in config,
    )


def _loaded_algorithm(name: str) -> Algorithm | None:
    """None for a plugin that is not loaded."""
    try:
        return get_algorithm(name)
    except UserError:
        return None


def read_evidence(folder: Path) -> Evidence:
    """The evidence of a stored run. It needs neither the run's environment nor its plugin."""
    if not exists(folder / STATUS):
        cause = "it is not a run folder" if exists(folder) else "there is no such folder"
        raise UserError(f"Cannot diagnose {folder}: {cause}.")
    status = read_status(folder)
    state = read_history_state(folder)
    history = History()
    with reading(folder / HISTORY, "run history", MAX_BYTES):
        history.restore(state)
    outcome = status.state if status.state in ("budget", "solved", "diverged") else None
    values, _ = read_settings(folder / CONFIG)
    with reading(folder / CONFIG, "settings file"):
        evidence = gather(values, history, status.steps, outcome, status.solved)
    return with_survey(evidence, lambda: read_config(folder))


def with_survey(evidence: Evidence, read: Callable[[], RunConfig]) -> Evidence:
    """An earlier release stored neither a survey nor the preset, so these need the config that `read` gives."""
    if evidence.survey or evidence.unit == "update":  # a run from data never has one
        return evidence
    try:
        config = read()
    except UserError as error:
        notify(f"Only the run's curves were checked. {error}")
        return evidence
    live = config.task.params.live()
    task = config.task.configured(
        {one.name: one.value for one in config.changes if one.name in live and one.step <= evidence.steps}
    )
    return replace(evidence, survey=finish(survey(task)), tuned=tuned_settings(task, config.algorithm))
