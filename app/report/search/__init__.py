"""A search for settings, as words, tables, figures and a page."""
