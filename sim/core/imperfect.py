"""Gives a kind of task an imperfect world."""

from collections.abc import Callable

from .task import Physics, Task

Build = Callable[[Task, int], Physics]


def with_imperfections(build: Build) -> Build:
    """A task's `build`, made to obey `sensor_noise`, `delay`, `vary` and `pushes`. With those off it is unchanged."""

    def imperfect_build(task: Task, count: int) -> Physics:
        if not task.imperfections.change_the_world:
            return build(task, count)
        from .imperfect_physics import ImperfectCompiled, ImperfectCopies  # this loads numba

        return ImperfectCompiled(task, count) if task.batched else ImperfectCopies(task, count)

    return imperfect_build
