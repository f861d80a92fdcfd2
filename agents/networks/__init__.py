"""One Network interface over two engines, compiled (numba) and torch."""
