"""What Upright stores and exchanges: policies, run folders, replays, imports and exports."""
