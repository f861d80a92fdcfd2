"""The classical baseline for a cart: a linear-quadratic regulator, pushing by the sign of its force."""

import numpy as np
from scipy.linalg import expm, solve_discrete_are

from upright.agents.networks.functions import Layers
from upright.sim.carts.equations import STEP, accelerations
from upright.sim.core.task import Task

from .policy import Policy


def lqr_policy(task: Task) -> Policy:
    """Needs no experience, but needs the equations: the opposite of learning."""
    rig, size, nudge = task.params, task.observation_space.size, 1e-6

    def rates(point: list[float]) -> list[float]:
        """d state / dt at (state, force)."""
        angles = [*point[2:size], 0.0, 0.0][:4]
        speeding = accelerations(rig.constants(), rig.jointed, point[size], *angles)
        return [rate for k in range(size // 2) for rate in (point[2 * k + 1], speeding[k])] + [0.0]

    jacobian = np.array([rates(point) for point in (nudge * np.eye(size + 1)).tolist()]).T / nudge
    held = expm(jacobian * STEP)  # one step with the force held
    a, b = held[:size, :size], held[:size, size:]
    state_cost, force_cost = np.diag([1.0, 1.0] + [10.0, 0.0] * (size // 2 - 1)), np.array([[0.01]])
    value = solve_discrete_are(a, b, state_cost, force_cost)
    gain = np.linalg.solve(force_cost + b.T @ value @ b, b.T @ value @ a)[0]
    actor = Layers([(np.column_stack([gain, -gain]), np.zeros(2))], "tanh")  # the force is -gain · state
    shift, scale = np.zeros(size, np.float32), np.ones(size, np.float32)
    return Policy(task.name, rig.model_dump(mode="json"), "lqr", "scores", actor, shift, scale)
