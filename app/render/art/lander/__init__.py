"""The lander's art."""
