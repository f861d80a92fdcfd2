"""The settings that algorithms have in common. Each algorithm's file adds its own."""

from typing import Any, Literal

from upright.sim.core.settings import Settings, setting

MAX_WORLDS = 1024
MAX_STEPS = 10**12
LOOKAHEAD = "The n of n-step returns. More real rewards in a target spread news faster, with some bias."
_ACTIVATION = "The hidden units' curve: smooth tanh or hinged ReLU."


def _critic_speed() -> Any:
    words = "The critic's learning rate over the actor's. Higher keeps it up to date."
    return setting(1.0, words, 0.01, 1000, log=True, live=True)


def hold_steps_setting() -> Any:
    words = "For this many first steps, each random choice is kept up for a while, which explores much further."
    return setting(0, words, 0, MAX_STEPS)


def curiosity_setting() -> Any:
    words = "The bonus for reaching a wholly new state, in the task's reward. Higher explores more; 0 gives none."
    return setting(0.0, words, 0, 100)


def _gamma() -> Any:
    return setting(0.99, "Higher looks further ahead, and is harder to learn.", 0, 1, live=True, main=True)


class AgentSettings(Settings):
    """The settings of every algorithm."""

    scale_inputs: bool = setting(
        True, "Divide each observed number by its usual range, so that all count alike.", states=False
    )
    input_gain: float = setting(
        1.0, "Higher magnifies small differences in what the agent sees.", 0.01, 100, log=True, states=False
    )


class RewardSettings(AgentSettings):
    """The settings of algorithms that learn from each step's reward."""

    gamma: float = _gamma()
    worlds: int = setting(16, "More worlds side by side give steadier updates, but fewer of them.", 1, MAX_WORLDS)
    reward_scale: float = setting(0.1, "Higher makes the values to be learnt larger.", 1e-12, 1e12, log=True)
    learning_rate: float = setting(
        1e-3, "Higher learns faster, until it overshoots.", 1e-6, 10, log=True, live=True, main=True
    )
    decay_steps: int = setting(0, "The steps over which the learning rate falls; 0 keeps it constant.", 0, MAX_STEPS)
    final_rate: float = setting(0.1, "The share of the learning rate left at the end; higher keeps it restless.", 0, 1)


class NetworkSettings(RewardSettings):
    """The settings of algorithms that train networks by gradient descent."""

    hidden: tuple[int, ...] = setting(
        (64, 64), "Units in each hidden layer. More can represent more, and cost more time.", main=True
    )
    activation: Literal["tanh", "relu"] = setting("tanh", _ACTIVATION)
    optimiser: Literal["adam", "sgd"] = setting("adam", "Adam sizes each weight's step; plain SGD does not.")
    max_grad_norm: float = setting(0.0, "Higher lets rare large gradients through; 0 lets all through.", 0, 1000)


class PolicySettings(NetworkSettings):
    """The settings of algorithms with a stochastic policy."""

    entropy_bonus: float = setting(0.0, "Higher keeps the policy trying other actions for longer.", 0, 1, live=True)
    action_deviation: float = setting(
        0.6, "Higher spreads the first actions more widely; 1 is half their range.", 0.01, 5, log=True, continuous=True
    )


class ActorCriticSettings(PolicySettings):
    """The settings of algorithms with a stochastic policy, and a critic beside it."""

    critic_speed: float = _critic_speed()


class CriticSettings(NetworkSettings):
    """The settings of off-policy actor-critics for continuous actions, such as TD3 and SAC."""

    activation: Literal["tanh", "relu"] = setting("relu", _ACTIVATION)
    critic_speed: float = _critic_speed()
    twin_critics: bool = setting(True, "Believe the lower of two critics, which curbs their overestimates.", main=True)
    target_blend: float = setting(
        0.005, "The papers' τ. Higher makes the target networks follow more closely.", 1e-4, 1, log=True, live=True
    )
    memory: int = setting(1_000_000, "A larger memory replays older experience.", 1, 10**8, log=True)
    batch_size: int = setting(128, "Larger minibatches are steadier and slower.", 1, 16_384, log=True, live=True)
    train_every: float = setting(1.0, "More steps for each update run faster, and learn less from each.", 0.05, 1000)
    warmup_steps: int = setting(1000, "More steps of random actions are gathered before the first update.", 0, 10**8)
    lookahead: int = setting(1, LOOKAHEAD, 1, 100, live=True)
    hold_steps: int = hold_steps_setting()


class PlannerSettings(AgentSettings):
    """The settings of algorithms that sweep through a model."""

    gamma: float = _gamma()
    tolerance: float = setting(
        1e-6,
        "Higher calls the values settled sooner. For a value below 1, it is a share of that value.",
        1e-12,
        1,
        log=True,
        live=True,
        main=True,
    )
    max_sweeps: int = setting(
        20_000, "More sweeps are allowed to values that do not settle.", 1, 10**6, log=True, main=True
    )


class ExplorationSettings(Settings):
    """The settings of algorithms that explore ε-greedily."""

    epsilon_start: float = setting(1.0, "Higher acts more randomly at first.", 0, 1)
    epsilon_end: float = setting(0.05, "Higher keeps acting randomly for ever.", 0, 1, live=True)
    explore_steps: int = setting(20_000, "More steps make ε fall more slowly.", 1, MAX_STEPS, log=True, main=True)
