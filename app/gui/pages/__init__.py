"""The window's pages, and the parts that several of them use."""
