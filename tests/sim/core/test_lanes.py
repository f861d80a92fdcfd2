"""Lanes against NumPy."""

from math import ceil, sqrt

import numpy as np

from upright.sim.core.arrays import kernel
from upright.sim.core.lane_records import lane_of, stack_record
from upright.sim.core.lanes import LANES, any_of, cos_and_sin, first_lanes, where

new_record = stack_record(np.dtype([("x", "f8"), ("y", "f8"), ("results", "f8", (6,))], align=True))


@kernel()
def calculate(x, y, results, visited):
    record = new_record()
    for lane in range(LANES):
        lane_of(record, lane).x = x[lane]
        lane_of(record, lane).y = y[lane]
    a, b = record.x, record.y
    record.results[0], record.results[1] = cos_and_sin(a)
    record.results[2] = (a * b - 2) / sqrt(abs(b)) + a**2
    record.results[3] = min(max(a, -1.0), b)
    record.results[4] = where((a < b) & ~(b >= 3), ceil(a), -b)
    record.results[5] = where(first_lanes(3) | (a > 100), 1.0, 0.0)
    for k in range(6):
        for lane in range(LANES):
            results[k, lane] = record.results[k][lane]
    for lane in a > b:
        visited[lane] = True
    return any_of(a > 100)


def test_each_lane_has_numpys_result():
    rng = np.random.default_rng(0)
    for scale in np.repeat([1e-6, 1, 10, 1e4], 50):
        x, y = rng.normal(0, scale, LANES), rng.normal(0, 3, LANES)
        results, visited = np.empty((6, LANES)), np.zeros(LANES, bool)
        assert calculate(x, y, results, visited) == any(x > 100)
        np.testing.assert_allclose(results[:2], [np.cos(x), np.sin(x)], rtol=0, atol=3e-16)
        exact = [
            (x * y - 2) / np.sqrt(abs(y)) + x * x,
            np.minimum(np.maximum(x, -1), y),
            np.where((x < y) & (y < 3), np.ceil(x), -y),
            (np.arange(LANES) < 3) | (x > 100),
        ]
        np.testing.assert_array_equal(results[2:], exact)
        np.testing.assert_array_equal(visited, x > y)
