"""Art for any rig, derived from its design."""
