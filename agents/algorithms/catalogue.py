"""The algorithms, from the easiest to read to the hardest. A new one needs one line in `BUILT_IN`."""

import re
from typing import Any, TypeVar

from upright.agents.support.plugin_names import claim_name
from upright.sim.core.errors import UserError, find_name, match_name
from upright.sim.core.task import Task

from .a2c import A2c
from .actor_critic import ActorCritic
from .cem import Cem
from .dagger import Dagger
from .double_dqn import DoubleDqn
from .dqn import Dqn
from .dyna_q import DynaQ
from .grpo import Grpo
from .learner import Learner, overrides
from .monte_carlo import MonteCarlo
from .mpc import Mpc
from .overrides import check_overrides
from .pets import Pets
from .policy_iteration import PolicyIteration
from .ppo import Ppo
from .q_actor_critic import QActorCritic
from .q_learning import QLearning
from .reinforce import Reinforce
from .sac import Sac
from .sarsa import Sarsa
from .td3 import Td3
from .value_iteration import ValueIteration

Algorithm = type[Learner[Any]]
_A = TypeVar("_A", bound=Algorithm)

BUILT_IN: tuple[Algorithm, ...] = (
    ValueIteration, PolicyIteration, MonteCarlo, Sarsa, QLearning, DynaQ,
    Cem, Reinforce, ActorCritic, QActorCritic, A2c, Dqn, DoubleDqn, Ppo, Grpo, Td3, Sac, Mpc, Pets, Dagger,
)  # fmt: skip
ALGORITHMS: dict[str, Algorithm] = {algorithm.name: algorithm for algorithm in BUILT_IN}

# Policies that no learner made.
_OTHER_TITLES = {"lqr": "LQR controller", "taught": "Taught by example"}
_IMPORTED = {"ddpg": "DDPG", "trpo": "TRPO", "imported": "Imported network", "q-table": "Imported table"}


def check_name(name: str, whose: str) -> None:
    """Refuse a name that a plugin's algorithm may not have."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise UserError(f"{whose} needs a `name` of lower-case letters, digits and dashes.")
    if find_name(name, [*(one.name for one in BUILT_IN), *_OTHER_TITLES]):
        raise UserError(f"The algorithm name '{name}' is taken.")


def register_algorithm(algorithm: _A) -> _A:
    """Offer a user's own `Learner` in the window, on the command line and in studies."""
    name = getattr(algorithm, "name", "")
    check_name(name, algorithm.__name__)
    claim_name(name, algorithm, ALGORITHMS, "algorithm")
    if not hasattr(algorithm, "Settings"):
        raise UserError(f"{algorithm.__name__} needs a `Settings` class.")
    check_overrides(algorithm)
    algorithm.title = vars(algorithm).get("title", name)
    ALGORITHMS[name] = algorithm
    return algorithm


def get_algorithm(name: str) -> Algorithm:
    """The algorithm of this name. A `UserError` suggests the nearest if there is none."""
    return ALGORITHMS[match_name(name, ALGORITHMS, "algorithm")]


def ticks_in_batches(algorithm: Algorithm) -> bool:
    """Whether one call of its `tick` may take many steps, as it shows by returning their count.

    A plugin's `tick`, `collect` or `act` that returns nothing expects one step at a time, even from the method that it
    overrides. So does a plugin that has its own say in when the run ends.
    """
    if overrides(algorithm, Learner, "work_done", "nothing_left_to_learn"):
        return False
    stepping = [getattr(algorithm, name) for name in ("tick", "collect", "act") if hasattr(algorithm, name)]
    return all(getattr(method, "__annotations__", {}).get("return") in (int, "int") for method in stepping)


def able_to_learn(task: Task) -> list[str]:
    """The names of the algorithms that can learn a task."""
    return [name for name, algorithm in ALGORITHMS.items() if not algorithm.unsupported_reason(task)]


def algorithm_title(name: str) -> str:
    return ALGORITHMS[name].title if name in ALGORITHMS else (_OTHER_TITLES | _IMPORTED).get(name, name)
