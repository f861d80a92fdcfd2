"""Worlds with an expert beside them, as the source of experience for imitation."""

from upright.agents.policies.policy import Policy
from upright.sim.core.worlds import Worlds


class Labelled(Worlds):
    """Worlds in which a learner may ask an expert what it would do. The run finds the expert."""

    expert: Policy
