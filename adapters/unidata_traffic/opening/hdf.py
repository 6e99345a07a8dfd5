"""A series from HDF5. A frame of nothing but readings is streamed, and any other is read as a table."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from unidata.plugin import Location, hdf
from unidata_traffic.opening import headings
from unidata_traffic.opening.parts import FileOptions, Part, of_array


def of_hdf(path: Location, options: FileOptions, closing: ExitStack) -> Part | None:
    """Open the file, which stays open until `closing` ends; or give None if it must be read as a table."""
    stored = closing.enter_context(hdf.opened(path, options.table.key))
    if not isinstance(stored, hdf.Frame):
        options.require_no_table(path, "key")
        return of_array(stored, str(path), layout="HDF5")
    if options.named_columns or len(stored.index) != 1 or not _has_only_readings(stored):
        return None

    options.table.require_only(path, "key")
    shape = (stored.rows, len(stored.names))
    part = Part(str(path), shape, stored.numbers, sensors=stored.names, layout="pandas HDF5")
    (index,) = stored.index
    if index.kind.startswith("datetime64") and not index.zone:
        instants = index.times().astype("M8[ns]")
        if not np.isnat(instants).any():
            return replace(part, instants=instants.view(np.int64), local=instants.view(np.int64))
    if stored.has_default_index:  # a column of whole numbers might then be the time
        return part if all(block.values.dtype.base.kind == "f" for block in stored.blocks) else None

    from unidata.plugin import tables

    found = tables.row_times(tables.read_table(stored.index_to_pandas()))
    return None if found is None else replace(part, instants=found.times.instants, local=found.times.clock)


def _has_only_readings(frame: hdf.Frame) -> bool:
    return all(block.are_numbers for block in frame.blocks) and all(map(headings.says_nothing, frame.names))
