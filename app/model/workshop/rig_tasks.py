"""Drafts as tasks, and what keeps one from being a task."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from upright.agents.support.disk import file_name
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task
from upright.sim.rigs.design import Design
from upright.sim.rigs.settings import RigSettings, why_it_cannot_learn
from upright.sim.rigs.tasks import OWN_RIG, RIGS, opened_rig, settings_in

from .design_folder import designs_folder, saved_designs
from .draft import Draft
from .geometry import clearance, on_the_ground

_MOST_DESIGNS_AS_TASKS = 10
_NEGLIGIBLE_MOTOR = 1e-12


def is_rig(task: Task) -> bool:
    return isinstance(task.params, RigSettings)


def _fragile_part_on_the_ground(design: Design) -> str:
    standing = on_the_ground(design) if design.is_free and design.goal != "land" else design
    for part in standing.parts if design.ground else ():
        if part.fragile and clearance(replace(standing, parts=(part,))) < 1e-3 * design.size:
            return part.name
    return ""


def _how_to_drive(design: Design) -> str:
    if design.goal == "land":
        return "Click a rod, and tick Thruster."
    if design.goal == "swing-up" and design.is_free and len(design.parts) == 1:
        return "Click the body, and choose Hinge to make it a pendulum."
    return "Add a leg or a wheel, or give a part a motor or a thruster."


def obstacle(design: Design) -> str:
    """Why a design cannot learn its goal, and what to do about it. It is empty if the design can."""
    if not design.parts:
        return "There is nothing to train yet. Drag out a rod for the body."
    if not design.actuators:
        return f"Nothing can move it yet. {_how_to_drive(design)}"
    if design.goal in ("jump", "land") and not design.ground:
        return f"To {design.goal}, it needs a ground. Turn that on under World."
    if design.goal in ("run", "jump", "land") and not design.is_free:
        can_slide = design.goal == "run" and design.parts[0].joint == "slide"
        if not can_slide:
            return f"It is fixed to the world, so it cannot {design.goal}. Set its first part free, or change the goal."
    if design.is_free and not design.ground and not any(part.thrust for part in design.parts):
        return "With no ground it would fall for ever. Turn the ground on, or fix its first part to the world."
    if name := _fragile_part_on_the_ground(design):
        return f"The part '{name}' must not touch the ground, but it starts on the ground."
    return why_it_cannot_learn(design)


def task_of(draft: Draft) -> Task:
    """The task that a draft describes, or a `UserError` that says why it has none."""
    if reason := obstacle(draft.design):
        raise UserError(reason)
    if (built_in := draft.built_in) is not None and built_in.title == draft.design.title:
        return built_in
    return opened_rig(file_name(draft.design.title) or "design", settings_in(draft.text))


def task_to_try(draft: Draft) -> Task:
    """A task for trying a draft by hand, which needs no goal that it could reach and no motor."""
    design = replace(draft.design, goal="run") if why_it_cannot_learn(draft.design) else draft.design
    jointed = [place for place, part in enumerate(design.parts) if part.joint in ("hinge", "slide")]
    if jointed and not design.actuators:  # a task must have an action
        parts = list(design.parts)
        parts[jointed[0]] = replace(parts[jointed[0]], motor=_NEGLIGIBLE_MOTOR)
        design = replace(design, parts=tuple(parts))
    if why_it_cannot_learn(design):
        raise UserError(obstacle(design))
    settings = settings_in(replace(draft, design=design).text).replace(start_noise=0)
    return replace(RIGS[0].configured(dict(settings)), name=design.title + OWN_RIG, title=design.title)


def restored_task(name: str, settings: Mapping[str, Any]) -> Task:
    """The user's rig of this name, from all its settings."""
    return opened_rig(name.removesuffix(OWN_RIG), RigSettings.parse(settings))


def designs_as_tasks() -> list[Task]:
    """The user's latest designs that can learn. Of those with the same title, it has only the latest."""
    tasks: dict[str, Task] = {}
    for draft in saved_designs(designs_folder(), _MOST_DESIGNS_AS_TASKS).values():
        name = file_name(draft.design.title)
        if name not in tasks and draft.built_in is None:
            with contextlib.suppress(UserError):
                tasks[name] = task_of(draft)
    return list(tasks.values())
