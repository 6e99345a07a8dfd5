"""From the indices of tasks to a batch of episodes."""
