"""Where a lander's reward comes from."""

import math

from upright.sim.core.arrays import Array

FUEL = (0.0, 0.03, 0.30, 0.03)  # the cost of each action


def _potentials(obs: Array) -> dict[str, float]:
    x, y, vx, vy, tilt, _, right, left = obs.tolist()
    distance, speed = math.hypot(x, y), math.hypot(vx, vy)
    return {"distance": -100 * distance, "speed": -100 * speed, "tilt": -100 * abs(tilt), "legs": 10 * (right + left)}


def reward_parts(obs: Array, action: int, reward: float, next_obs: Array, terminated: bool) -> dict[str, float]:
    """A step earns its gain in four potentials, less its fuel. The last step earns ±100 and nothing else."""
    before, after = _potentials(obs), _potentials(next_obs)
    parts = {name: after[name] - before[name] for name in before} | {"fuel": -FUEL[action]}
    return dict.fromkeys(parts, 0.0) | {"ending": reward} if terminated else parts | {"ending": 0.0}
