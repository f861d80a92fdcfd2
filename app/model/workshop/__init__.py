"""The workshop without its window: a design, the edits to it, and where it is kept."""
