"""What pages share: remembered choices, workers and the library."""
