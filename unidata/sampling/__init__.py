"""Step 3, in which order: random numbers, the order of an epoch, its steps, and where a loader stands."""
