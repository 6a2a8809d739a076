"""The assets: one for each step of a run, and the four of pose training."""
