"""The built-in rigs, and the user's own."""

import math
from pathlib import Path
from typing import Any

from upright.sim.core.errors import UserError, plain_words
from upright.sim.core.imperfect import with_imperfections
from upright.sim.core.sandbox import Sandbox
from upright.sim.core.task import Physics, Task

from .controls import controls_of
from .design import Design
from .marks import marks_of, scene_of
from .observation import action_space, observation_space
from .planning import PLANNING
from .rig_file import read_rig_text, rig_text
from .scene import RigScene
from .settings import STEP, RigSettings, why_it_cannot_learn

RIG_SUFFIX = ".rig"
OWN_RIG = " (rig)"  # ends the name of a user's rig
DESIGNS = Path(__file__).parents[2] / "assets" / "rigs"
MAX_BYTES = 100_000
_IDEAS = {
    "run": "Go as far to the right as you can.",
    "jump": "Get as high off the ground as you can.",
    "balance": "Stay up for as long as you can.",
    "swing-up": "Swing every rod upright, and hold it still.",
    "land": "Come to rest on the pad, gently and with little fuel.",
}
_SUCCESSES = {
    "run": "good run",
    "jump": "good jump",
    "balance": "full balance",
    "swing-up": "swing-up",
    "land": "landing",
}


@with_imperfections
def _build(task: Task, count: int) -> Physics:
    from .physics import Rigs  # numba loads with the first rig, not with the catalogue

    return Rigs(task, count)


def _sandbox(task: Task, seed: int) -> Sandbox:
    from .sandbox import RigSandbox

    return RigSandbox(task, seed)


def _solved_score(settings: RigSettings) -> float | None:
    """The design's own line, or else one that follows from its goal. Running and jumping have no natural end."""
    design = settings.design
    usual = {"balance": 0.95 * settings.max_steps, "swing-up": 0.7 * settings.max_steps, "land": 70.0}
    return usual.get(design.goal) if design.solved is None else design.solved


def _return_range(settings: RigSettings) -> tuple[float, float]:
    goal = settings.design.goal
    if goal in ("balance", "swing-up"):
        return 0, settings.max_steps
    return (0 if goal == "jump" else -math.inf), (100 if goal == "land" else math.inf)


def _discount(design: Design) -> float:
    """The discount that looks a few swings or falls ahead, so that it suits a rig of any size."""
    seconds = 4 * math.sqrt(design.way_to_pad / 9.81) if design.goal == "land" else 7 * design.time_scale
    return round(1 - STEP / min(max(seconds, 0.5), 6), 3)


def _score_decimals(design: Design) -> int:
    """Enough to show a tenth of the rig's size in a run, and a hundredth in a jump."""
    finest = {"run": design.size / 10, "jump": design.size / 100}.get(design.goal, 1.0)
    return max(-round(math.log10(finest)), 0)


def _hardest_shove(design: Design) -> float:
    """For Topple it. A low, wide rig takes a harder shove than a tall one, and a rig that cannot fall takes none."""
    if design.goal in ("swing-up", "land"):
        return (0.2 if design.goal == "land" else 0.05) * design.usual_speed
    if design.goal != "balance" and not any(part.fragile for part in design.parts):
        return 0.0
    left, bottom, right, top = design.box
    return (0.25 + 0.6 * min((right - left) / (top - bottom), 2)) * design.usual_speed


def _derived_fields(settings: RigSettings) -> dict[str, Any]:
    design = settings.design
    return {
        "idea": design.idea or _IDEAS[design.goal],
        "observation_space": observation_space(design),
        "action_space": action_space(design),
        "controls": controls_of(design),
        "hardest_shove": _hardest_shove(design),
        "is_race": design.goal == "run",
        "score_decimals": _score_decimals(design),
        "success": _SUCCESSES[design.goal],
        "lasts_to_the_limit": design.goal != "land",
        "preset_table": f"rigs rigs-{design.goal}",
        "discount": _discount(design),
        "one_start": not settings.start_noise,
    }


def _rig(name: str, title: str, settings: RigSettings) -> Task:
    return Task(
        name=name,
        title=title,
        params=settings,
        build=_build,
        goal=_solved_score,
        derived_fields=_derived_fields,
        scene_type=RigScene,
        marks=marks_of,
        scene_of=scene_of,
        has_poses=True,
        planning=PLANNING,
        compiles_slowly=True,
        guided=True,
        step_seconds=STEP,
        return_range=_return_range,
        sandbox=_sandbox,
        is_batched=lambda _: True,
        **_derived_fields(settings),
    )


def settings_in(text: str) -> RigSettings:
    """The settings that the text of a `.rig` file gives. A mistake is a `UserError` that begins in lower case."""
    design, given = read_rig_text(text)
    if reason := why_it_cannot_learn(design):
        raise UserError(reason[0].lower() + reason[1:])
    settings = RigSettings(rig=rig_text(design))
    for key, (value, line) in given.items():
        try:
            settings = settings.replace(**{key: value})
        except UserError as error:
            raise UserError(f"on line {line}, {error}") from None
    return settings


def _built_in(name: str) -> Task:
    settings = settings_in((DESIGNS / f"{name}{RIG_SUFFIX}").read_text(encoding="utf-8"))
    return _rig(name, settings.design.title, settings)


RIGS = tuple(map(_built_in, ("hopper", "walker", "crawler", "buggy", "rocket", "acrobot", "triple-swing-up")))
_opened: dict[str, Task] = {}  # the rigs that have been read, which are their tasks' standard settings


def own_rig(name: str) -> Task:
    """The user's rig of this name, or a bare wheel if it has not been read.

    A stored file names its rig, and holds all its settings, so the `.rig` file itself is not needed.
    """
    return _opened.get(name) or _rig(name, name.removesuffix(OWN_RIG), RigSettings())


def opened_rig(name: str, settings: RigSettings) -> Task:
    """The task for a rig that has just been read or built. Its settings become that task's standard ones."""
    task = _opened[name + OWN_RIG] = _rig(name + OWN_RIG, settings.design.title or name, settings)
    return task


def read_rig(path: Path) -> Task:
    """The task that a file describes, named after that file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"it is over the limit of {MAX_BYTES:,} bytes.")
        return opened_rig(path.stem, settings_in(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise UserError(f"Cannot read the rig {path}: it is not UTF-8 text. Save it again as UTF-8.") from None
    except UserError as error:
        raise UserError(f"Cannot read the rig {path}: {error}") from None
    except OSError as error:
        raise UserError(plain_words(error)) from None
