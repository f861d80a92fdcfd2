"""A study as files: tidy CSV, figures, and one self-contained page."""
