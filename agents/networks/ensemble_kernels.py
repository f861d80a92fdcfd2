"""An ensemble's rollout, compiled.

`LANES` futures go through a network together, one in each lane of a vector register. So every layer fills the registers
however narrow it is, and a whole future stays in the processor's nearest cache.
"""

from dataclasses import dataclass

import numpy as np

from upright.sim.core.arrays import Array, kernel
from upright.sim.core.native import flat
from upright.sim.core.structs import Struct

from .passes import apply_tanh
from .products import LANES, product

f32 = np.float32
u64 = np.uint64  # an unsigned index needs no check for a negative one, so its loop vectorises


@dataclass(frozen=True, eq=False)
class Packed(Struct):
    """An ensemble as its rollout reads it. The last layer gives only the mean changes, in the task's units."""

    sizes: Array
    matrices: Array  # a row for each member, with its layers one after another
    biases: Array  # likewise, with each number repeated `LANES` times
    relu: bool
    shift: Array
    scale: Array
    places: Array  # for each output, a variable's place and -1, or the places of an angle's cosine and sine


@kernel(fast=True, inner=True)
def _turn(cosines: Array, sines: Array, angles: Array) -> None:
    """Turn each cosine and sine by an angle of up to about a radian. The tangent of its half keeps them on a circle."""
    for i in range(LANES):
        half = angles[u64(i)] / f32(2)
        tangent = half * (f32(1) + half * half * (f32(1 / 3) + half * half * f32(2 / 15)))
        factor = f32(2) / (f32(1) + tangent * tangent)
        cos, sin = factor - f32(1), factor * tangent
        old_cos, old_sin = cosines[u64(i)], sines[u64(i)]
        cosines[u64(i)] = old_cos * cos - old_sin * sin
        sines[u64(i)] = old_sin * cos + old_cos * sin


@kernel(fast=True, inner=True)
def _add_changes(places: Array, changes: Array, obs: Array) -> None:
    for output in range(len(places)):
        first, change = obs[places[output, 0] * LANES :], changes[output * LANES :]
        if places[output, 1] >= 0:
            _turn(first, obs[places[output, 1] * LANES :], change)
        else:
            for i in range(LANES):
                first[u64(i)] += change[u64(i)]


@kernel(fast=True, inner=True)
def _predict(net: Packed, member: int, below: Array, above: Array, obs: Array) -> None:
    """Move `obs` on by the changes predicted from the inputs in `below`. The layers take turns there and in `above`."""
    matrices, biases = net.matrices[member], net.biases[member]
    last = len(net.sizes) - 2
    for layer in range(last + 1):
        n, m = net.sizes[layer], net.sizes[layer + 1]
        floor = f32(0 if net.relu and layer < last else -np.inf)
        product(matrices, 1, m, below, biases, LANES, above, m, n, LANES, floor)
        if layer < last and not net.relu:
            apply_tanh(above, m * LANES)
        matrices, biases = matrices[n * m :], biases[m * LANES :]
        below, above = above, below
    _add_changes(net.places, below, obs)


@kernel(fast=True)
def roll_out(net: Packed, starts: Array, actions: Array, futures: Array, room: Array) -> None:
    """Fill in `futures`, of (variable, time, member, future), with the starts and what each member predicts from them.

    `starts` is of (variable, future) and `actions` of (number, time, future). The count of futures is a multiple of
    `LANES`. `room` has three rows, each of `LANES` numbers for every unit of the widest layer.
    """
    variables, times, members, count = futures.shape
    inputs, spare = room[0], room[1]
    obs = room[2]
    for member in range(members):
        for first in range(0, count, LANES):
            for k in range(variables):
                for i in range(LANES):
                    obs[u64(k * LANES + i)] = flat(starts)[u64(k * count + first + i)]
            for time in range(times):
                for k in range(variables):
                    row = futures[k, time, member]
                    shift, scale = net.shift[k], net.scale[k]
                    for i in range(LANES):
                        row[u64(first + i)] = obs[u64(k * LANES + i)]
                        inputs[u64(k * LANES + i)] = (obs[u64(k * LANES + i)] - shift) * scale
                if time == times - 1:
                    break
                for k in range(len(actions)):
                    row = actions[k, time]
                    for i in range(LANES):
                        inputs[u64((variables + k) * LANES + i)] = row[u64(first + i)]
                _predict(net, member, inputs, spare, obs)
