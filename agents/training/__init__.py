"""Runs, their evaluation, and studies of many runs."""
