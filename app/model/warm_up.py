"""Compiles the kernels in the background. A first compile takes seconds, and cannot be interrupted."""

import threading
from collections.abc import Callable

from upright.agents.networks.functions import Layers
from upright.agents.policies.policy import Policy
from upright.sim.core.task import Task

_stage_ready = threading.Event()
_slow_tasks_wanted = threading.Event()
_slow_tasks_ready = threading.Event()


def _nothing() -> None:
    pass


def _prepare_slow_tasks(compile_drawing: Callable[[], None]) -> None:
    from upright.agents.training.warm_up import warm_up_slow_tasks

    try:
        warm_up_slow_tasks()
        compile_drawing()
    finally:
        _slow_tasks_ready.set()


def prepare(
    compile_drawing: Callable[[], None] = _nothing, compile_slow_drawing: Callable[[], None] = _nothing
) -> None:
    """Compile the kernels that the stage needs to play and to draw, and then the rest.

    The tasks that compile slowly come last, with what draws them, unless a stage is waiting for one.
    """
    try:
        from upright.agents.training.warm_up import warm_up_all, warm_up_playing

        warm_up_playing()
        compile_drawing()
    finally:
        _stage_ready.set()

    def prepare_slow_tasks_if_wanted() -> None:
        if _slow_tasks_wanted.is_set():
            _prepare_slow_tasks(compile_slow_drawing)

    try:
        warm_up_all(before_each=prepare_slow_tasks_if_wanted)
    finally:
        _prepare_slow_tasks(compile_slow_drawing)


def ready(task: Task, policy: Policy | None = None) -> bool:
    """Whether a policy can play a task without waiting for a compile. A network in Box2D needs no kernel."""
    if task.compiles_slowly or task.imperfections.change_the_world:
        _slow_tasks_wanted.set()
        return _slow_tasks_ready.is_set()
    return _stage_ready.is_set() or (not task.batched and (policy is None or isinstance(policy.actor, Layers)))
