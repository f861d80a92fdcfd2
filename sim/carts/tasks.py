"""The three cart tasks."""

import math
from functools import partial

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.controls import Controls
from upright.sim.core.rewards import Transitions
from upright.sim.core.sandbox import Sandbox
from upright.sim.core.scene import Mark
from upright.sim.core.spaces import Discrete, Variable, Vector
from upright.sim.core.task import Physics, Task

from .rig import COAST, PUSHES, JointedRig, Rig, TwoPoleRig
from .scene import RAIL_DEPTH, CartScene


def _build(task: Task, count: int) -> Physics:
    from .physics import Carts, PymunkCarts  # numba loads with the first cart, not with the catalogue

    return Carts(task, count) if task.batched else PymunkCarts(task, count)


def _sandbox(task: Task, seed: int) -> Sandbox:
    from .sandbox import CartSandbox  # and pymunk with the first sandbox

    return CartSandbox(task.params, seed)


def _is_batched(rig: Rig) -> bool:
    return rig.physics == "equations"


def _reward_parts(rig: Rig, steps: Transitions) -> dict[str, Array]:
    after = steps.next_obs.astype(np.float64)
    costs = {
        "angle": (rig.cost_angle, np.mean((after[:, 2::2] / math.radians(rig.fail_angle)) ** 2, axis=1)),
        "position": (rig.cost_position, (after[:, 0] / rig.track) ** 2),
        "effort": (rig.cost_effort, steps.actions != COAST),
    }
    return {"staying up": steps.rewards} | {name: -cost * size for name, (cost, size) in costs.items() if cost}


def _scene_of(rig: Rig, obs: Array, action: int | None) -> CartScene:
    return rig.scene(obs.tolist(), 0 if action is None else PUSHES[action])


def _marks(scene: CartScene, obs: Array) -> list[Mark]:
    """An arrow shows how far the cart or a pole would go in a quarter of a second."""
    x, below = scene.x, -RAIL_DEPTH - 0.2
    marks = [Mark(0, "distance", (0, below), (x, below)), Mark(1, "speed", (x, -0.11), (x + obs.item(1) / 4, -0.11))]
    for index, ((hinge, tip), angle, length) in enumerate(zip(scene.rods, scene.angles, scene.lengths, strict=True)):
        marks.append(Mark(2 + 2 * index, "angle", hinge, (hinge[0], hinge[1] + 0.62 * max(length, 0.4)), -angle))
        marks.append(Mark(3 + 2 * index, "spin", hinge, tip, -obs.item(3 + 2 * index) / 4))
    return marks


def _return_range(rig: Rig) -> tuple[float, float]:
    return 0, rig.max_steps


def _goal(rig: Rig) -> float:
    return rig.max_steps * 19 / 20


def _pole(name: str, angle: float, spin: float) -> tuple[Variable, Variable]:
    return Variable(f"{name} angle", "rad", angle), Variable(f"{name} spin", "rad/s", spin)


_CART = (Variable("cart position", "m", 2.4), Variable("cart speed", "m/s", 2.0))
_cart_task = partial(
    Task,
    action_space=Discrete(("left", "right"), idle=COAST),
    build=_build,
    goal=_goal,
    return_range=_return_range,
    scene_type=CartScene,
    controls=Controls({"left": 0, "right": 1}, (("← →", "push"),)),
    map_axes=(2, 3),
    reward_parts=_reward_parts,
    marks=_marks,
    scene_of=_scene_of,
    sandbox=_sandbox,
    preset_table="carts",
    is_batched=_is_batched,
    compiled=True,
)

CARTPOLE = _cart_task(
    name="cartpole",
    title="Cart-pole",
    idea="Push the cart left and right to keep the pole up.",
    params=Rig(),
    observation_space=Vector((*_CART, *_pole("pole", 0.21, 1.5))),
    clocks={"easy": 0.15, "normal": 0.4, "real": 1.0},
)
TWO_POLES = _cart_task(
    name="two-poles",
    title="Two poles",
    idea="One cart, a long pole and a short one. Keep both up.",
    params=TwoPoleRig(),
    observation_space=Vector((*_CART, *_pole("long pole", 0.21, 1.5), *_pole("short pole", 0.4, 8.0))),
    clocks={"easy": 0.04, "normal": 0.12, "real": 1.0},
)
JOINTED_POLE = _cart_task(
    name="jointed-pole",
    title="Jointed pole",
    idea="A pole hinged on the tip of another. Keep both up.",
    params=JointedRig(),
    observation_space=Vector((*_CART, *_pole("lower pole", 0.3, 3.0), *_pole("upper pole", 0.3, 3.0))),
    clocks={"easy": 0.05, "normal": 0.15, "real": 1.0},
)
