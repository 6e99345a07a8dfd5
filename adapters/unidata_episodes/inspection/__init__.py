"""What `check` reports and what `show` draws. Only `plotting` loads Matplotlib."""
