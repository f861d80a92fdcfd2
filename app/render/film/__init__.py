"""Episodes and runs as GIF or MP4."""
