"""Running statistics of columns, and the scaler that applies them."""
