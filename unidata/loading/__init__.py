"""Step 4, reading: from a step to a NumPy batch, and the loader that runs through the steps."""
