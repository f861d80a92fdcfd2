"""Progress bars: in a terminal, in a log, and in a notebook's cell."""

import contextlib
import html
import sys
from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any

Show = Callable[..., None]  # show(share, note="")
_LOG_SECONDS = 10
_CELL_SECONDS = 0.25  # between updates of a notebook's bar


def notebook_shell() -> Any:
    """The IPython shell, if this is the kernel of a notebook. Otherwise None."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Show]:
    """A progress display on standard error: a bar in a terminal, or an occasional line in a log.

    It yields a function `show(share, note="")`.
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    logged = monotonic()
    label = TextColumn("{task.description}", markup=False)
    note_column = TextColumn("{task.fields[note]}", markup=False)
    columns = label, BarColumn(20), TaskProgressColumn(), TimeRemainingColumn(), note_column
    with Progress(
        *columns, console=console, refresh_per_second=4, redirect_stdout=False, speed_estimate_period=120
    ) as bar:
        line = bar.add_task(title, total=1.0, note="")

        def show(share: float, note: str = "") -> None:
            nonlocal logged
            if (share, note) != (bar.tasks[0].completed, bar.tasks[0].fields["note"]):
                bar.update(line, completed=share, note=note)
            if not console.is_terminal and monotonic() - logged > _LOG_SECONDS:
                logged = monotonic()
                left = bar.tasks[0].time_remaining
                print(f"{title} {share:.0%} {note}" + (f", {left:.0f} s left" if left else ""), file=sys.stderr)

        yield show


@contextlib.contextmanager
def _bar_in_a_cell(title: str) -> Iterator[Show]:
    display = sys.modules["IPython.display"]
    latest, drawn_at = (0.0, ""), monotonic()

    def content() -> dict[str, str]:
        share, note = latest
        bar = f'<progress value="{share:.3f}" style="width: 12em; vertical-align: middle"></progress>'
        page = f"<div>{html.escape(title)} {bar} {html.escape(note)}</div>"
        return {"text/plain": f"{title} {share:.0%} {note}", "text/html": page}

    def show(share: float, note: str = "") -> None:
        nonlocal latest, drawn_at
        changed = (share, note) != latest
        latest = share, note
        if monotonic() - drawn_at > (_CELL_SECONDS if changed else _LOG_SECONDS):
            drawn_at = monotonic()
            handle.update(content(), raw=True)

    handle = display.display(content(), raw=True, display_id=True)
    try:
        yield show
    finally:
        handle.update(content(), raw=True)


def script_progress(title: str, wanted: bool | None = None) -> contextlib.AbstractContextManager[Show]:
    """A progress display for the Python interface. With `wanted` None, only a notebook or a terminal gets one."""
    if notebook_shell() is not None and wanted is not False:
        return _bar_in_a_cell(title)
    if wanted or (wanted is None and sys.stderr is not None and sys.stderr.isatty()):
        return progress_bar(title)
    return contextlib.nullcontext(lambda *_: None)
