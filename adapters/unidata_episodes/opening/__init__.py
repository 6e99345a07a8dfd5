"""From a source to a table that is sorted by task, and its schema."""
