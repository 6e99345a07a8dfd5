"""The one import for the author of a kind. docs/adapters.md explains each name, and the built-in kinds use no other.

Importing this loads no framework and no heavy reader. The toolkits that need one load when they are first
asked for, as in `from unidata.plugin import vision`.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from unidata.cache.blocks import Blocks
from unidata.cache.folder import Cache
from unidata.cache.memos import storage_with
from unidata.cache.notes import notes
from unidata.cache.records import Records
from unidata.cache.stores import MOST_BYTES, Allocate, Store
from unidata.dataset.base import BaseDataset
from unidata.dataset.classes import Classes
from unidata.dataset.likeness import Likeness
from unidata.dataset.options import Options
from unidata.dataset.planning import OrderName
from unidata.dataset.predictions import Predicted, Predictions, Samples, indices_of, predicted
from unidata.dataset.split_files import unread_split_files
from unidata.frameworks import framework_of, to_numpy, to_tensor
from unidata.frameworks._seeds import seed_from_torch
from unidata.inspection.colours import SPLIT_COLOURS
from unidata.inspection.findings import Finding, split_of_each_sample
from unidata.io import files, table_files, text, time_headings
from unidata.io.compression import decompressed
from unidata.io.files import Location
from unidata.io.paths import Paths
from unidata.io.patterns import matching_files
from unidata.io.storage import tars
from unidata.io.table_options import TableOptions, chosen_key
from unidata.loading.batches import UnevenBatchError, fields_by_name, map_fields, named_tuple
from unidata.loading.context import Context, Pairs
from unidata.loading.loader import Loader, worker_batches
from unidata.loading.packed import Arrays, Packed
from unidata.loading.rows import Picks
from unidata.loading.unscaled import may_return_unscaled
from unidata.parallel.cores import default_threads, machines
from unidata.parallel.threads import thread_map
from unidata.parallel.workers import stop_if_abandoned
from unidata.sampling.orders import Order, Repeated
from unidata.sampling.randomness import derive_key
from unidata.splits.assigning import require_shares
from unidata.splits.groups import FEWEST_GROUPS, linked
from unidata.splits.names import (
    SPLIT_NAMES,
    split_named,
    splits_at_starts,
    splits_in,
    splits_named,
    splits_of_keys,
)
from unidata.statistics.scaler import Scaler
from unidata.statistics.scores import BaseScores
from unidata.statistics.summary import Summary
from unidata.support.arguments import one_of, switch, whole_number
from unidata.support.derived import derived
from unidata.support.digests import digest
from unidata.support.errors import DataError
from unidata.support.inference import Inferences, Reading, ambiguity
from unidata.support.jit import kernel
from unidata.support.memory_maps import SharedArray, temporary_zeros
from unidata.support.messages import differences, listed, printable, quoted
from unidata.support.probes import evenly_spaced
from unidata.support.progress import tracked
from unidata.support.types import Array, Indices, JsonObject, PathLike, Tensor

if TYPE_CHECKING:
    from unidata import vision
    from unidata.io import hdf, pickles, tables
    from unidata.vision import duplicates, rasters

__all__ = [
    "FEWEST_GROUPS",
    "MOST_BYTES",
    "SPLIT_COLOURS",
    "SPLIT_NAMES",
    "Allocate",
    "Array",
    "Arrays",
    "BaseDataset",
    "BaseScores",
    "Blocks",
    "Cache",
    "Classes",
    "Context",
    "DataError",
    "Finding",
    "Indices",
    "Inferences",
    "JsonObject",
    "Likeness",
    "Loader",
    "Location",
    "Options",
    "Order",
    "OrderName",
    "Packed",
    "Pairs",
    "PathLike",
    "Paths",
    "Picks",
    "Predicted",
    "Predictions",
    "Reading",
    "Records",
    "Repeated",
    "Samples",
    "Scaler",
    "SharedArray",
    "Store",
    "Summary",
    "TableOptions",
    "Tensor",
    "UnevenBatchError",
    "ambiguity",
    "chosen_key",
    "decompressed",
    "default_threads",
    "derive_key",
    "derived",
    "differences",
    "digest",
    "duplicates",
    "evenly_spaced",
    "fields_by_name",
    "files",
    "framework_of",
    "hdf",
    "indices_of",
    "kernel",
    "linked",
    "listed",
    "machines",
    "map_fields",
    "matching_files",
    "may_return_unscaled",
    "named_tuple",
    "notes",
    "one_of",
    "pickles",
    "predicted",
    "printable",
    "quoted",
    "rasters",
    "require_shares",
    "seed_from_torch",
    "split_named",
    "split_of_each_sample",
    "splits_at_starts",
    "splits_in",
    "splits_named",
    "splits_of_keys",
    "stop_if_abandoned",
    "storage_with",
    "switch",
    "table_files",
    "tables",
    "tars",
    "temporary_zeros",
    "text",
    "thread_map",
    "time_headings",
    "to_numpy",
    "to_tensor",
    "tracked",
    "unread_split_files",
    "vision",
    "whole_number",
    "worker_batches",
]

_HEAVY_TOOLKITS = {
    "duplicates": "unidata.vision.duplicates",
    "hdf": "unidata.io.hdf",
    "pickles": "unidata.io.pickles",
    "rasters": "unidata.vision.rasters",
    "tables": "unidata.io.tables",
    "vision": "unidata.vision",
}

if not TYPE_CHECKING:  # a type checker would otherwise accept any misspelt name

    def __getattr__(name: str) -> ModuleType:
        if name not in _HEAVY_TOOLKITS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(_HEAVY_TOOLKITS[name])
