"""A mission as it is being played, and its runs at work."""
