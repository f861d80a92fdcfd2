"""The Workshop page, where the user builds a rig."""
