"""The window's pages. Each is imported when it is first shown, since pyqtgraph alone would delay the start."""

from collections.abc import Callable

from upright.app.gui.services.context import AppContext

from .page import Page


def _play(context: AppContext) -> Page:
    from .play import PlayPage

    return PlayPage(context)


def _train(context: AppContext) -> Page:
    from upright.app.gui.pages.train.page import TrainPage

    return TrainPage(context)


def _watch(context: AppContext) -> Page:
    from upright.app.gui.pages.watch.page import WatchPage

    return WatchPage(context)


def _compare(context: AppContext) -> Page:
    from upright.app.gui.pages.compare.page import ComparePage

    return ComparePage(context)


PAGES: dict[str, Callable[[AppContext], Page]] = {"play": _play, "train": _train, "watch": _watch, "compare": _compare}
