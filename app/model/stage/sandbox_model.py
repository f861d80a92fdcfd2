"""The sandbox on a stage: an agent acts while the user pushes it about. Nothing is learnt from it."""

import secrets
from collections import deque
from typing import TYPE_CHECKING, Any, cast

from upright.agents.policies.planning import PlanningPolicy
from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError
from upright.sim.core.scene import Point

from .foresight import Foresight, PlannerChanges, Thought, thinking_time
from .frame import Frame, Ghost, Hud, Readout
from .imperfections import as_sensed

if TYPE_CHECKING:
    from upright.sim.core.imperfect_physics import Disturbances

RESTART_SECONDS = 3.0  # after a fall, unless the user is still holding something


class SandboxModel:
    """A policy acting in its task's sandbox.

    Its sensor noise and its delay are those of its task. The user's sliders and mouse replace `vary` and `pushes`.
    """

    def __init__(self, policy: Policy, seed: int | None = None) -> None:
        if policy.task.sandbox is None:
            raise UserError(f"{policy.task.title} has no sandbox.")
        world = policy.task.sandbox(policy.task.perfect, secrets.randbits(31) if seed is None else seed)
        self.world = world
        self.policy = policy
        self.task = policy.task
        self.cuts = 0
        self.sounds: deque[str] = deque(maxlen=4)
        self._owed = 0.0  # steps that are due and not yet taken
        self.planner_changes = PlannerChanges()
        self._memory = policy.new_memory()
        self._disturbances: Disturbances | None = None
        if self.task.imperfections.sensor_noise or self.task.imperfections.delay:
            from upright.sim.core import imperfect_physics  # this loads numba

            self._disturbances = imperfect_physics.Disturbances(self.task, 1)
        self._begin()

    def _begin(self) -> None:
        self._fallen_for = 0.0
        self._before = self.world.scene()
        self.policy.on_inputs.reset()
        self._memory.reset()
        self.foresight = Foresight(self.policy) if isinstance(self.policy, PlanningPolicy) else None
        self._planned: Any = self.task.action_space.idle  # the last action of a policy that plans
        if self._disturbances is not None:
            self._disturbances.begin(0, self.world.seed)
        self._sense()
        self.trail: deque[Array] = deque([self._inputs], maxlen=150)  # of the policy's inputs

    def _sense(self) -> None:
        exact = self.world.obs
        self._sensed = exact if self._disturbances is None else self._disturbances.sensed(0, exact)
        self._inputs = self._memory.see(self._sensed)

    def restart(self) -> None:
        self.world.restart()
        self._begin()
        self.cuts += 1

    def advance(self, seconds: float) -> float:
        in_time = thinking_time(self.policy)
        for _ in range(self._steps_due(seconds)):
            if in_time():
                self.step()
        self._fallen_for = self._fallen_for + seconds if self.world.fallen and not self.world.tether() else 0.0
        if self._fallen_for > RESTART_SECONDS:
            self.restart()
        return seconds

    def _steps_due(self, seconds: float) -> int:
        """Let simulated time pass, and return how many whole steps have become due."""
        steps, self._owed = divmod(self._owed + seconds / self.task.step_seconds, 1)
        return int(steps)

    def step(self) -> None:
        """Take one of the agent's steps, and queue its sounds."""
        world = self.world
        had_failed = world.failed
        self._before = world.scene()
        action = self.policy.on_inputs.greedy(self._inputs) if self.foresight is None else self._plan(self.foresight)
        self._memory.acted(action)
        world.step(action if self._disturbances is None else self._disturbances.advance(0, action))
        self._sense()
        scene = world.scene()
        self.sounds.extend(scene.sounds_since(self._before))
        if world.failed and not had_failed:
            self.sounds.append(scene.failure_sound)
        if not world.fallen:
            self.trail.append(self._inputs)

    def _plan(self, foresight: Foresight) -> Any:
        """The next action of a policy that plans. Only its latest search is kept, since there is no going back."""
        if not self.world.fallen:
            foresight.controller.see(self._sensed[None])
            self._planned = foresight.decide(cast(PlanningPolicy, self.planner_changes.applied(self.policy)))
            foresight.controller.acted(self.task.action_space.batch([self._planned]))
            foresight.thoughts = dict([foresight.thoughts.popitem()])
        return self._planned

    @property
    def thought(self) -> Thought | None:
        """The search that a policy that plans is following."""
        if self.foresight is None or self.world.fallen:
            return None
        return self.foresight.thought_at(self.foresight.controller.steps)

    @property
    def steady_sounds(self) -> tuple[str, ...]:
        return self._before.steady_sounds

    # The mouse, at points of the world.

    def press(self, at: Point) -> None:
        self.world.grab(*at)

    def move(self, at: Point) -> None:
        self.world.drag(*at)

    def release(self) -> None:
        self.world.release()

    def right_click(self, at: Point) -> None:
        self.world.drop(*at)

    # What there is to see.

    def frame(self) -> Frame:
        scene = self.world.scene().blended(self._before, self._owed)
        imagined = None if self.foresight is None else self.foresight.picture_of(self.thought)
        frame = Frame(scene, "agent", imagined=imagined)
        if self.world.fallen or not self.task.imperfections.sensor_noise:
            return frame
        return frame._replace(ghosts=[Ghost(as_sensed(self.task, scene, self.world.obs, self._sensed), "belief")])

    def hud(self) -> Hud:
        return Hud(detail="Sandbox: nothing is scored", badge="AGENT", hints=(*self.world.hints, ("N", "new start")))

    def readout(self) -> Readout:
        obs = self._sensed
        chosen = self.policy.on_inputs.greedy(self._inputs) if self.foresight is None else self._planned
        action = self.task.action_space.checked(chosen)
        return Readout(obs, () if self.world.fallen else self.task.marks(self.frame().scene, obs), action)
