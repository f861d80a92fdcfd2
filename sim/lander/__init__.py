"""The lunar landers."""
