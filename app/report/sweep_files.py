"""One policy's test of robustness as a file: a figure or a table."""

from pathlib import Path
from typing import TYPE_CHECKING

from upright.agents.support.disk import write_atomically

if TYPE_CHECKING:
    from upright.agents.training.sweep import Sweep

KINDS = {".png": "Picture", ".svg": "Drawing", ".pdf": "Drawing for print", ".csv": "Table"}


def write_sweep(sweep: "Sweep", path: Path) -> None:
    """Write the kind of file that the path's suffix names. It is one of `KINDS`."""
    if (kind := path.suffix.lower()[1:]) == "csv":
        from .tables import as_csv

        rows = sweep.rows
        write_atomically(path, as_csv([list(rows[0]), *(list(row.values()) for row in rows)]))
        return
    from .figures import as_bytes  # Matplotlib takes half a second to load
    from .score_grids import grid_of_sweep
    from .sweep_figures import sweep_figure

    write_atomically(path, as_bytes(sweep_figure([grid_of_sweep(sweep)], sweep.grid.points[0].task.name), kind))
