"""What `check` reports and what `show` draws. Only `drawing` loads Matplotlib."""
