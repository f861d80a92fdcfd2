"""Every sound as a waveform, synthesised when it is first played.

A laptop's speakers give little below 200 Hz, so most of each sound's energy is above that.
"""

from collections.abc import Callable, Sequence

import numpy as np

from upright.sim.core.arrays import Array

RATE = 44_100

# Notes, in hertz.
C4 = 261.63
E4 = 329.63
G4 = 392.0
C5 = 2 * C4
E5 = 2 * E4
G5 = 2 * G4
C6 = 4 * C4
E6 = 4 * E4
G6 = 4 * G4


def _times(seconds: float) -> Array:
    return np.arange(round(seconds * RATE)) / RATE


def _noise(seconds: float, low: float, high: float) -> Array:
    """Noise between two frequencies, peaking at 1. It is built from its spectrum, so it loops without a click."""
    count = len(_times(seconds))
    hertz = np.fft.rfftfreq(count, 1 / RATE)
    strength = hertz**2 / (hertz**2 + low**2) / (1 + (hertz / high) ** 2)
    wave: Array = np.fft.irfft(strength * np.exp(2j * np.pi * np.random.default_rng(0).random(len(hertz))), count)
    wave /= abs(wave).max()
    return wave


def _tone(t: Array, hertz: float) -> Array:
    return np.asarray(np.sin(2 * np.pi * hertz * t))


def _envelope(t: Array, decay: float) -> Array:
    """The envelope of a sound that is struck at time 0. It reaches silence at the last sample."""
    loudness: Array = np.clip(t / 0.004, 0, 1) * np.exp(-abs(t) / decay) * np.clip((t[-1] - t) / 0.05, 0, 1)
    return loudness


def _slide(t: Array, start: float, end: float, seconds: float = 0.05) -> Array:
    """A tone that slides from one frequency to another, with a time constant of `seconds`."""
    return np.asarray(np.sin(2 * np.pi * np.cumsum(end + (start - end) * np.exp(-t / seconds)) / RATE))


def _impact(seconds: float, start: float, end: float, loudness: float) -> Array:
    """A knock: a falling tone, and a burst of noise as it begins."""
    t = _times(seconds)
    body = _slide(t, start, end) * _envelope(t, seconds / 4)
    burst = _noise(seconds, start, 5 * start) * _envelope(t, seconds / 10)
    return np.asarray(loudness * (body + 0.6 * burst))


def _clinks(t: Array, strikes: Sequence[tuple[float, float, float]]) -> Array:
    """Pieces of metal that land. Each strike has its time, its frequency and its loudness."""
    wave = np.zeros(len(t))
    for delay, hertz, loudness in strikes:
        wave += loudness * (_tone(t, hertz) + _tone(t, 1.47 * hertz)) * _envelope(t - delay, 0.06)
    return wave


def _bells(notes: Sequence[float], gap: float, decay: float, loudness: float = 0.15) -> Array:
    """Notes that are struck one after another, `gap` seconds apart."""
    t = _times(gap * len(notes) + 4 * decay)
    wave = np.zeros(len(t))
    for index, hertz in enumerate(notes):
        wave += loudness * (_tone(t, hertz) + 0.25 * _tone(t, 2 * hertz)) * _envelope(t - gap * index, decay)
    return wave


def _motor(hertz: int, loudness: float) -> Array:
    """An electric motor's hum. It lasts a second, so that a whole number of hertz loops without a click."""
    t = _times(1.0)
    hum = _tone(t, hertz) + 0.5 * _tone(t, 2 * hertz) + 0.2 * _tone(t, 3 * hertz)
    return np.asarray(loudness * (hum * (1 + 0.2 * _tone(t, 23)) + 1.5 * _noise(1.0, 500, 1500)))


def _swish(seconds: float, low: float, high: float, loudness: float) -> Array:
    """Air that rushes past: noise that swells and fades."""
    swell = np.hanning(len(_times(seconds))) ** 2
    return np.asarray(loudness * swell * _noise(seconds, low, high))


def _crash() -> Array:
    t = _times(1.2)
    blast = 0.6 * _noise(1.2, 160, 1100) * _envelope(t, 0.28) + 0.15 * _slide(t, 260, 70) * _envelope(t, 0.15)
    return np.asarray(
        blast + _clinks(t, [(0.03, 820, 0.04), (0.16, 1370, 0.04), (0.31, 1090, 0.04), (0.47, 1730, 0.04)])
    )


def _clatter() -> Array:
    """A pole that falls, and bounces less each time."""
    return _clinks(_times(0.9), [(0.0, 520, 0.17), (0.2, 610, 0.12), (0.34, 560, 0.08), (0.44, 640, 0.05)])


def _tumble() -> Array:
    """A soft body that hits the ground, with a wobbling tone that sinks after it."""
    t = _times(0.6)
    wobble = 0.13 * _slide(t, 640, 250, 0.22) * (1 + 0.6 * _tone(t, 13)) * _envelope(t - 0.06, 0.22)
    thud = _impact(0.25, 330, 210, 0.32)
    wobble[: len(thud)] += thud
    return np.asarray(wobble)


def _fall() -> Array:
    t = _times(0.55)
    return np.asarray(0.25 * _slide(t, 950, 220, 0.2) * _envelope(t, 0.25))


def _fanfare() -> Array:
    run_up = _bells([G4, C5, E5, G5], 0.11, 0.14)
    chord = np.concatenate([np.zeros(round(0.48 * RATE)), _bells([C5, G5, C6, E6], 0.015, 0.35, 0.11)])
    chord[: len(run_up)] += run_up
    return chord


LOOPS: dict[str, Callable[[], Array]] = {
    "rumble": lambda: 0.4 * _noise(1.5, 130, 420) + 0.12 * _noise(1.5, 500, 1400),
    "hiss": lambda: 0.16 * _noise(1.0, 1600, 4200),
    "wind": lambda: 0.3 * _noise(2.0, 600, 750),
    "soft motor": lambda: _motor(220, 0.018),
    "motor": lambda: _motor(294, 0.03),
}
WAVES: dict[str, Callable[[], Array]] = LOOPS | {
    # Things in the world.
    "touchdown": lambda: _impact(0.3, 420, 230, 0.35),
    "crash": _crash,
    "clatter": _clatter,
    "bump": lambda: _impact(0.16, 340, 240, 0.28),
    "knock": lambda: _impact(0.13, 620, 430, 0.3),
    "swish": lambda: _swish(0.32, 700, 1500, 0.22),
    "shove": lambda: _impact(0.22, 700, 260, 0.35),
    "step": lambda: _impact(0.07, 760, 640, 0.12),
    "fall": _fall,
    "tumble": _tumble,
    "coin": lambda: _bells([C6, G6], 0.045, 0.04, 0.08),
    "no coin": lambda: _bells([E4], 0.03, 0.03, 0.12),
    # Signals to the player.
    "warning": lambda: _bells([E6, E6], 0.07, 0.022, 0.11),
    "count": lambda: _bells([C5], 0.03, 0.05, 0.18),
    "go": lambda: _bells([C6], 0.03, 0.1, 0.18),
    "failure": lambda: _bells([G4, E4, C4], 0.12, 0.12),
    "success": lambda: _bells([C5, E5, G5, C6], 0.085, 0.2),
    "milestone": lambda: _bells([G5, C6, E6], 0.07, 0.14, 0.13),
    "solved": _fanfare,
}
