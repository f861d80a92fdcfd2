"""Trying a design by hand, in its task's sandbox."""

from dataclasses import dataclass
from typing import Any, cast

from upright.agents.policies.policy import Policy
from upright.app.model.stage.frame import Frame, Hud, Readout
from upright.app.model.stage.key_labels import key_labels
from upright.app.model.stage.keyboard import Keyboard
from upright.app.model.stage.sandbox_model import SandboxModel
from upright.sim.core.arrays import Array
from upright.sim.core.controls import KeyPairs
from upright.sim.core.inputs import InputMemory
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task


@dataclass
class _Player:
    """The player, with as much of a policy's interface as a sandbox uses."""

    task: Task
    keys: Keyboard
    last_action: Action | None = None

    @property
    def on_inputs(self) -> "_Player":
        return self

    def new_memory(self) -> InputMemory:
        return InputMemory(None, None)

    def reset(self) -> None:
        self.keys.forget_taps()

    def greedy(self, obs: Array) -> Action | None:
        self.last_action = self.keys.action(self.task, 0, obs)
        return self.last_action


class TryOut(SandboxModel):
    """A sandbox in which the keys work the motors, and the mouse grabs the rig."""

    def __init__(self, task: Task, keys: Keyboard) -> None:
        self._player = _Player(task, keys)
        keys.pair = 0
        super().__init__(cast(Policy, self._player))

    def frame(self) -> Frame:
        return super().frame()._replace(pilot="you")

    def hud(self) -> Hud:
        controls = self.task.controls
        keys = self._player.keys
        action: Any = self._player.last_action
        labels = key_labels(controls, keys, self.frame().scene, action) if isinstance(controls, KeyPairs) else ()
        by_key = tuple(hint for hint in controls.hints if hint[0] != "Drag")  # here the mouse grabs
        return Hud(badge="YOU", hints=(*by_key, *self.world.hints, ("Space", "edit")), key_labels=labels)

    def readout(self) -> Readout:
        return Readout(self.world.obs, (), self._player.last_action)
