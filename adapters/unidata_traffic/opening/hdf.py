"""pandas' HDF5 files, old and new, through h5py. PyTables would unpickle their attributes."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from unidata.plugin import Array, DataError, files, pickles
from unidata_traffic.opening.parts import Part, choose_key, of_array, require_within_limits


class _Block(NamedTuple):
    """pandas keeps the columns of each dtype in a block of their own."""

    names: list[str]
    values: h5py.Dataset


def of_hdf(path: Path, key: str | None, closing: ExitStack) -> Part:
    """Open a pandas frame, or else an array, of an HDF5 file, which stays open until `closing` ends."""
    file = closing.enter_context(h5py.File(closing.enter_context(files.open_binary(path)), "r"))
    nodes: dict[str, h5py.HLObject] = {}
    file.visititems(nodes.__setitem__)
    frames = [name for name, node in nodes.items() if _text(node, "pandas_type") in ("frame", "frame_table")]
    arrays = [name for name, node in nodes.items() if isinstance(node, h5py.Dataset)]
    node = nodes[choose_key(path, key, frames or arrays)]
    if not frames:
        return of_array(_own(path, node.parent, node.name), str(path), layout="HDF5")
    try:
        return _table(path, node) if "table" in node else _fixed(path, node)
    except (KeyError, TypeError) as error:
        raise DataError(
            f"{path} is not a frame of numbers by time and sensor ({error}). Save it as Parquet."
        ) from None


def _own(path: Path, group: h5py.Group, name: str) -> h5py.Dataset:
    """A dataset whose values lie in this file: HDF5 can point at any other on the machine."""
    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise KeyError(name)
    if (dataset := group[name]).external or dataset.is_virtual:
        raise DataError(f"{path} keeps {name!r} in other files. Copy it into one.")
    require_within_limits(path, dataset.shape)
    return dataset


def _text(node: h5py.HLObject, name: str) -> str:
    value = node.attrs.get(name, "")
    return value.decode() if isinstance(value, bytes) else str(value)


def _pickled(path: Path, node: h5py.HLObject, name: str) -> Any:
    return pickles.parse_pickle(bytes(node.attrs[name]), f"{path} ({name})")


def _names(values: Iterable[object]) -> list[str]:
    return [value.decode() if isinstance(value, bytes) else str(value) for value in values]


def _fixed(path: Path, group: h5py.Group) -> Part:
    index = _own(path, group, "axis1")
    zone: Any = _text(index, "tz")
    if zone.endswith("."):  # as every pickle does
        zone = _pickled(path, index, "tz")
    blocks = []
    for number in range(int(group.attrs["nblocks"])):
        names = _names(_own(path, group, f"block{number}_items")[()])
        blocks.append(_Block(names, _own(path, group, f"block{number}_values")))
    sensors = _names(_own(path, group, "axis0")[()])
    return _frame(path, index[()], _text(index, "kind"), zone, sensors, blocks)


def _table(path: Path, group: h5py.Group) -> Part:
    table = _own(path, group, "table")
    zone = _pickled(path, group, "info").get("index", {}).get("tz")
    fields = _pickled(path, group, "values_cols")
    blocks = [_Block(_names(_pickled(path, table, f"{field}_kind")), table.fields(field)) for field in fields]
    sensors = _names(_pickled(path, group, "non_index_axes")[0][1])
    return _frame(path, table["index"], _text(table, "index_kind"), zone, sensors, blocks)


def _frame(path: Path, index: Array, kind: str, zone: Any, sensors: list[str], blocks: list[_Block]) -> Part:
    if any(values[:1].dtype.kind not in "biuf" for _, values in blocks):
        raise TypeError("a column holds text")
    place = {sensor: column for column, sensor in enumerate(sensors)}

    def rows(start: int, stop: int) -> Array:
        if len(blocks) == 1 and blocks[0].names == sensors:
            return np.asarray(blocks[0].values[start:stop])
        joined = np.empty((stop - start, len(sensors)), np.float32)
        for names, values in blocks:
            joined[:, [place[name] for name in names]] = values[start:stop].reshape(stop - start, -1)
        return joined

    part = Part(str(path), (len(index), len(sensors)), rows, sensors=sensors, layout="pandas HDF5")
    if kind.startswith("datetime64"):  # with no unit, it is nanoseconds
        instants = index.view(kind if "[" in kind else "M8[ns]").astype("M8[ns]")
        part.instants = part.local = instants.view(np.int64)
        if zone:
            import pandas as pd

            part.local = pd.DatetimeIndex(instants, tz="UTC").tz_convert(zone).tz_localize(None).asi8
    elif kind != "integer":
        raise TypeError(f"its index is of the kind {kind!r}")
    return part
