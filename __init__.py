"""Upright: see, feel and study reinforcement learning."""

from .sim.gym_envs import register_environments

__version__ = "0.1.0"

register_environments()
