"""Draws a scene onto an off-screen pygame surface. Never starts SDL's display or event queue."""
