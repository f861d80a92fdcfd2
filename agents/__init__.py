"""Everything that learns: networks, algorithms, policies, their files and their training."""
