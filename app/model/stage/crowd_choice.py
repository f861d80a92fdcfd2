"""Which other episodes, if any, play beside the one on stage."""

from collections.abc import Sequence
from typing import Literal

from upright.agents.policies.planning import PlanningPolicy
from upright.agents.policies.policy import Policy
from upright.app.model.warm_up import ready
from upright.sim.core.task import Task

from .crowd import Crowd
from .swarm import Episodes, Formation, Generations, Group, Swarm, can_swarm, group_size_of

CrowdKind = Literal["none", "swarm", "generations"]
_MOST_WAIT_SECONDS = 4.0  # for the stragglers, once the episode on stage is over


class CrowdChoice:
    """A stage's choice of crowd, and the episodes of that crowd.

    A policy that is `learning` gets a swarm that explores and never stops. Any other gets a formation of greedy
    episodes, which sets off again with each episode on stage, as do a run's `generations`. In a race, a swarm also
    sets off again with each episode on stage, and so does the group that takes its place while GRPO learns.
    Outside a race, a group that has ended does not wait for that.
    """

    def __init__(self) -> None:
        self.kind: CrowdKind = "none"
        self.learning = False
        self.generations: Sequence[Policy] = ()
        self._episodes: Episodes | None = None
        self._made_for: tuple[object, ...] = ()

    def _new_episodes(self, wanted: type[Episodes] | None, task: Task, seed: int, policy: Policy) -> Episodes | None:
        if wanted is Group:
            return Group(task, seed, group_size_of(policy), loops=not task.is_race)
        if wanted is Generations:
            return Generations(task, seed, self.generations)
        if wanted is Formation:
            return Formation(task, seed)
        return Swarm(task, seed) if wanted else None

    def _wanted(self, task: Task, policy: Policy) -> type[Episodes] | None:
        if self.kind == "none" or not (can_swarm(task) and ready(task.quick)):
            return None
        if isinstance(policy, PlanningPolicy):  # its futures are its crowd
            return None
        if self.kind == "generations" and self.generations:
            return Generations
        if not self.learning:
            return Formation
        return Group if group_size_of(policy) else Swarm

    def advance(self, task: Task, seed: int, policy: Policy, seconds: float, elapsed: float = 0.0) -> None:
        """Let simulated time pass, beside the episode that has this seed and has lasted for `elapsed` seconds."""
        wanted = self._wanted(task, policy)
        made_for = wanted, task.name, task.params, seed, policy.population is None
        swarm = self._episodes if isinstance(self._episodes, Swarm) and made_for[1:] == self._made_for[1:] else None
        if swarm is not None and wanted in (Swarm, Formation):  # when learning stops, its episodes still finish
            swarm.finishing = wanted is Formation
        elif made_for != self._made_for:
            self._made_for = made_for
            self._episodes = self._new_episodes(wanted, task, seed, policy)
        if self._episodes is not None:
            behind = max(elapsed - self._episodes.seconds, 0.0) if task.is_race else 0.0  # if it joined a race late
            self._episodes.advance(seconds + behind, policy)

    def clear(self) -> None:
        self._episodes = None
        self._made_for = ()

    @property
    def is_exploring(self) -> bool:
        """Whether it is the swarm of a policy that is still learning."""
        return isinstance(self._episodes, Swarm) and not self._episodes.finishing

    @property
    def keeps_start(self) -> bool:
        """Whether the next episode on stage must have the same seed, so that the scenery stays under the swarm."""
        return self.is_exploring and self._episodes is not None and not self._episodes.task.is_race

    def holds_up(self, waited: float) -> bool:
        """Whether the next episode on stage should wait longer than it has, so that the crowd can finish."""
        if self._episodes is None or self.keeps_start:
            return False
        return self._episodes.playing > 0 and waited < _MOST_WAIT_SECONDS

    def crowd(self) -> Crowd | None:
        return None if self._episodes is None else self._episodes.crowd()
