"""The option `normalize`: from what a user writes to a method for each column."""

from collections.abc import Mapping, Sequence

from unidata.plugin import listed, one_of, quoted
from unidata_episodes.opening.stored import Facts
from unidata_episodes.options import NORMALIZING_METHODS

type Normalize = str | Sequence[str] | Mapping[str, str] | None


def methods_by_column(normalize: Normalize, facts: Facts) -> dict[str, str] | None:
    """A method is for every dense column, and a list of columns is standardised."""
    if normalize is None:
        return None
    dense = [piece.column.name for piece in facts.pieces() if facts.is_dense(piece.column)]
    if isinstance(normalize, str):
        one_of("normalize", normalize, (None, *NORMALIZING_METHODS))
        methods = dict.fromkeys(dense, normalize)
    elif isinstance(normalize, Mapping):
        methods = dict(normalize)
    elif isinstance(normalize, Sequence):
        methods = dict.fromkeys(normalize, "std")
    else:
        raise ValueError(
            f"normalize={quoted(normalize)} is not valid: give one of {listed(NORMALIZING_METHODS)}, a list of "
            "columns, or a dict of those methods by column."
        )
    for method in methods.values():
        one_of("normalize", method, NORMALIZING_METHODS)
    if not methods or methods.keys() - set(dense):
        raise ValueError(
            f"normalize={quoted(normalize)} is for columns of floats without padding, and those are "
            f"[{listed(dense, 20)}]. To normalise whole numbers, such as an age, open the table with them in dense=."
        )
    return methods
