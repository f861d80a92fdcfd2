"""Refusing a plugin that overrides a method which its parent would never call."""

from collections.abc import Iterator
from functools import cached_property
from inspect import unwrap
from types import CodeType
from typing import Any

from upright.sim.core.errors import UserError

from .a2c import A2c
from .actor_critic import ActorCritic
from .bases.off_policy_actor_critic import OffPolicyActorCritic
from .bases.on_policy import OnPolicyLearner
from .bases.planner import Planner
from .bases.table_learner import TableLearner
from .cem import Cem
from .dqn import Dqn
from .grpo import Grpo
from .learner import Learner, lineage, overrides
from .monte_carlo import MonteCarlo
from .mpc import Mpc
from .pets import Pets
from .q_actor_critic import QActorCritic
from .reinforce import Reinforce
from .sarsa import Sarsa

# For each class, the methods that it does not call, each with the one to override instead.
NEVER_CALLED: dict[type, dict[str, str]] = {
    Learner: {
        "lacks": "requirement_unmet",
        "unfit_for": "unsupported_reason",
        "see_as": "copy_scaling",
        "go_on_from": "load_snapshot",
    },
    Planner: {"loss": "sweep", "world_count": "tick", "network": "setup", "rate": "sweep", "decay": "sweep"},
    TableLearner: {"loss": "tick", "network": "setup"},
    MonteCarlo: {"update": "tick", "last_update": "tick"},
    Sarsa: {"mark": "tick"},
    Cem: {"loss": "fit_gaussian", "network": "sizes", "rate": "fit_gaussian", "decay": "fit_gaussian"},
    Mpc: {"loss": "weights", "network": "load_model", "rate": "weights", "decay": "weights"},
    Pets: {"loss": "update", "network": "first_weights", "rate": "update", "decay": "update"},
    OnPolicyLearner: {"choose": "head", "learn": "update", "loss": "actor_loss"},
    OffPolicyActorCritic: {"loss": "actor_loss"},
    Reinforce: {"future_of": "bootstrap_value"},
    ActorCritic: {"act": "tick", "learn": "tick"},
    QActorCritic: {"act": "tick", "learn": "tick", "fit_critic": "critic_loss"},
    A2c: {"fit_critic": "critic_loss"},
    Grpo: {"critic_loss": "actor_loss", "fit_critic": "actor_loss"},
    Dqn: {
        "ranking": "selection_values",
        "next_values": "selection_values",
        "learn": "update",
        "actor_loss": "loss",
        "critic_loss": "loss",
    },
}


def check_overrides(algorithm: type[Learner[Any]]) -> None:
    """Raise a `UserError` if an algorithm has an override that would be ignored.

    A name that the plugin's other methods use is allowed, since the plugin then calls it itself.
    """
    title = algorithm.__name__
    if overrides(algorithm, Learner, "state_sizes"):
        raise UserError(f"{title} overrides `state_sizes`, which the task decides. Override `setup` instead.")
    own_classes = [one for one in algorithm.__mro__ if not one.__module__.startswith(f"{__package__}.")]
    members = [member for one in own_classes for member in vars(one).items()]
    defined = {name for name, _ in members}
    used = {other for name, value in members for other in _names_in(value) if other != name}
    for parent in lineage(algorithm):
        for name, replacement in NEVER_CALLED.get(parent, {}).items():
            if name in defined and name not in used:
                raise UserError(
                    f"{title} overrides `{name}`, which Upright would never call. Override `{replacement}` instead."
                )


def _names_in(member: Any) -> Iterator[str]:
    """The attributes and globals that a method or a property uses."""
    match member:
        case property():
            yield from _names_in(member.fget)
        case cached_property():
            yield from _names_in(member.func)
        case CodeType():
            yield from member.co_names
            for constant in member.co_consts:  # nested functions and comprehensions
                yield from _names_in(constant)
        case _ if code := getattr(unwrap(member), "__code__", None):
            yield from _names_in(code)
