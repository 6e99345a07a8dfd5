"""The error that callers can tell from a wrong argument."""


class DataError(ValueError):
    """The data is damaged or ambiguous, or does not fit a saved schema."""
