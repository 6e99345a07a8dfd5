"""Numba, set up the same way for every kernel."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, cast

import numpy as np


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code for later runs.

    A kernel does not check its indices, so check every length that it relies on. With `NUMBA_DISABLE_JIT=1`
    the function runs as Python, where a debugger can follow it.
    """
    import numba

    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    try:
        compiled = numba.njit(nogil=True, cache=True)(function)
    except RuntimeError:  # there is nowhere to keep the machine code
        return cast(Function, numba.njit(nogil=True)(function))
    _make_failures_harmless(compiled._cache)
    return cast(Function, compiled)


def _interpreted[Function: Callable[..., Any]](function: Function) -> Function:
    @wraps(function)
    def run(*arguments: object, **keywords: object) -> object:
        with np.errstate(over="ignore"):  # compiled integers wrap around in silence, and checksums rely on it
            return function(*arguments, **keywords)

    return cast(Function, run)


def _make_failures_harmless(cache: Any) -> None:
    """Numba raises if its cache is damaged or its disk is full, and has no public way to change that."""
    cache._cache_file = _CheckedFiles(cache._cache_file)
    load = cache.load_overload
    save = cache.save_overload

    def load_or_forget(*arguments: object) -> object:
        try:
            return load(*arguments)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                cache.flush()  # an empty index, to which the code is saved once it is compiled again
            return None

    def save_if_possible(*arguments: object) -> None:
        with suppress(Exception):  # saving reads the index too
            save(*arguments)

    cache.load_overload = load_or_forget
    cache.save_overload = save_if_possible


class _CheckedFiles:
    """Numba's files for one kernel, with a checksum. Damaged machine code would load, and then crash."""

    def __init__(self, files: Any) -> None:
        self._files = files

    def save(self, key: object, code: object) -> None:
        from numba.core.serialize import dumps

        content = dumps(code)
        self._files.save(key, (zlib.crc32(content), content))

    def load(self, key: object) -> object:
        saved = self._files.load(key)
        if saved is None:
            return None
        checksum, content = saved
        if zlib.crc32(content) != checksum:
            raise ValueError("The machine code in Numba's cache is damaged.")
        return pickle.loads(content)

    def flush(self) -> None:
        self._files.flush()
