"""What `check` finds in images and in their classes, and what `show` draws."""
