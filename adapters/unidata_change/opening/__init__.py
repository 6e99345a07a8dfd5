"""From a folder or a list to an index of tiles, and the schema by which they are read."""
