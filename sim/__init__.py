"""Physics and tasks. Knows nothing of learning or screens."""
