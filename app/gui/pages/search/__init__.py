"""Find good settings: the page that runs a search and shows what it finds."""
