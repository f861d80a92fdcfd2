"""The switch between the two pages of the Compare tab."""

from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import Segments

_TITLES = {"compare": "Run a study", "search": "Find good settings"}
_HINTS = {"compare": "Compare what you choose, over many runs", "search": "Let a search choose the settings to try"}


def compare_switch(context: AppContext, page: str) -> Segments:
    """The switch for one of the pages. It always shows that page as the chosen one."""
    switch = Segments(_TITLES, _HINTS)
    switch.set(page)
    switch.chosen.connect(lambda _: switch.set(page))
    switch.chosen.connect(context.go_to)
    return switch
