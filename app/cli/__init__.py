"""The `upright` command."""
