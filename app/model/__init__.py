"""What the window does (modes, clocks, key state), with no Qt."""
