"""Which plots a run's readings make, and which of them are shown when there is not room for all."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from upright.agents.algorithms.readings import Reading, reading
from upright.agents.training.readings_table import in_display_order
from upright.app.palette import Palette
from upright.app.report.readings import median_lines
from upright.app.report.rows import Row
from upright.app.report.series import Series

from .curves import Curves

START_VALUE = "start value"
REAL_RETURN = "real return"
_AGAINST_THE_REAL_RETURN = Reading(
    START_VALUE,
    "Predicted and real return",
    "The discounted return that the agent expects at the start of an evaluation's episodes, and the discounted rewards "
    "that really followed (the broken line). Healthy: the two stay close. A prediction far above the real return "
    "is an overestimate.",
)
# With little room, these come first. Between them they show most faults.
_MOST_TELLING = (START_VALUE, "value error", "loss", "entropy", "epsilon", "kl", "dead units", "saturated units")


def plot_of(key: str) -> str:
    """The key of the plot that shows a reading."""
    return START_VALUE if key == REAL_RETURN else key


def plotted_readings(keys: Collection[str]) -> dict[str, Reading]:
    """The plots that some readings make, in order. The real return shares that of its prediction."""
    plots = in_display_order(map(plot_of, keys) if START_VALUE in keys else keys)
    plots.sort(key=lambda key: key != START_VALUE)
    return {key: _AGAINST_THE_REAL_RETURN if key == START_VALUE else reading(key) for key in plots}


def run_lines(curves: Curves, key: str, colour: str, palette: Palette) -> list[Series]:
    """The lines of one of a run's plots, by step. The value predicted at the start is drawn against the real return."""
    if key not in curves.diagnostics:  # it is another run's
        return []
    line = curves.diagnostic(key, colour)
    if key != START_VALUE or REAL_RETURN not in curves.diagnostics:
        return [line]
    real = replace(curves.diagnostic(REAL_RETURN, palette.muted), name="real", width=1, style="dashed", keyed=True)
    return [
        replace(line, name="predicted", keyed=True),
        real,
    ]


def study_lines(rows: Sequence[Row], key: str, axis: str) -> list[Series]:
    """The lines of one of a study's plots, which the legend of its returns names. Real returns are thin and dotted."""
    lines = [replace(line, keyed=False) for line in median_lines(rows, key, axis)]
    if key == START_VALUE:
        for line in median_lines(rows, REAL_RETURN, axis):
            lines.append(Series(f"{line.name}, real", line.x, line.y, line.colour, style="dotted", keyed=False))
    return lines


class ReadingChoice:
    """The plots that the user has asked for, the latest first, and those that they have put away."""

    def __init__(self, asked_for: Sequence[str] = (), put_away: Collection[str] = ()) -> None:
        self.asked_for = list(asked_for)
        self.put_away = set(put_away)

    def set(self, key: str, wanted: bool) -> None:
        self.asked_for = [other for other in self.asked_for if other != key]
        if wanted:
            self.asked_for.insert(0, key)
            self.put_away.discard(key)
        else:
            self.put_away.add(key)

    def shown(self, offered: Sequence[str], room: int, evidence: str = "") -> list[str]:
        """Those of the plots on offer that get one of the places. A diagnosis's `evidence` always does."""
        wishes = [key for key in (*self.asked_for, *_MOST_TELLING, *offered) if key not in self.put_away]
        placed = [key for key in dict.fromkeys([evidence, *wishes]) if key in offered][:room]
        return [key for key in offered if key in placed]
