"""The grids, and the bandit."""
