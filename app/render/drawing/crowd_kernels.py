"""Draws many sprites, lines or capsules in one call. It is free of the GIL, so that a crowd does not slow a run."""

import math

import numpy as np

from upright.sim.core.arrays import Array, kernel

u64 = np.uint64
_LANES = u64(0x00FF00FF00FF00FF)  # a pixel's four channels, spread out so that one multiplication scales them all
_WHOLE = u64(256)
_RIM_SHADE = 100  # of 256: how much darker a solid capsule's rim is
_ONE_PIXEL = 1 << 24  # places in a sprite are whole numbers in these units, since floats are slow to convert


@kernel(inline=True, inner=True)
def _spread(pixel: np.uint32) -> np.uint64:
    return (u64(pixel) | u64(pixel) << u64(24)) & _LANES


@kernel(inline=True, inner=True)
def _packed(channels: np.uint64) -> np.uint32:
    return np.uint32(channels | channels >> u64(24))


@kernel(inline=True, inner=True)
def _mixed(one: np.uint64, other: np.uint64, share: np.uint64) -> np.uint64:
    """From `one` at a share of 0 to `other` at 256."""
    return (one * (_WHOLE - share) + other * share) >> u64(8) & _LANES


@kernel(inline=True, inner=True)
def _columns(slope: float, offset: float, low: float, high: float) -> tuple[float, float]:
    """The range of x in which slope · x + offset lies between `low` and `high`."""
    if abs(slope) < 1e-9:
        return (-math.inf, math.inf) if low <= offset <= high else (math.inf, -math.inf)
    one, other = (low - offset) / slope, (high - offset) / slope
    return min(one, other), max(one, other)


@kernel(inline=True, inner=True)
def _whole_range(first: float, last: float, size: int) -> tuple[int, int]:
    """The indices from 0 to `size` that lie between two numbers. There are none if either is NaN."""
    if not first <= last:
        return 0, 0
    return math.ceil(min(max(first, 0.0), size)), math.floor(min(max(last, -1.0), size - 1.0)) + 1


@kernel(inline=True, inner=True)
def _sample(sprite: Array, u: int, v: int) -> np.uint64:
    """A sprite's value between four of its pixels. The upper and the lower pair are mixed in one multiplication."""
    left, top = u64(u >> 24), u64(v >> 24)
    right, bottom = left + u64(1), top + u64(1)
    on_left = u64(sprite[top, left]) | u64(sprite[bottom, left]) << u64(32)
    on_right = u64(sprite[top, right]) | u64(sprite[bottom, right]) << u64(32)
    pairs = _mixed(on_left, on_right, u64(u >> 16 & 255))
    return _mixed(pairs & u64(0xFFFFFFFF), pairs >> u64(32), u64(v >> 16 & 255))


@kernel()
def draw_sprites(pixels: Array, sprite: Array, places: Array, colours: Array, opacities: Array) -> None:
    """Draw a sprite once for each row of `places`: x and y in pixels, an anticlockwise angle, and two scales.

    In each pixel of the `sprite`, the lowest byte is its opacity. The third is how much of the colour it shows.
    """
    height, width = sprite.shape[0], sprite.shape[1]
    for i in range(len(places)):
        x, y, angle, scale_x, scale_y = places[i]
        if not (opacities[i] > 0 and min(scale_x, scale_y) > 0.01):
            continue
        # The sprite's column u and row v, as linear functions of the screen's column and row.
        u_by_column, u_by_row = math.cos(angle) / scale_x, -math.sin(angle) / scale_x
        v_by_column, v_by_row = math.sin(angle) / scale_y, math.cos(angle) / scale_y
        reach = (abs(math.sin(angle)) * width * scale_x + abs(math.cos(angle)) * height * scale_y) / 2
        colour, opacity = _spread(colours[i]), u64(256 * min(opacities[i], 1.0))
        u_step, v_step = int(_ONE_PIXEL * u_by_column), int(_ONE_PIXEL * v_by_column)
        first_row, end_row = _whole_range(y - reach, y + reach, len(pixels))
        for row in range(first_row, end_row):
            u_at_0 = (width - 1) / 2 + u_by_column * (0.5 - x) + u_by_row * (row + 0.5 - y)
            v_at_0 = (height - 1) / 2 + v_by_column * (0.5 - x) + v_by_row * (row + 0.5 - y)
            u_first, u_last = _columns(u_by_column, u_at_0, 0.001, width - 1.001)
            v_first, v_last = _columns(v_by_column, v_at_0, 0.001, height - 1.001)
            first, end = _whole_range(max(u_first, v_first), min(u_last, v_last), pixels.shape[1])
            u = int(_ONE_PIXEL * (u_at_0 + u_by_column * first))
            v = int(_ONE_PIXEL * (v_at_0 + v_by_column * first))
            line = pixels[row, first:end]
            for column in range(len(line)):
                sample = _sample(sprite, u, v)
                if sample:
                    cover, light = (sample & u64(255)) * opacity >> u64(8), (sample >> u64(16)) * opacity >> u64(8)
                    under = _spread(line[column]) * (_WHOLE - cover)
                    line[column] = _packed((under + colour * light) >> u64(8) & _LANES) | np.uint32(0xFF000000)
                u += u_step
                v += v_step


@kernel()
def draw_lines(pixels: Array, points: Array, colours: Array, opacities: Array, radius: float, fade: bool) -> None:
    """Draw a line through each row of `points`, of (line, point, x and y). With `fade` each fades to its start."""
    count = points.shape[1]
    for i in range(len(points)):
        colour = _spread(colours[i])
        for k in range(1, count):
            x, y = points[i, k - 1]
            length = math.hypot(points[i, k, 0] - x, points[i, k, 1] - y)
            if not length > 0.01:
                continue
            along_x, along_y = (points[i, k, 0] - x) / length, (points[i, k, 1] - y) / length
            opacity = 256 * min(opacities[i], 1.0) * (k / (count - 1) if fade else 1.0)
            edge = radius + 0.5
            top, bottom = min(y, points[i, k, 1]), max(y, points[i, k, 1])
            first_row, end_row = _whole_range(top - edge - 0.5, bottom + edge, len(pixels))
            for row in range(first_row, end_row):
                along_at_0 = along_x * (0.5 - x) + along_y * (row + 0.5 - y)
                across_at_0 = along_y * (0.5 - x) - along_x * (row + 0.5 - y)
                along_first, along_last = _columns(along_x, along_at_0, 0.0, length)
                across_first, across_last = _columns(along_y, across_at_0, -edge, edge)
                first, end = _whole_range(max(along_first, across_first), min(along_last, across_last), pixels.shape[1])
                for column in range(first, end):
                    cover = min(max(edge - abs(across_at_0 + along_y * column), 0.0), 1.0)
                    blended = _mixed(_spread(pixels[row, column]), colour, u64(max(opacity, 0.0) * cover))
                    pixels[row, column] = _packed(blended) | np.uint32(0xFF000000)


@kernel(inner=True, fast=True)
def _capsule_columns(capsule: Array, along_x: float, along_y: float, y: float, radius: float) -> tuple[float, float]:
    """The range of x in which a row is within `radius` of a capsule's axis. Its direction is given."""
    x0, y0 = capsule[0], capsule[1]
    x1, y1 = capsule[2], capsule[3]
    first, last = 1e9, -1e9
    if radius <= 0:
        return first, last
    for end_x, end_y in ((x0, y0), (x1, y1)):
        if abs(y - end_y) < radius:
            half = math.sqrt(radius**2 - (y - end_y) ** 2)
            first, last = min(first, end_x - half), max(last, end_x + half)
    if abs(along_y) > 1e-9:
        for side in (-radius, radius):
            share = (y - y0 - side * along_x) / (y1 - y0)
            if 0 <= share <= 1:
                x = x0 + share * (x1 - x0) - side * along_y
                first, last = min(first, x), max(last, x)
    return first, last


@kernel(inner=True, fast=True)
def _tint_run(row: Array, colour: np.uint32, opacity: float) -> None:
    """Blend one colour into a run of pixels. It works on two channels at once, in a loop that vectorises."""
    u32 = np.uint32
    share, rest = u32(opacity), u32(256 - u32(opacity))
    red_blue, green = u32((colour & u32(0xFF00FF)) * share), u32((colour & u32(0xFF00)) * share)
    for k in range(len(row)):
        first = u32(u32((row[k] & u32(0xFF00FF)) * rest + red_blue) & u32(0xFF00FF00))
        second = u32(u32((row[k] & u32(0xFF00)) * rest + green) & u32(0xFF0000))
        row[k] = u32(first | second) >> u32(8) | u32(0xFF000000)


@kernel(fast=True)
def draw_capsules(pixels: Array, capsules: Array, colours: Array, opacities: Array) -> None:
    """Draw a capsule for each row of `capsules`.

    A row has the x and y of both ends, the radius and the rim's width, in pixels. Last comes 1 for a solid capsule,
    whose rim is darker, or 0 for a rim alone. Only the rim is shaded pixel by pixel, so a large capsule costs little.
    """
    for i in range(len(capsules)):
        x0, y0, x1, y1, radius, rim, fill = capsules[i]
        length = math.hypot(x1 - x0, y1 - y0)
        if not (opacities[i] > 0 and length < 1e6 and -radius < max(x0, x1) and min(x0, x1) < pixels.shape[1] + radius):
            continue
        along_x, along_y = ((x1 - x0) / length, (y1 - y0) / length) if length > 1e-6 else (1.0, 0.0)
        colour, opacity = _spread(colours[i]), 256 * min(opacities[i], 1.0)
        first_row, end_row = _whole_range(min(y0, y1) - radius - 1, max(y0, y1) + radius, len(pixels))
        for row in range(first_row, end_row):
            left, right = _capsule_columns(capsules[i], along_x, along_y, row + 0.5, radius + 0.5)
            first, end = _whole_range(left - 0.5, right - 0.5, pixels.shape[1])
            left, right = _capsule_columns(capsules[i], along_x, along_y, row + 0.5, radius - rim - 0.5)
            inner_first, inner_end = _whole_range(left - 0.5, right - 0.5, pixels.shape[1])
            if inner_first >= inner_end:
                inner_first = inner_end = end
            elif fill:
                _tint_run(pixels[row, inner_first:inner_end], colours[i], opacity)
            for start, stop in ((first, inner_first), (inner_end, end)):
                for column in range(start, stop):
                    dx, dy = column + 0.5 - x0, row + 0.5 - y0
                    along = min(max(dx * along_x + dy * along_y, 0.0), length)
                    depth = radius + 0.5 - math.sqrt((dx - along * along_x) ** 2 + (dy - along * along_y) ** 2)
                    inside = min(max(depth - rim, 0.0), 1.0)
                    cover = min(max(depth, 0.0), 1.0) - (1 - fill) * inside
                    shade = _mixed(colour, u64(0), u64(_RIM_SHADE * fill * (1 - inside))) if rim else colour
                    blended = _mixed(_spread(pixels[row, column]), shade, u64(opacity * cover))
                    pixels[row, column] = _packed(blended) | np.uint32(0xFF000000)
