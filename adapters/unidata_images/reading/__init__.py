"""From indices to resized images: one class for each place that pixels come from."""
