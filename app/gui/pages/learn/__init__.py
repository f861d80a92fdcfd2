"""Learn: the map of missions, a page for each kind of them, and homework."""
