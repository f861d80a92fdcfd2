"""A rig that the user can grab and push."""
