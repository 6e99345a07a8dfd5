"""From tiles to a batch."""
