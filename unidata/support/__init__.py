"""Small helpers that every other room uses: types, checks of arguments, messages, JSON and progress."""
