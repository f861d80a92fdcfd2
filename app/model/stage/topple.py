"""Topple it: the player spends points on shoves and crates to bring an agent down, and scores what is left."""

import copy
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from upright.agents.policies.policy import Policy
from upright.sim.core.controls import Hints
from upright.sim.core.errors import UserError
from upright.sim.core.sandbox import ShoveSandbox
from upright.sim.core.scene import Point
from upright.sim.core.task import Task

from .hud import Arrow, Hud
from .keyboard import Keyboard
from .sandbox_model import SandboxModel

BUDGET = 100  # points
SHOVE_COST = 30  # at full strength. A weaker shove costs less, in proportion
CRATE_COST = 30
_LEAST_COST = 2  # a weaker shove is taken for a stray click
_CHARGE_SECONDS = 1.0  # for a held key to reach full strength
_AIMING_SPEED = 0.3  # of the clock, while a shove is being aimed
_RECOVERY_SECONDS = 4.0  # the agent has won if it is still up this long after the budget is spent
_CONTROL_SECONDS = 2.0  # a fall does not count if the untouched agent falls within this long as well
_CRATE_HEIGHTS = 0.3, 1.0  # the range of heights above the top from which a crate falls
_DIRECTIONS = {"left": (-1.0, 0.0), "right": (1.0, 0.0), "up": (0.0, 1.0), "down": (0.0, -1.0)}

Result = Literal["toppled", "survived", "fell anyway", "never steady"]


def reason_against(task: Task) -> str:
    """Why Topple it cannot be played on a task, or an empty string if it can."""
    return "" if task.hardest_shove else f"{task.title} has nothing to topple. Try a pole or a lander."


class ToppleGame(SandboxModel):
    """Rounds of Topple it against one agent.

    An untouched copy of the agent plays the same start out of sight, so a fall counts only if the player caused it.
    """

    world: ShoveSandbox

    def __init__(self, policy: Policy, name: str, keys: Keyboard, seed: int | None = None) -> None:
        if reason := reason_against(policy.task):
            raise UserError(reason)
        super().__init__(policy, seed)
        self.name = name
        self.best: int | None = None
        self.on_best: Callable[[int], None] = lambda _: None
        self._keys = keys
        self._control = SandboxModel(copy.deepcopy(policy) if policy.has_memory else policy, self.world.seed)
        self._begin_round()

    def restart(self) -> None:
        super().restart()
        self._control.restart()
        self._begin_round()

    def _begin_round(self) -> None:
        self.points = BUDGET
        self.paused = False
        self.result: Result | None = None
        self._is_new_best = False
        self._moves = Counter[str]()
        self._since_move = 0.0
        self._control_fell = False
        self._pressed_at: Point | None = None
        self._charging = ""  # the direction whose key is held
        self._push: Point | None = None  # the shove being aimed, as a share of the hardest
        self._keys.forget_taps()
        for _ in range(self.task.max_steps):  # a pole that starts hanging is swung up first
            if self.world.steady:
                break
            self.step()
            self._control.step()
        else:
            self.result = "never steady"
        self.sounds.clear()

    # The player's moves.

    @property
    def _can_move(self) -> bool:
        return self.result is None and not self.paused and self.points >= _LEAST_COST

    def press(self, at: Point) -> None:
        if self._can_move:
            self.world.aim(*at)
            self._pressed_at = at
            self._push = 0.0, 0.0

    def move(self, at: Point) -> None:
        if self._pressed_at is not None:
            full = self.world.full_drag
            self._aim((at[0] - self._pressed_at[0]) / full, (at[1] - self._pressed_at[1]) / full)

    def _aim(self, x: float, y: float) -> None:
        """Set the next shove, within full strength and within the points that are left."""
        most = min(1.0, self.points / SHOVE_COST)
        scale = most / max(math.hypot(x, y), most)
        self._push = x * scale, y * scale

    @property
    def _shove_cost(self) -> int:
        return 0 if self._push is None else min(math.ceil(SHOVE_COST * math.hypot(*self._push) - 1e-6), self.points)

    def release(self) -> None:
        if self._push is not None and self._shove_cost >= _LEAST_COST and self._can_move:
            self.world.shove(*(self.task.hardest_shove * share for share in self._push))
            self._pay("shove", self._shove_cost)
            self.sounds.append("shove")
        self.cancel_shove()

    def cancel_shove(self) -> None:
        self.world.stop_aiming()
        self._pressed_at = self._push = None
        self._charging = ""

    def right_click(self, at: Point) -> None:
        if self.world.has_crates and self._can_move and self.points >= CRATE_COST:
            self.cancel_shove()
            lowest, highest = (self.world.top[1] + height for height in _CRATE_HEIGHTS)
            self.world.drop(at[0], min(max(at[1], lowest), highest))
            self._pay("crate", CRATE_COST)

    def _pay(self, move: str, cost: int) -> None:
        self.points -= cost
        self._moves[move] += 1
        self._since_move = 0.0

    def _follow_keys(self, seconds: float) -> None:
        """Build up a shove while an arrow key is held, and let it go with the key. Down drops a crate, if any."""
        held = [key for key in self._keys.directions if key in _DIRECTIONS]
        is_new_press = self._keys.touched
        self._keys.forget_taps()
        if self._charging in held and self._push is not None:
            x, y = _DIRECTIONS[self._charging]
            self._aim(self._push[0] + x * seconds / _CHARGE_SECONDS, self._push[1] + y * seconds / _CHARGE_SECONDS)
        elif self._charging:
            self.release()
        elif held and is_new_press and self._can_move and self._push is None:
            x, y = self.world.top
            if held[-1] == "down" and self.world.has_crates:
                self.right_click((x + 0.08, y))  # a little to one side, so that it glances off
            else:
                self.world.aim(x, y)
                self._charging = held[-1]
                self._push = 0.0, 0.0

    # Time.

    def advance(self, seconds: float) -> float:
        self._follow_keys(seconds)
        if self.paused:
            return 0.0
        if self._push is not None:
            seconds *= _AIMING_SPEED
        for _ in range(self._steps_due(seconds)):
            self.step()
            if self.result is None:
                self._step_control()
                self._since_move += self.task.step_seconds
                self._judge()
        return seconds

    def _step_control(self) -> None:
        self._control.step()
        self._control_fell |= isinstance(self._control.world, ShoveSandbox) and self._control.world.toppled

    def _judge(self) -> None:
        if self.world.toppled:
            for _ in range(round(_CONTROL_SECONDS / self.task.step_seconds)):
                self._step_control()
            self._finish("fell anyway" if self._control_fell else "toppled")
        elif self.world.fallen and not self._moves:  # it has landed while the player only watched
            self.restart()
        elif self.world.fallen or (self.points < _LEAST_COST and self._since_move > _RECOVERY_SECONDS):
            self._finish("survived")

    def _finish(self, result: Result) -> None:
        self.result = result
        self.cancel_shove()
        if result != "toppled":
            self.sounds.append("failure")
            return
        self._is_new_best = self.best is not None and self.points > self.best
        self.sounds.append("milestone" if self._is_new_best else "success")
        if self.best is None or self.points > self.best:
            self.best = self.points
            self.on_best(self.points)

    # What there is to see and hear.

    @property
    def steady_sounds(self) -> tuple[str, ...]:
        return () if self.paused or self.result else super().steady_sounds

    def hud(self) -> Hud:
        detail = "points left" if self.best is None else f"points left · Best {self.best}"
        hud = Hud(str(self.points), detail, f"AGENT · {self.name[:24]}", progress=self.points / BUDGET)
        if self.result is not None:
            return self._with_result(replace(hud, hints=(("Space", "play again"),)))
        if self.paused:
            return replace(hud, banner="Paused", hints=(("Space", "go on"),))
        if self._push is not None:
            x, y = self.world.aimed_at
            end = x + self._push[0] * self.world.full_drag, y + self._push[1] * self.world.full_drag
            return replace(hud, arrow=Arrow((x, y), end, f"−{self._shove_cost}"), hints=self._hints)
        banner = "" if self._moves else "Bring it down for as few points as you can"
        return replace(hud, banner=banner, hints=self._hints)

    @property
    def rules(self) -> str:
        """How to play, in a few sentences."""
        crate = " ↓ drops a crate." if self.world.has_crates else ""
        return (
            "Press on the place to hit, drag the way to shove, and let go. Time slows while you aim.\n\n"
            f"By keyboard, hold an arrow key and let go.{crate}\n\nEach agent has a best score of its own."
        )

    @property
    def _hints(self) -> Hints:
        crate = (("Right click", f"drop a crate ({CRATE_COST})"),) if self.world.has_crates else ()
        return ("Drag", f"shove (up to {SHOVE_COST} points)"), *crate

    def _with_result(self, hud: Hud) -> Hud:
        moves = " and ".join(f"{count} {move}{'' if count == 1 else 's'}" for move, count in self._moves.items())
        if self.result == "toppled":
            cheer = "New best!" if self._is_new_best else ""
            spent = f"{moves} cost {BUDGET - self.points}"
            return replace(hud, banner=f"Toppled: {self.points} points", mood="good", sources=((spent,),), cheer=cheer)
        if self.result == "survived":
            return replace(hud, banner="The agent held on", mood="bad", tip=self.world.topple_tip)
        banner = "It falls without your help" if self.result == "fell anyway" else "This agent does not get upright"
        return replace(hud, banner=banner, mood="bad", tip="That does not count. Try again, or choose a better agent.")
