"""Looking at a dataset: the findings of `check`, the figure of `show`, and the summary of `info`."""
