"""The window and the training thread take turns. Fighting over the GIL costs both of them more than waiting does."""

import contextlib
import threading
from collections.abc import Iterator
from time import monotonic

FRAME_SECONDS = 0.016
_LONGEST_WAIT = 0.03  # so that a window too slow to keep up cannot stop training altogether
_between_frames = threading.Event()
_between_frames.set()
_next_frame = 0.0


@contextlib.contextmanager
def drawing_a_frame() -> Iterator[None]:
    global _next_frame
    _next_frame = monotonic() + FRAME_SECONDS
    _between_frames.clear()
    try:
        yield
    finally:
        _between_frames.set()


def take_a_turn() -> float:
    """Wait for the frame in hand to be drawn, and return the seconds that the training thread may have."""
    _between_frames.wait(_LONGEST_WAIT)
    until = _next_frame - monotonic()
    return 0.01 if until < -FRAME_SECONDS else min(max(until, 0.001), 0.01)  # long overdue: there are no frames
