"""The three carts whose poles start upright."""

from functools import partial
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.controls import Carriage, Controls
from upright.sim.core.imperfect import with_imperfections
from upright.sim.core.rewards import Transitions
from upright.sim.core.sandbox import Sandbox
from upright.sim.core.scene import Mark
from upright.sim.core.spaces import Discrete, Variable, Vector
from upright.sim.core.task import Physics, Task

from .coaching import BALANCING
from .planning import planning_with
from .rig import COAST, BalanceRig, JointedRig, TwoPoleRig
from .scene import CartScene
from .swing_rig import SwingRig


@with_imperfections
def _build(task: Task, count: int) -> Physics:
    from .physics import BalancingCarts, PymunkCarts  # numba loads with the first cart, not with the catalogue

    return BalancingCarts(task, count) if task.batched else PymunkCarts(task, count)


def _sandbox(task: Task, seed: int) -> Sandbox:
    from .sandbox import CartSandbox  # and pymunk with the first sandbox

    return CartSandbox(task, seed)


def _is_batched(rig: BalanceRig) -> bool:
    return rig.physics == "equations"


def _reward_function(rig: BalanceRig, obs: Array, actions: Array, next_obs: Array) -> tuple[Array, Array]:
    off_the_track = np.abs(next_obs[:, 0]) > rig.track
    fallen = (np.abs(next_obs[:, 2::2]) > rig.lean_limit).any(axis=1)
    return np.ones(len(obs), np.float32), off_the_track | fallen


def _reward_parts(rig: BalanceRig, steps: Transitions) -> dict[str, Array]:
    after = steps.next_obs.astype(np.float64)
    angle = np.mean((after[:, 2::2] / rig.lean_limit) ** 2, axis=1)
    position = (after[:, 0] / rig.track) ** 2
    effort = steps.actions != COAST
    costs = {
        "angle": (rig.cost_angle, angle),
        "position": (rig.cost_position, position),
        "effort": (rig.cost_effort, effort),
    }
    return {"staying up": steps.rewards} | {name: -cost * size for name, (cost, size) in costs.items() if cost}


def _scene_of(rig: BalanceRig, obs: Array, action: Any) -> CartScene:
    return rig.scene(obs.tolist(), action)


def _marks(scene: CartScene, obs: Array) -> list[Mark]:
    return scene.marks(obs.tolist(), range(len(obs)))


def _carriage(rig: BalanceRig, obs: Array) -> Carriage:
    margin = 0.6  # what the stage shows beyond each end of the track
    return Carriage(obs.item(0), obs.item(1), rig.force / rig.cart_mass, 2 * (rig.track + margin))


def _return_range(rig: BalanceRig | SwingRig) -> tuple[float, float]:
    return 0, rig.max_steps


def _goal(rig: BalanceRig) -> float:
    return rig.max_steps * 19 / 20


def _pole(name: str, angle: float, spin: float) -> tuple[Variable, Variable]:
    return Variable(f"{name} angle", "rad", angle), Variable(f"{name} spin", "rad/s", spin)


_CART = (Variable("cart position", "m", 2.4), Variable("cart speed", "m/s", 2.0))
any_cart_task = partial(
    Task, return_range=_return_range, scene_type=CartScene, sandbox=_sandbox, has_poses=True, lasts_to_the_limit=True
)
_cart_task = partial(
    any_cart_task,
    success="full balance",
    action_space=Discrete(("left", "right"), idle=COAST),
    build=_build,
    goal=_goal,
    controls=Controls({"left": 0, "right": 1}, (("← →", "push"), ("Drag", "move the cart")), carriage=_carriage),
    coaching=BALANCING,
    planning=planning_with(BALANCING.place),
    map_axes=(2, 3),
    reward_parts=_reward_parts,
    reward_function=_reward_function,
    marks=_marks,
    scene_of=_scene_of,
    preset_table="carts",
    is_batched=_is_batched,
)

CARTPOLE = _cart_task(
    name="cartpole",
    title="Cart-pole",
    idea="Push the cart left and right to keep the pole up.",
    params=BalanceRig(),
    observation_space=Vector((*_CART, *_pole("pole", 0.21, 1.5))),
    clocks={"easy": 0.15, "medium": 0.33, "normal": 0.4, "hard": 0.5, "real": 1.0},
    hardest_shove=0.45,
    gentle={"pole_length": 2.0, "gravity": 3.7, "force": 2.0, "fail_angle": 36.0, "track": 3.4, "max_steps": 1000},
)
TWO_POLES = _cart_task(
    name="two-poles",
    title="Two poles",
    idea="One cart, a long pole and a short one. Keep both up.",
    params=TwoPoleRig(),
    observation_space=Vector((*_CART, *_pole("long pole", 0.21, 1.5), *_pole("short pole", 0.4, 8.0))),
    clocks={"easy": 0.04, "medium": 0.09, "normal": 0.12, "real": 1.0},
    hardest_shove=0.12,
)
JOINTED_POLE = _cart_task(
    name="jointed-pole",
    title="Jointed pole",
    idea="A pole hinged on the tip of another. Keep both up.",
    params=JointedRig(),
    observation_space=Vector((*_CART, *_pole("lower pole", 0.3, 3.0), *_pole("upper pole", 0.3, 3.0))),
    clocks={"easy": 0.05, "medium": 0.1, "normal": 0.15, "real": 1.0},
    hardest_shove=0.11,
)
