"""Draws the value overlay on a grid: colours, numbers and arrows."""

import numpy as np
from pygame import Surface

from upright.app.palette import Palette, mix, rgb
from upright.app.render.drawing.shapes import Cache, Camera, put
from upright.sim.core.arrays import Array
from upright.sim.core.scene import Notes
from upright.sim.tables.scene import GridScene

from . import sprites
from .text import short_number, text_sprite

# The least width of a cell, in pixels, that has room for one number and for four.
LEAST_FOR_NUMBERS = 27
LEAST_FOR_FOUR = 44


def shades(notes: Notes, palette: Palette, ground_colour: str) -> tuple[Array, float]:
    """The colour of each state's wedges, and the magnitude at which colours saturate.

    Blue is above zero, and orange below.
    """
    numbers = np.broadcast_to(notes.numbers.reshape(len(notes.best), -1), notes.best.shape)
    sizes = np.abs(numbers[np.isfinite(numbers)])
    span = float(np.percentile(sizes[sizes > 0], 85 if notes.layer == "q" else 100)) if sizes.any() else 1.0
    if notes.layer == "visits":
        shares = np.log1p(numbers) / np.log1p(span)
    elif notes.layer == "novelty":  # on a fixed scale, so that the colour drains away as the agent explores
        span = 1.0
        shares = np.sqrt(numbers)
    else:  # where all are alike, their differences still show
        least = 0.8 * float(sizes.min()) if sizes.any() and notes.layer != "error" else 0.0
        span = max(span, 0.1 * (notes.layer == "error"))
        shares = np.sign(numbers) * (np.abs(numbers) - least) / (span - least)
    shares = np.nan_to_num(shares).clip(-1, 1)
    low, high = ("#c2601a", "#1f7fc4") if palette.dark else ("#ffab66", "#6db8f5")
    if notes.layer == "visits":
        high = "#8a4fd0" if palette.dark else "#c39df5"
    if notes.layer == "novelty":
        high = "#9c7a0c" if palette.dark else "#ffd84d"
    ramp = np.array([rgb(low), rgb(ground_colour), rgb(high)])
    return np.stack([np.interp(shares, (-1, 0, 1), channel) for channel in ramp.T], -1), span


def wedges(scale: int, moves: tuple[tuple[int, int], ...]) -> tuple[Array, Array]:
    """For each pixel of a cell, the action whose side is nearest, and how near it is to a line between two wedges."""
    down, across = np.indices((scale, scale)) - (scale - 1) / 2
    towards = np.stack([down * rows + across * columns for rows, columns in moves])
    return towards.argmax(0), np.clip(1 - np.abs(abs(down) - abs(across)) / 1.3, 0, 1)


def _arrow_layout(cell: float, best_count: int, has_four_numbers: bool, has_one_number: bool) -> tuple[float, float]:
    """An arrow's size in pixels, and its distance from the middle of the cell as a share of the cell."""
    if has_four_numbers:
        return 0.6 * cell, 0.07 if best_count > 1 else 0.0
    if has_one_number:
        return cell, 0.37
    if best_count == 1:
        return min(2.4 * cell, cell + 20), 0.0
    return 1.3 * cell, 0.22


def write(
    surface: Surface, scene: GridScene, notes: Notes, span: float, camera: Camera, palette: Palette, cache: Cache
) -> None:
    """Draw each cell's numbers, where they fit, and an arrow for each greedy action."""
    k = camera.scale
    faint = mix(palette.text, palette.muted, 0.6)
    known = np.isfinite(notes.numbers.reshape(len(notes.best), -1)[:, 0]).tolist()
    four = notes.layer == "q" and k >= LEAST_FOR_FOUR
    one = notes.layer != "q" and k >= LEAST_FOR_NUMBERS and any(known)
    columns = len(scene.cells[0])
    height = round(min(0.36 * k + 2, 0.17 * k + 13, 60))
    for state, (shown, best, number) in enumerate(zip(known, notes.best.tolist(), notes.numbers.tolist(), strict=True)):
        if not (shown or any(best)):
            continue
        x, y = camera.pixels(*scene.centre(state))
        exits = scene.cells[state // columns][state % columns].kind in ("goal", "pit")
        for action, (rows, across) in enumerate(() if exits else scene.moves):
            if four:
                text = cache(
                    text_sprite,
                    short_number(number[action], span, k < 76),
                    round(0.72 * height),
                    palette.text if best[action] else faint,
                )
                put(surface, text, (x + across * 0.27 * k, y + rows * 0.33 * k))
            if best[action] and not all(best):
                size, reach = _arrow_layout(k, sum(best), has_four_numbers=four, has_one_number=one)
                put(
                    surface,
                    cache(sprites.arrow, min(size, 110), palette.text, rows, across),
                    (x + across * reach * k, y + rows * reach * k),
                )
        if one and not exits:
            words = f"{number:.0f}" if notes.layer == "visits" and number < 1e4 else short_number(number, span, k < 46)
            put(surface, cache(text_sprite, words, height, palette.text), (x, y + 1))
