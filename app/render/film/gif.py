"""A GIF written frame by frame: one palette for all, and only the pixels that changed."""

from collections.abc import Iterable
from typing import IO

import numpy as np
from PIL import GifImagePlugin, Image

from upright.sim.core.arrays import Array

_CLEAR = 255  # the index of a pixel that stays as it was
_BAYER = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])


def choose_colours(samples: Iterable[Array]) -> Image.Image:
    """A palette for frames like `samples`. A colour counts by the root of its area, or the sky would take them all."""
    counts = np.zeros(64**3, np.int64)
    for pixels in samples:
        coarse = (pixels >> 2).reshape(-1, 3)
        counts += np.bincount(np.ravel_multi_index(tuple(coarse.T), (64, 64, 64)), minlength=len(counts))
    cells = np.repeat(np.arange(len(counts)), np.ceil(np.sqrt(counts)).astype(np.int64))
    colours = np.stack(np.unravel_index(cells, (64, 64, 64)), axis=-1) * 4 + 1
    return Image.fromarray(colours.astype(np.uint8)[None]).quantize(_CLEAR, Image.Quantize.MEDIANCUT, kmeans=200)


def write_gif(file: IO[bytes], frames: Iterable[Array], colours: Image.Image, milliseconds: int) -> None:
    """Write RGB frames as an endless loop."""
    table = (colours.getpalette() or [])[: 3 * _CLEAR]
    colours.putpalette(table)
    shown: Array | None = None
    for pixels in frames:
        if shown is None:
            height, width = pixels.shape[:2]
            # A fixed pattern hides the bands in gradients, and unlike error diffusion it leaves still pixels still.
            dither = (_BAYER[np.arange(height)[:, None] % 4, np.arange(width) % 4, None] // 2 - 3).astype(np.int16)
            cover = Image.new("P", (width, height))
            cover.putpalette(table + [0] * (768 - len(table)))
            file.writelines(GifImagePlugin.getheader(cover, info={"loop": 0})[0])
            shown = np.full((height, width), _CLEAR, np.uint8)
        image = Image.fromarray((pixels + dither).clip(0, 255).astype(np.uint8))
        indices = np.asarray(image.quantize(palette=colours, dither=Image.Dither.NONE))
        changed = indices != shown
        left, top, right, bottom = Image.fromarray(changed).getbbox() or (0, 0, 1, 1)
        patch = Image.fromarray(np.where(changed, indices, _CLEAR)[top:bottom, left:right].astype(np.uint8))
        file.writelines(
            GifImagePlugin.getdata(patch, (left, top), duration=milliseconds, transparency=_CLEAR, disposal=1)
        )
        shown = indices
    file.write(b";")
