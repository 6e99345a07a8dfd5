"""What becomes of a model's predictions: scores and tables."""
