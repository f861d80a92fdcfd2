"""One update of a learner, with its numbers."""
