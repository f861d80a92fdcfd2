"""Curves, drawn by pyqtgraph."""
