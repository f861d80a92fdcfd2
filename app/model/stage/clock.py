"""How fast a stage's time passes."""

from dataclasses import dataclass

from upright.sim.core.task import Task

LEVELS = ("easy", "normal", "real")


@dataclass
class Clock:
    level: str = LEVELS[0]  # slows it for a player
    speed: float = 1.0  # for an agent
    paused: bool = False
    waiting: bool = False  # for the player's first key

    @property
    def stopped(self) -> bool:
        return self.paused or self.waiting

    def rate(self, task: Task, by_hand: bool) -> float:
        """The task's seconds in each real one."""
        return task.clocks[task.level(self.level)] if by_hand else self.speed
