"""The answers of `BaseDataset.recognise`."""

from enum import IntEnum


class Likeness(IntEnum):
    """How well a path fits a kind. `load_dataset` takes the kind that fits best."""

    NOT_AT_ALL = 0
    POSSIBLY = 1
    SURELY = 2
