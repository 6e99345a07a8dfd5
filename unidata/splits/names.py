"""The names of the splits, and how people spell them."""

SPLIT_NAMES = ("train", "validation", "test")

_SPELLINGS = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "test": "test",
    "testing": "test",
}


def split_named(text: str) -> str | None:
    """The split that a folder or a table's cell names, if any."""
    return _SPELLINGS.get(text.strip().lower())
