"""Where a lander's reward comes from."""

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.rewards import Transitions

from .settings import LanderSettings

FUEL = (0.0, 0.03, 0.30, 0.03)  # the cost of each action


def _potentials(obs: Array) -> dict[str, Array]:
    x, y, vx, vy, tilt, _, right, left = obs.astype(np.float64).T
    distance, speed = np.hypot(x, y), np.hypot(vx, vy)
    return {"distance": -100 * distance, "speed": -100 * speed, "tilt": -100 * abs(tilt), "legs": 10 * (right + left)}


def reward_parts(settings: LanderSettings, steps: Transitions) -> dict[str, Array]:
    """A step earns its gain in four potentials, less its fuel. The last step earns ±100 and nothing else."""
    before, after = _potentials(steps.obs), _potentials(steps.next_obs)
    parts = {name: after[name] - before[name] for name in before} | {"fuel": -np.take(FUEL, steps.actions)}
    parts = {name: part * ~steps.terminated for name, part in parts.items()}
    parts["ending"] = steps.rewards * steps.terminated
    return {name: getattr(settings, f"weight_{name}") * part for name, part in parts.items()}
