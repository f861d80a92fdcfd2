"""The three cart tasks."""

from functools import partial

from .cart_rig import COAST, JointedRig, Rig, TwoPoleRig
from .task import Physics, Task, Variable


def _build(task: Task, count: int) -> Physics:
    from .cart_physics import Carts, PymunkCarts  # numba loads with the first cart, not with the catalogue

    return Carts(task, count) if task.batched else PymunkCarts(task, count)


def _goal(rig: Rig) -> float:
    return rig.max_steps * 19 / 20


def _pole(name: str, angle: float, spin: float) -> tuple[Variable, Variable]:
    return Variable(f"{name} angle", "rad", angle), Variable(f"{name} spin", "rad/s", spin)


_CART = (Variable("cart position", "m", 2.4), Variable("cart speed", "m/s", 2.0))
_cart_task = partial(Task, family="cart", actions=("left", "right"), build=_build, goal=_goal, idle_action=COAST)

CARTPOLE = _cart_task(
    name="cartpole",
    title="Cart-pole",
    idea="Push the cart left and right to keep the pole up.",
    params=Rig(),
    variables=(*_CART, *_pole("pole", 0.21, 1.5)),
    clocks={"easy": 0.15, "normal": 0.4, "real": 1.0},
)
TWO_POLES = _cart_task(
    name="two-poles",
    title="Two poles",
    idea="One cart, a long pole and a short one. Keep both up.",
    params=TwoPoleRig(),
    variables=(*_CART, *_pole("long pole", 0.21, 1.5), *_pole("short pole", 0.4, 8.0)),
    clocks={"easy": 0.04, "normal": 0.12, "real": 1.0},
)
JOINTED_POLE = _cart_task(
    name="jointed-pole",
    title="Jointed pole",
    idea="A pole hinged on the tip of another. Keep both up.",
    params=JointedRig(),
    variables=(*_CART, *_pole("lower pole", 0.3, 3.0), *_pole("upper pole", 0.3, 3.0)),
    clocks={"easy": 0.05, "normal": 0.15, "real": 1.0},
)
