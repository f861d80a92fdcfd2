"""The carts' art."""
