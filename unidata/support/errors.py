"""The error that callers can tell from a wrong argument."""

from collections.abc import Iterable, Mapping


class DataError(ValueError):
    """The data is damaged or ambiguous, or does not fit a saved schema.

    Attributes:
        choices: the ways out that need no change to the data, each as further options of the constructor.
    """

    def __init__(self, message: str, choices: Iterable[Mapping[str, object]] = ()) -> None:
        super().__init__(message)
        self.choices = [dict(options) for options in choices]
