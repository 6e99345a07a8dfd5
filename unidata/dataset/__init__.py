"""Step 1, what the data is: `BaseDataset`, its state and options, datasets built on others, the registry."""
