"""What is on a stage, and who flies it."""
