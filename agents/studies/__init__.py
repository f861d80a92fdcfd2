"""Studies: many runs, their statistics and their reports."""
