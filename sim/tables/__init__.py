"""Tasks whose states can be counted: grid worlds, and the bandit."""
