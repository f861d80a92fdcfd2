"""Starts Qt, opens the window and runs it."""

import contextlib
import gc
import os
import sys
import threading
import warnings
from collections.abc import Iterator

from PySide6.QtCore import QTimer, SignalInstance
from PySide6.QtWidgets import QApplication
from threadpoolctl import threadpool_limits

from upright.agents.support.interrupts import on_interrupt
from upright.app.model.launch import Launch
from upright.app.model.warm_up import prepare
from upright.app.render.drawing.crowds import compile_capsule_kernel, compile_crowd_kernels
from upright.sim.core.errors import Notice, ProgressNotice, UserError, show_plainly
from upright.sim.external.adapter import close_all

from .window import Window


@contextlib.contextmanager
def sharing_the_interpreter() -> Iterator[None]:
    """Set up the interpreter so that the window stays smooth beside a training thread."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)  # Box2D holds the GIL; at the default interval the window gets 4 frames a second
    gc.disable()  # the window's timer collects instead, since a Qt object must not be destroyed on another thread
    # threadpoolctl lets only one thread limit OpenBLAS, and this one cannot reach the copy that numba loads later.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        with threadpool_limits(1):
            yield
    finally:
        gc.enable()
        sys.setswitchinterval(interval)


def make_application() -> QApplication:
    application = QApplication(["upright"])
    application.setApplicationName("Upright")
    application.setStyle("Fusion")
    return application


def open_window(launch: Launch) -> int:
    application = make_application()
    window = Window()
    sys.excepthook = lambda _, error, __: window.context.report(error)
    signals: dict[type, SignalInstance] = {Notice: window.context.noticed, ProgressNotice: window.context.said}
    warnings.showwarning = lambda words, kind, *place: (
        signals[kind].emit(str(words)) if kind in signals else show_plainly(words, kind, *place)
    )
    application.setQuitOnLastWindowClosed(False)
    window.closed.connect(application.quit)

    def warm_up() -> None:
        prepare(compile_crowd_kernels, compile_capsule_kernel)
        gc.freeze()  # all that has been imported stays, so collections need not look through it

    preparing = threading.Thread(target=warm_up, name="upright-prepare", daemon=True)
    with sharing_the_interpreter(), on_interrupt(lambda: QTimer.singleShot(0, window.close)):
        try:
            window.launch(launch)
        except (UserError, OSError) as error:
            window.context.report(error)
        window.show()
        QTimer.singleShot(100, preparing.start)
        code = application.exec()
    if preparing.is_alive() or any(worker.isRunning() for worker in window.context.workers):
        close_all()
        sys.stderr.flush()
        os._exit(code)  # a compile cannot be interrupted, and nothing unsaved is waiting on it
    return code
