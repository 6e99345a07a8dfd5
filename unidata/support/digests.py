"""Short fingerprints of arrays. Saved state holds them, so the method is part of its format."""

import hashlib

from unidata.support.types import Array

_BYTES_AT_A_TIME = 1 << 24


def digest(*arrays: Array) -> str:
    """A fingerprint of the arrays' values."""
    hasher = hashlib.sha256()
    for array in arrays:
        row_bytes = max(array[:1].nbytes, 1)
        rows_at_a_time = max(_BYTES_AT_A_TIME // row_bytes, 1)
        for start in range(0, len(array), rows_at_a_time):
            rows = array[start : start + rows_at_a_time]
            hasher.update(repr(rows.tolist()).encode() if rows.dtype.hasobject else rows.tobytes())
    return hasher.hexdigest()[:16]
