"""From the indices of windows to a batch, and the statistics that scale it."""
