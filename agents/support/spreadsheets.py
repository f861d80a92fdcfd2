"""Text for the cells of a CSV file."""

from functools import lru_cache


@lru_cache(1024)
def as_text(text: str) -> str:
    """Text, marked as such if it starts like a formula, which a spreadsheet would run."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
