"""Learning from preferences: clips, choices between them, and the reward that is fitted to those choices."""
