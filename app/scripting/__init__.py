"""The Python interface to studies, plots and films, and what its objects look like in Jupyter."""
