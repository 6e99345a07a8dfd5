"""From tiles to a batch, and from predictions back to scenes."""
