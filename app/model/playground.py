"""The sandbox on a stage: an agent fights back while the user meddles. Nothing here is scored or learnt from."""

import random
from collections import deque

from ...agents.policy import Policy
from ...sim.arrays import Array
from ...sim.errors import UserError
from ...sim.sandbox import sandbox
from ...sim.scene import blend
from .show import Hints, Hud, Picture

RESTART_SECONDS = 3.0  # after a fall, unless the user is still holding something


class Playground:
    def __init__(self, policy: Policy) -> None:
        if (world := sandbox(policy.task, random.randrange(2**31))) is None:
            raise UserError("The sandbox is built from the carts and the lander, so other environments have none.")
        self.world, self.policy, self.task = world, policy, policy.task
        self.cuts = 0
        self.trail: deque[Array] = deque([world.obs], maxlen=150)
        self._owed = self._fallen_for = 0.0
        self._before = world.scene()

    def restart(self) -> None:
        self.world.restart()
        self._fallen_for, self._before = 0.0, self.world.scene()
        self.trail = deque([self.world.obs], maxlen=150)
        self.cuts += 1

    def advance(self, seconds: float) -> float:
        self._owed += seconds / self.task.step_seconds
        while self._owed >= 1:
            self._owed -= 1
            self._before = self.world.scene()
            self.world.step(self.policy.act(self.world.obs))
            if not self.world.fallen:
                self.trail.append(self.world.obs)
        self._fallen_for = self._fallen_for + seconds if self.world.fallen and not self.world.tether() else 0.0
        if self._fallen_for > RESTART_SECONDS:
            self.restart()
        return seconds

    def picture(self) -> Picture:
        return Picture(blend(self._before, self.world.scene(), self._owed), "agent")

    def hud(self) -> Hud:
        cart: Hints = (("Drag", "the cart or a pole"), ("Right click", "drop a crate"))
        hints: Hints = cart if self.task.family == "cart" else (("Drag", "blow a gust"),)
        return Hud(detail="sandbox: nothing is scored", badge="AGENT", hints=(*hints, ("N", "new start")))
