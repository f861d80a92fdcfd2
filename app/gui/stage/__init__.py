"""The stage and the controls around it."""
