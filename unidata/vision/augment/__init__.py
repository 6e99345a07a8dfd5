"""Augmentations: what one is (`base`), the built-in ones, users' callables, and the `add_aug` option."""
