"""Tables as pandas data frames. pandas is optional, and is loaded on first use."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from upright.sim.core.errors import match_name

from .extras import require

Table = Iterable[Sequence[Any]]  # the headings, and then the rows


def data_frame(table: Table) -> Any:
    pandas = require("pandas", "notebook")
    headings, *rows = table
    return pandas.DataFrame(rows, columns=headings)


def named_frame(name: str, tables: Mapping[str, Callable[[], Table]]) -> Any:
    """The table of this name. A `UserError` lists the names if there is none."""
    return data_frame(tables[match_name(name, tables, "table")]())
