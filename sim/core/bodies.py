"""Small helpers for pymunk."""

import pymunk
from pymunk import Vec2d

from .scene import Pose


def pose_of(body: pymunk.Body) -> Pose:
    return Pose(body.position.x, body.position.y, body.angle)


def capped(vector: Vec2d, limit: float) -> Vec2d:
    return vector if vector.length <= limit else vector.scale_to_length(limit)
