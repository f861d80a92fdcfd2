"""A run as the Train page sees it."""
