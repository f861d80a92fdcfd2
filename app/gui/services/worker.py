"""Work on a QThread. The window's timer looks in on it, so it sends no signals."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QThread


class Cancelled(Exception):
    pass


class Worker(QThread):
    """Calls `work(worker)`. Afterwards `result` or `error` holds what came of it."""

    def __init__(self, work: Callable[["Worker"], Any], done: Callable[["Worker"], None]) -> None:
        super().__init__()
        self._work, self.done = work, done
        self.share, self.note = 0.0, ""
        self.again: Callable[[], object] | None = None  # starts the same work afresh
        self.on_share: Callable[[float], object] = lambda _: None  # called on the window's thread
        self.cancelled = False
        self.result: Any = None
        self.error: Exception | None = None

    def report(self, share: float, note: str = "") -> None:
        """For the work to call now and then. It is also where cancelled work stops."""
        self.share, self.note = share, note
        if self.cancelled:
            raise Cancelled

    def cancel(self) -> None:
        self.cancelled = True

    def run(self) -> None:
        try:
            self.result = self._work(self)
        except Cancelled:
            pass
        except Exception as error:  # the window reports it
            self.error = error
