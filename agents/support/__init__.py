"""Disks, signals and optional packages: nothing here knows about learning."""
