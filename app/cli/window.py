"""The `gui` command."""

from typing import Annotated

import typer

from upright.agents.files.library import find_file
from upright.sim.catalogue import get_task
from upright.sim.core.errors import UserError, match_name

from .common import Assignments, assigned


def gui(
    policy: Annotated[
        str | None, typer.Argument(help="A policy, replay, run, study, rig, mission or exercise.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="The task to show.")] = None,
    assignments: Assignments = None,
    algo: Annotated[str | None, typer.Option(help="The algorithm to choose.")] = None,
    mode: Annotated[
        str | None, typer.Option(help="learn, play, train (starts at once), watch, compare, workshop or teach.")
    ] = None,
    pace: Annotated[str | None, typer.Option(help="step, watch or full.")] = None,
) -> None:
    """Open the window. --set changes the task."""
    from upright.app.gui.shell.display import check_display
    from upright.app.model.launch import MODES, PACES, Launch

    if assignments and not task:
        raise UserError("--set changes a task here, so it needs --task.")
    if algo is not None:
        from upright.agents.algorithms.catalogue import get_algorithm

        algo = get_algorithm(algo).name
    launch = Launch(
        path=find_file(policy) if policy else None,
        task=get_task(task, assigned(assignments), may_import=True) if task else None,
        algorithm=algo,
        mode=match_name(mode, MODES, "mode") if mode else None,
        pace=match_name(pace, PACES, "pace") if pace else None,
    )
    launch.check()
    check_display()
    from upright.app.gui.shell.application import open_window

    raise typer.Exit(open_window(launch))
