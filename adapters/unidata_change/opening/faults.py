"""Reporting all the faults of a source in one error."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, product

from unidata.plugin import DataError

_MOST_CHOICES = 8


@contextmanager
def gathered_in(faults: list[DataError]) -> Iterator[None]:
    """Put a fault of the data into the list, and go on after the block."""
    try:
        yield
    except DataError as fault:
        faults.append(fault)


def raise_together(faults: Sequence[DataError]) -> None:
    """Raise one error if there are faults. Each of its choices gets past all those that an option can."""
    if not faults:
        return
    if len(faults) == 1:
        raise faults[0]
    combinations = product(*(fault.choices for fault in faults if fault.choices))
    merged = ({name: value for one in several for name, value in one.items()} for several in combinations)
    lines = [f"{number}. {fault}" for number, fault in enumerate(faults, 1)]
    message = "\n".join([f"The data has {len(faults)} faults.", *lines])
    raise DataError(message, filter(None, islice(merged, _MOST_CHOICES)))
