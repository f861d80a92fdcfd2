"""A rod on a motor that is too weak to lift it."""
