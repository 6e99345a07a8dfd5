"""A pickle loader that builds pandas objects, NumPy arrays and plain containers, and nothing else."""

import io
import pickle
import zoneinfo
from pkgutil import resolve_name
from typing import IO, Any

import numpy as np

from unidata.io import table_files
from unidata.io.files import Location
from unidata.support.errors import DataError
from unidata.support.messages import quoted
from unidata.support.types import Array

__all__ = ["parse_pickle", "read_pickle"]

_LONGEST_FIRST_LINE = 256

# What may be built: the module to take each name from today. Pickles name it by an older path.
_ALLOWED = {
    "builtins": "complex dict frozenset list range set slice tuple",
    "collections": "OrderedDict",
    "datetime": "date datetime time timedelta timezone",
    "functools": "partial",
    "pandas": "Categorical CategoricalDtype CategoricalIndex DataFrame DatetimeIndex DatetimeTZDtype Index "
    "MultiIndex RangeIndex Series StringDtype TimedeltaIndex BooleanDtype Float32Dtype Float64Dtype "
    "Int8Dtype Int16Dtype Int32Dtype Int64Dtype UInt8Dtype UInt16Dtype UInt32Dtype UInt64Dtype",
    "pandas.arrays": "ArrowStringArray BooleanArray DatetimeArray FloatingArray IntegerArray StringArray "
    "TimedeltaArray",
    "pandas.tseries.offsets": "BusinessDay BusinessMonthBegin BusinessMonthEnd Day Hour Micro Milli Minute "
    "MonthBegin MonthEnd Nano QuarterBegin QuarterEnd Second Week YearBegin YearEnd",
    "pandas.core.indexes.base": "_new_Index",
    "pandas.core.indexes.datetimes": "_new_DatetimeIndex",
    "pandas.core.internals.managers": "BlockManager SingleBlockManager",
    "pandas._libs.arrays": "__pyx_unpickle_NDArrayBacked",
    "pandas._libs.internals": "_unpickle_block",
    "pandas._libs.tslibs.timedeltas": "_timedelta_unpickle",
    "pandas._libs.tslibs.timestamps": "_unpickle_timestamp",
    "pyarrow.lib": "py_buffer type_for_alias",
}
_HOME = {
    (module.partition(".")[0], name): module for module, names in _ALLOWED.items() for name in names.split()
}
_RENAMED = {
    "Int64Index": "Index",
    "UInt64Index": "Index",
    "Float64Index": "Index",
    "new_block": "_unpickle_block",
}


class RefusedPickleError(DataError):
    """The pickle asks for something that is not data."""


def _sound(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A pickle can alter a dtype's flags so that raw bytes pass for pointers. A fresh one is safe."""
    if dtype.kind == "V":
        raise RefusedPickleError("a structured array")
    return np.dtype(dtype.str)


class _Array(np.ndarray[Any, Any]):
    __slots__ = ()

    def __setstate__(self, state: Any) -> None:
        *head, dtype, fortran, content = state
        if dtype.kind == "O" and len(content) != np.prod(head[-1], dtype=object):
            raise RefusedPickleError("an array with fewer items than its shape")
        sound: Any = (*head, _sound(dtype), fortran, content)
        super().__setstate__(sound)


def _scalar(dtype: np.dtype[Any], content: bytes | str) -> Any:
    return np.frombuffer(_bytes(content), _sound(dtype))[0] if content else _sound(dtype).type()


def _from_buffer(content: Any, dtype: np.dtype[Any], shape: Any, order: Any, axes: Any = None) -> Array:
    array = np.frombuffer(content, _sound(dtype))
    return array.reshape(shape, order=order) if axes is None else array.reshape(shape).transpose(axes)


def _bytes(content: bytes | str = b"", *encoding: object) -> bytes:
    return content.encode("latin-1") if isinstance(content, str) else bytes(memoryview(content))


def _arrow_array(parts: Any) -> Any:
    array = resolve_name("pyarrow.lib:_restore_array")(parts)
    array.validate(full=True)
    return array


def _zone_maker(owner: object, name: str) -> Any:
    """`getattr` is allowed for the one use that time zones make of it."""
    if owner is not zoneinfo.ZoneInfo or name != "_unpickle":
        raise RefusedPickleError("builtins.getattr")
    return _stand_in(lambda key, cached: zoneinfo.ZoneInfo(key))


_REPLACED: dict[tuple[str, str], Any] = {
    ("numpy", "ndarray"): None,  # only ever an argument of _reconstruct; called, it could alias memory
    ("numpy", "dtype"): lambda name, *flags: np.dtype(name, copy=True),
    ("numpy", "scalar"): _scalar,
    ("numpy", "_frombuffer"): _from_buffer,
    ("builtins", "bytes"): _bytes,
    ("builtins", "bytearray"): lambda *content: bytearray(_bytes(*content)),
    ("builtins", "getattr"): _zone_maker,
    ("_codecs", "encode"): _bytes,
    ("pyarrow", "_restore_array"): _arrow_array,
    ("pandas", "_nat_unpickle"): lambda *ignored: resolve_name("pandas:NaT"),
    ("pandas", "__nat_unpickle"): lambda *ignored: resolve_name("pandas:NaT"),
    ("pytz", "_UTC"): lambda: zoneinfo.ZoneInfo("UTC"),
    ("pytz", "_p"): lambda key, *offsets: zoneinfo.ZoneInfo(key),
    ("zoneinfo", "ZoneInfo"): zoneinfo.ZoneInfo,
}


def _stand_in(real: Any) -> type:
    """A throw-away class that calls `real`. A pickle can set attributes on whatever it is handed."""

    def unwrapped(arguments: tuple[Any, ...]) -> list[Any]:
        return [getattr(type(one), "stands_for", lambda one=one: one)() for one in arguments]

    class Calls(type):
        @staticmethod
        def stands_for() -> Any:
            return real

        def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
            return real(*unwrapped(arguments), **keywords)

    def new(cls: type, *arguments: Any) -> Any:
        if real.__name__ == "BlockManager" and not arguments:  # as pandas before 1.3 wrote it
            arguments = ((), [], False)
        return real.__new__(real, *unwrapped(arguments))

    return Calls("StandIn", (), {"__new__": new})


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        library = module.partition(".")[0].replace("__builtin__", "builtins")
        key = (library, _RENAMED.get(name, name) if library == "pandas" else name)
        if key == ("numpy", "_reconstruct"):  # once for each array cell, so it skips the stand-in
            return lambda *ignored: _Array(0, "b")
        if key == ("pandas", "NA"):
            return resolve_name("pandas:NA")
        if key in _REPLACED:
            return _stand_in(_REPLACED[key])
        if key in _HOME:
            return _stand_in(resolve_name(f"{_HOME[key]}:{key[1]}"))
        raise RefusedPickleError(f"{module}.{name}"[:200])


def _load(file: IO[bytes], origin: object) -> Any:
    try:
        return _Unpickler(file, encoding="latin-1").load()  # which is how Python 2 wrote arrays
    except RefusedPickleError as error:
        raise RefusedPickleError(
            f"{origin} asks for {str(error)!r}, which is not plain data, so it was not run. "
            "If you trust the file, load it yourself and save it as Parquet, CSV or npy."
        ) from None
    except ConnectionError:
        raise
    except Exception as error:
        raise DataError(
            f"{origin} cannot be read as a pickle ({quoted(error)}). Download it again."
        ) from error


def read_pickle(path: Location) -> Any:
    with table_files.unpacked(path) as file:
        first_line = io.BytesIO(file.read(_LONGEST_FIRST_LINE)).readline()  # fsspec's readline has no limit
    with table_files.unpacked(path) as file:
        # Git on Windows takes the oldest protocol for text, and changes its line ends.
        if first_line.isascii() and first_line.endswith(b"\r\n"):
            return parse_pickle(file.read().replace(b"\r\n", b"\n"), path)
        return _load(file, path)


def parse_pickle(content: bytes, origin: object) -> Any:
    return _load(io.BytesIO(content), origin)
