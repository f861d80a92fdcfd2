"""The window and the training thread take turns. Fighting over the GIL costs both of them more than waiting does."""

import contextlib
import threading
from collections.abc import Iterator
from time import monotonic

FRAME_SECONDS = 0.016
_SHORTEST_TURN, _LONGEST_TURN = 0.004, 0.01
_between_frames = threading.Event()
_between_frames.set()
_frame_began = 0.0


@contextlib.contextmanager
def drawing_a_frame() -> Iterator[None]:
    global _frame_began
    _frame_began = monotonic()
    _between_frames.clear()
    try:
        yield
    finally:
        _between_frames.set()


def wait_for_gap() -> float:
    """Wait for the frame in hand to be drawn, and return the seconds that the training thread may have.

    A frame that overruns is not waited for, so a window too slow to keep up cannot starve the run.
    """
    _between_frames.wait(_frame_began + FRAME_SECONDS - _SHORTEST_TURN - monotonic())
    until = _frame_began + FRAME_SECONDS - monotonic()
    return min(max(until, 0.001), _LONGEST_TURN) if until > 0 else _SHORTEST_TURN
