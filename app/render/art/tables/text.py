"""Numbers and words, written into a picture."""

from functools import cache

import pygame
from pygame import Surface

from upright.sim.core.number_text import scientific


@cache
def _font(height: int) -> pygame.font.Font:
    pygame.font.init()
    return pygame.font.Font(None, height)


def text_sprite(text: str, height: int, colour: str) -> Surface:
    return _font(height).render(text, True, colour).copy().premul_alpha()


def short_number(value: float, span: float, tight: bool = False) -> str:
    """A number in few characters, with the decimals that suit numbers up to `span`. `tight` drops one more digit."""
    if not abs(value) < 1e9:
        return scientific(value, 1)
    if abs(value) >= 1e4:
        return f"{value / 1e6:.0f}M" if abs(value) >= 1e6 else f"{value / 1e3:.0f}k"
    if max(span, abs(value)) >= 10:
        shows_tenths = abs(value) < (10 if tight else 100) and round(value, 1) % 1 > 0
        return f"{value:z.1f}" if shows_tenths else f"{value:z.0f}"
    if not tight:
        return f"{value:z.2f}"
    return f"{value:z.1f}" if abs(value) > 0.995 else f"{value:z.2f}".replace("0.", ".")
