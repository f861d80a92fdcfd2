"""One file per algorithm; `catalogue` lists them in reading order."""
