"""What `check` reports and `show` draws. Only `plotting` loads Matplotlib, and it is imported on demand."""
