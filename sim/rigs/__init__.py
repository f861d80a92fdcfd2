"""Machines of the user's own design: trees of rods and wheels in the plane."""
