"""pandas' HDF5 files, old and new, through h5py. PyTables would unpickle their attributes.

This loads pandas only for `Frame.to_pandas`, so a frame of numbers is streamed without it.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from unidata.io import files, pickles
from unidata.io.files import Location
from unidata.io.table_options import chosen_key
from unidata.support.errors import DataError
from unidata.support.extras import needing_extra
from unidata.support.messages import quoted
from unidata.support.types import Array

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Frame", "opened"]

_MOST_ROWS = 1 << 32
_MOST_VALUES = 1 << 38
"""A dataset that declares more is taken to be damaged."""

_PICKLED_NONE = "N."
_PANDAS_TYPES = ("frame", "frame_table", "series", "series_table")


@dataclass(frozen=True)
class Block:
    """Columns that pandas stored together, as they have one dtype; or a level of the index."""

    names: list[str]
    values: h5py.Dataset | Array
    """`[rows]` or `[rows, columns]`."""
    kind: str = ""
    """What pandas calls the dtype, such as "datetime64[us]"."""
    zone: str | tzinfo | None = None
    period: object = None
    """The length of the periods that the values count, if they do."""
    categories: "Block | None" = None
    """What the values are codes for, if they are."""
    missing_text: str | None = None

    @property
    def are_times(self) -> bool:
        return self.kind.startswith(("datetime64", "timedelta64"))

    @property
    def are_numbers(self) -> bool:
        is_coded = self.are_times or self.kind == "date" or self.period or self.categories
        return self.values.dtype.base.kind in "biuf" and not is_coded

    def times(self) -> Array:
        """The values as datetime64, in UTC if there is a zone. With no unit they are nanoseconds."""
        unit = self.kind.partition("[")[2].rstrip("]").partition(",")[0] or "ns"
        return np.asarray(self.values[:]).view(f"{self.kind.partition('[')[0]}[{unit}]")

    def to_pandas(self) -> list["pd.Index"]:
        import pandas as pd

        values = self.times() if self.are_times else np.asarray(self.values[:])
        columns = []
        for name, own in zip(self.names, values.reshape(len(values), len(self.names)).T, strict=True):
            column = pd.Index(_texts(own) if own.dtype.kind == "S" else own)
            if self.categories:
                column = pd.CategoricalIndex(pd.Categorical.from_codes(own, self.categories.to_pandas()[0]))
            elif self.period:
                column = pd.PeriodIndex.from_ordinals(own, freq=self.period)
            elif self.zone:
                column = column.tz_localize("UTC").tz_convert(self.zone)
            elif self.kind == "date":
                column = pd.DatetimeIndex(list(map(pd.Timestamp.fromordinal, own.tolist())))
            elif own.dtype.kind == "S":
                column = column.where(column != self.missing_text)
            columns.append(column.rename(name or None))
        return columns


@dataclass(frozen=True)
class Frame:
    """A DataFrame or a Series whose values are still in the file."""

    rows: int
    names: list[str]
    index: list[Block]
    blocks: list[Block]

    @property
    def has_default_index(self) -> bool:
        """Whether the index only numbers the rows from 0."""
        if len(self.index) != 1:
            return not self.index
        (level,) = self.index
        return (
            level.are_numbers and not level.names[0] and np.array_equal(level.values[:], np.arange(self.rows))
        )

    def numbers(self, start: int, stop: int) -> Array:
        """Those rows of all columns, which must be numbers."""
        if len(self.blocks) == 1 and self.blocks[0].names == self.names:
            return np.asarray(self.blocks[0].values[start:stop])
        place_of = {name: place for place, name in enumerate(self.names)}
        joined = np.empty((stop - start, len(self.names)), np.float32)
        for block in self.blocks:
            places = [place_of[name] for name in block.names]
            joined[:, places] = block.values[start:stop].reshape(stop - start, -1)
        return joined

    def index_to_pandas(self) -> "pd.DataFrame":
        """A DataFrame that has the index and no columns."""
        return replace(self, names=[], blocks=[]).to_pandas()

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        levels = [] if self.has_default_index else [block.to_pandas()[0] for block in self.index]
        index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else next(iter(levels), None)
        column_of: dict[str, pd.Index] = {}
        for block in self.blocks:
            column_of.update(zip(block.names, block.to_pandas(), strict=True))
        return pd.DataFrame({name: column_of[name].array for name in self.names}, index)


@contextmanager
def opened(path: Location, key: str | None) -> Iterator[Frame | h5py.Dataset]:
    """The pandas object of an HDF5 file, or else its array. `key` picks one of several."""
    try:
        with files.open_binary(path) as content, h5py.File(content, "r") as file:
            nodes: dict[str, h5py.HLObject] = {}
            file.visititems(nodes.__setitem__)
            objects = [name for name, node in nodes.items() if _text(node, "pandas_type") in _PANDAS_TYPES]
            objects = [name for name in objects if not name.endswith("/meta")]  # a column's categories
            arrays = [name for name, node in nodes.items() if isinstance(node, h5py.Dataset)]
            node = nodes[chosen_key(path, key, objects or arrays)]
            reader = _Reader(path)
            yield reader.frame(node) if objects else reader.dataset(node.parent, node.name)
    except ConnectionError:
        raise
    except (OSError, KeyError, TypeError, UnicodeError) as error:
        raise DataError(
            f"{path} cannot be read as HDF5 ({quoted(error)}). Download it again, or save it as Parquet."
        ) from error


def _text(node: h5py.HLObject, name: str) -> str:
    value = node.attrs.get(name, "")
    text = value.decode() if isinstance(value, bytes) else str(value)
    return "" if text == _PICKLED_NONE else text


def _texts(values: Array | list[object]) -> list[str]:
    return [value.decode() if isinstance(value, bytes) else str(value) for value in values]


@dataclass(frozen=True)
class _Reader:
    """Finds the blocks in pandas' two formats, "fixed" and "table"."""

    path: Location

    def dataset(self, group: h5py.Group, name: str) -> h5py.Dataset:
        """A dataset whose values lie in this file: HDF5 can point at any other on the machine."""
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise KeyError(name)
        dataset = group[name]
        if dataset.external or dataset.is_virtual:
            raise DataError(f"{self.path} keeps {name!r} in other files. Copy it into one.")
        if max(dataset.shape, default=0) > _MOST_ROWS or math.prod(dataset.shape) > _MOST_VALUES:
            raise DataError(
                f"{self.path} declares the shape {list(dataset.shape)}, "
                f"above the limit of {_MOST_VALUES:,} values. Download it again."
            )
        settings = dataset.id.get_create_plist()
        filters = [settings.get_filter(place)[0] for place in range(settings.get_nfilters())]
        if not all(map(h5py.h5z.filter_avail, filters)):
            with needing_extra("hdf5plugin"):
                import hdf5plugin  # noqa: F401 (importing it registers Blosc and the other compressors)

            dataset.id.close()  # an open dataset does not learn of them
            dataset = group[name]
        return dataset

    def frame(self, group: h5py.Group) -> Frame:
        frame = self._table(group) if "table" in group else self._fixed(group)
        if len(set(frame.names)) < len(frame.names):
            raise DataError(f"{self.path} has two columns of one name. Rename one.")
        return frame

    def _pickled(self, node: h5py.HLObject, name: str) -> Any:
        return pickles.parse_pickle(bytes(node.attrs[name]), f"{self.path} ({name})")

    def _fixed(self, group: h5py.Group) -> Frame:
        if _text(group, "pandas_type") == "series":
            names = [_text(group, "name") or "0"]
            index = self._fixed_index(group, "index")
            return Frame(len(index[0].values), names, index, [self._fixed_block(group, "values", names)])
        blocks = []
        for number in range(int(group.attrs["nblocks"])):
            names = self._fixed_names(group, f"block{number}_items")
            blocks.append(self._fixed_block(group, f"block{number}_values", names))
        index = self._fixed_index(group, "axis1")
        return Frame(len(index[0].values), self._fixed_names(group, "axis0"), index, blocks)

    def _fixed_names(self, group: h5py.Group, key: str) -> list[str]:
        if _text(group, f"{key}_variety") == "multi":
            raise DataError(f"{self.path} has several rows of column names. Stack them into a long table.")
        return _texts(self._fixed_block(group, key, []).values[:])

    def _fixed_index(self, group: h5py.Group, key: str) -> list[Block]:
        if _text(group, f"{key}_variety") != "multi":
            return [self._fixed_block(group, key)]
        levels = []
        for number in range(int(group.attrs[f"{key}_nlevels"])):
            level = self._fixed_block(group, f"{key}_level{number}")
            levels.append(Block(level.names, self.dataset(group, f"{key}_label{number}"), categories=level))
        return levels

    def _fixed_block(self, group: h5py.Group, key: str, names: list[str] | None = None) -> Block:
        """Without `names` it is an index, which carries its own."""
        dataset = self.dataset(group, key)
        values = dataset
        if "shape" in dataset.attrs:  # pandas stores a stand-in for an array that is empty
            raise DataError(f"{self.path} has no rows.")
        if dataset.dtype.kind == "O":
            values = np.asarray(pickles.parse_pickle(dataset[0].tobytes(), f"{self.path} ({key})"), object)
        zone = _text(dataset, "tz")
        is_pickled = zone.endswith(".")  # as every pickle does
        return Block(
            [_text(dataset, "name")] if names is None else names,
            values,
            kind=_text(dataset, "kind") or _text(dataset, "value_type"),
            zone=self._pickled(dataset, "tz") if is_pickled else zone,
            period=self._pickled(dataset, "freq") if _text(dataset, "index_class") == "period" else None,
        )

    def _table(self, group: h5py.Group) -> Frame:
        table = self.dataset(group, "table")
        details = self._pickled(group, "info")
        blocks = []
        for field in self._pickled(group, "values_cols"):
            categories = None
            if _text(table, f"{field}_meta") == "category":
                (categories,) = self._table(group[f"meta/{field}/meta"]).blocks
            block = Block(
                _texts(self._pickled(table, f"{field}_kind")),
                table.fields(field),
                kind=_text(table, f"{field}_dtype"),
                zone=details.get(field, {}).get("tz"),
                categories=categories,
                missing_text=_text(table, f"{field}_nan_rep") or _text(group, "nan_rep") or "nan",
            )
            blocks.append(block)

        own = details.get("index", {})
        kind = _text(table, "index_kind")
        period = own.get("freq") if kind == "integer" else None
        index = [Block([own.get("index_name") or ""], table["index"], kind, own.get("tz"), period)]
        if "multi" in _text(group, "table_type"):  # the levels are among the columns
            index = []
        _, names = self._pickled(group, "non_index_axes")[0]
        return Frame(len(table), _texts(names), index, blocks)
