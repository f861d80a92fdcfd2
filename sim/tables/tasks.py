"""The five built-in grids, and the user's own."""

from dataclasses import replace
from functools import partial
from typing import Any

from upright.sim.core.controls import Controls
from upright.sim.core.spaces import Discrete, States
from upright.sim.core.task import Physics, Task

from .rules import DIRECTIONS, grid_scene, rules_of
from .scene import GridScene
from .settings import BLANK, GridSettings

SUFFIX = ".grid"
OWN = " (grid)"  # ends the name of a user's grid


def _build(task: Task, count: int) -> Physics:
    from .physics import Grids  # numba loads with the first grid, not with the catalogue

    return Grids(task, count)


def _derived_fields(grid: GridSettings) -> dict[str, Any]:
    starts = sum(cell.kind == "start" for row in grid.cells for cell in row)
    states = States.numbered(len(grid.cells) * len(grid.cells[0]))
    return {"observation_space": states, "discount": grid.discount, "one_start": starts == 1 and not grid.slip}


def _grid(name: str, title: str, idea: str, directions: tuple[str, ...] = tuple(DIRECTIONS), **values: Any) -> Task:
    grid = GridSettings(**values)
    return Task(
        name=name,
        title=title,
        idea=idea,
        params=grid,
        action_space=Discrete(directions, idle=0),
        build=_build,
        goal=lambda _: None,
        rules=lambda grid: rules_of(grid, directions).model,
        derived_fields=_derived_fields,
        scene_type=GridScene,
        has_poses=True,
        success="time at the goal",
        scene_of=partial(grid_scene, directions),
        controls=Controls(
            {direction: directions.index(direction) for direction in directions},
            (("← →", ""), ("↑ ↓", "drive one cell")),
            True,
        ),
        step_seconds=0.16,
        clocks={"real": 1.0},
        map_axes=(0, 0),
        preset_table="tables",
        is_batched=lambda _: True,
        **_derived_fields(grid),
    )


CLIFF = _grid(
    "cliff", "Cliff", "Every step costs 1, and the cliff 100. The shortest way runs along its edge.",
    layout="............/" * 3 + "SCCCCCCCCCC G0", living_cost=1, discount=1, max_steps=500,
)  # fmt: skip
WINDY = _grid(
    "windy", "Windy plain", "A wind blows the rover upwards. Every step costs 1.",
    layout="........../" * 3 + "S...... G0 .." + "/.........." * 3,
    wind="0 0 0 1 1 1 2 2 1 0", living_cost=1, discount=1, max_steps=1000,
)  # fmt: skip
MAZE = _grid(
    "maze", "Maze", "Only the goal pays, and the discount makes it worth getting there soon.",
    layout=".......#G/..#....#./S.#....#./..#....../.....#.../.........", discount=0.95, max_steps=2000,
)  # fmt: skip
LAKE = _grid(
    "lake", "Frozen lake", "On ice, two moves in three go sideways. Keep out of the holes.",
    ("left", "down", "right", "up"),
    layout="SFFF/FHFH/FFFH/HFFG", slip=2 / 3, discount=0.99, max_steps=100,
)  # fmt: skip
ROVER = _grid(
    "rover", "Rover", "One move in five goes sideways. The two exits pay on the way out.",
    layout="...G/.#.X/S...", slip=0.2, discount=0.9, pay_on="leaving", max_steps=100,
)  # fmt: skip
_OWN = _grid("", "", "A grid of your own.", layout=BLANK)
_opened: dict[str, Task] = {}  # the files that have been read, which are their tasks' standard settings


def own_grid(name: str) -> Task:
    """The user's grid of this name, or a blank one if its file has not been read.

    A stored file names its grid, and holds all its settings, so the `.grid` file itself is not needed.
    """
    return _opened.get(name) or replace(_OWN, name=name, title=name.removesuffix(OWN))


def opened_grid(title: str, grid: GridSettings) -> Task:
    """The task for a grid that has just been read from a file. Its settings become that task's standard ones."""
    task = _opened[title + OWN] = own_grid(title + OWN).configured(dict(grid))
    return task
