"""The `copy` command."""

from pathlib import Path
from typing import Annotated

import typer

from upright.agents.plugins import copy_algorithm
from upright.agents.support.disk import home


def copy(
    algorithm: Annotated[str, typer.Argument(help="A built-in algorithm, such as dqn.")],
    name: Annotated[str | None, typer.Option(help="The copy's name. The default is my-ALGORITHM.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new .py file. The default is in your plugins folder.")] = None,
) -> None:
    """Copy an algorithm's code as a plugin, for you to change."""
    from upright.agents.algorithms.catalogue import get_algorithm
    from upright.agents.algorithms.copying import suggested_name
    from upright.sim.catalogue import TASKS

    original = get_algorithm(algorithm)
    name = suggested_name(original) if name is None else name
    path = copy_algorithm(algorithm, name, out)
    task = next(one for one in ("cartpole", *TASKS) if not original.unsupported_reason(TASKS[one]))
    loading = "" if path.absolute().parent == home("plugins").absolute() else f' --plugin "{path}"'
    print(f"Saved: {path}")
    print(f"Edit it, and then: upright{loading} train {task} {name}")
