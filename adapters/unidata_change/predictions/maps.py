"""Writing stitched predictions as a GeoTIFF for each pair."""

import os
import re
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from unidata.plugin import Array, Indices, PathLike, Predicted, files, listed
from unidata_change.opening.encodings import IGNORE
from unidata_change.opening.index import Index
from unidata_change.predictions.stitching import BLOCK_SIDE, Block, stitched_blocks, without_gaps
from unidata_change.reading.pixels import PixelReader

if TYPE_CHECKING:
    from rasterio.io import DatasetWriter

_NO_CLASS = 255
# A viewer would go on showing the overviews and statistics of the last one.
_MADE_OF_A_MAP = (".ovr", ".aux.xml")
_MOST_OPEN_FILES = 32
_MOST_UNFLUSHED_BYTES = 128 << 20  # GDAL may keep what it is given until the file is closed
_NOT_IN_A_NAME = re.compile(r'[<>:"|?*\\\x00-\x1f]')


def write(
    index: Index, pixels: PixelReader, awaited: Indices, batches: Iterable[Predicted], out: PathLike
) -> dict[str, Path]:
    """Stitch the predictions for the `awaited` tiles into the folder `out`, and return each pair's file by name."""
    folder = _checked_folder(out)
    paths = _paths_in(folder, index, np.unique(index.tiles.pairs[awaited]).tolist())
    folder.mkdir(parents=True, exist_ok=True)
    with closing(stitched_blocks(index, awaited, batches, scratch=folder)) as blocks:
        return _write_blocks(index, without_gaps(blocks, pixels), paths)


def _checked_folder(out: PathLike) -> Path:
    folder = files.absolute(out)
    if not isinstance(folder, Path):
        raise ValueError(
            f"out={os.fspath(out)!r} is not valid: give a local folder, and copy the maps from there."
        )
    if folder.is_file() or folder.suffix.lower() in (".tif", ".tiff"):
        raise ValueError(f"out={os.fspath(out)!r} is not valid: give a folder. It gets a file for each pair.")
    return folder


def _paths_in(folder: Path, index: Index, pairs: Iterable[int]) -> dict[int, Path]:
    paths = {pair: folder.joinpath(*_steps(f"{index.names[pair]}.tif")) for pair in pairs}
    if len({str(path).lower() for path in paths.values()}) < len(paths):
        raise ValueError(f"Two pairs would have the same file in {folder}. Rename one, or stitch them apart.")
    _require_outside(index, paths.values())
    return paths


def _steps(name: str) -> list[str]:
    """A name may come from a list, and must not lead out of the folder."""
    return [_NOT_IN_A_NAME.sub("_", step) for step in name.split("/") if step.strip(".")]


def _require_outside(index: Index, paths: Iterable[Path]) -> None:
    sources = [part.source for part in index.parts]
    roots = [Path(files.real(source.root)) for source in sources if source.owns_root]
    own_files = {files.real(path) for source in sources for path in source.paths()}
    for path in paths:
        real = Path(files.real(path))
        if str(real) in own_files or any(real.is_relative_to(root) for root in roots):
            raise ValueError(f"out= would write {path} into the dataset. Give a folder outside it.")


def _write_blocks(index: Index, blocks: Iterable[Block], paths: dict[int, Path]) -> dict[str, Path]:
    """The maps get their names only when all of them are whole, so a failure leaves earlier ones as they were."""
    drafts = _Drafts(index, paths)
    try:
        for block in blocks:
            drafts.write(block)
        drafts.close()
        for draft in drafts.paths.values():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        for pair, draft in drafts.paths.items():
            draft.replace(paths[pair])
            for suffix in _MADE_OF_A_MAP:
                Path(f"{paths[pair]}{suffix}").unlink(missing_ok=True)
    finally:
        drafts.discard()
    return {index.names[pair]: paths[pair] for pair in sorted(drafts.paths)}


class _Drafts:
    """The maps while they are written, under hidden names."""

    def __init__(self, index: Index, final_paths: dict[int, Path]) -> None:
        self.paths: dict[int, Path] = {}
        self._index = index
        self._final_paths = final_paths
        self._open: dict[int, DatasetWriter] = {}
        self._to_close = ExitStack()
        self._unflushed_bytes = 0

    def write(self, block: Block) -> None:
        pair, window = block.place
        bands = _bands_of(block)
        if len(self._open) > _MOST_OPEN_FILES or self._unflushed_bytes > _MOST_UNFLUSHED_BYTES:
            self.close()
        if pair not in self._open:
            self._open[pair] = self._opened(pair, bands)
        ranges = ((window.rows.start, window.rows.stop), (window.columns.start, window.columns.stop))
        self._open[pair].write(bands, window=ranges)
        self._unflushed_bytes += bands.nbytes

    def close(self) -> None:
        self._open.clear()
        self._unflushed_bytes = 0
        self._to_close.close()

    def discard(self) -> None:
        try:
            self.close()
        finally:
            for draft in self.paths.values():
                draft.unlink(missing_ok=True)

    def _opened(self, pair: int, bands: Array) -> "DatasetWriter":
        import rasterio

        if pair in self.paths:
            writer = rasterio.open(self.paths[pair], "r+", driver="GTiff")
        else:
            folder = self._final_paths[pair].parent
            folder.mkdir(parents=True, exist_ok=True)
            self.paths[pair] = folder / f".{os.urandom(16).hex()}.tmp"
            (height, width), grid = self._index.frame(pair)
            are_floats = bands.dtype.kind == "f"
            writer = rasterio.open(
                self.paths[pair],
                "w",
                driver="GTiff",
                height=height,
                width=width,
                count=len(bands),
                dtype=bands.dtype,
                nodata=np.nan if are_floats else _NO_CLASS,
                crs=grid.crs if grid and grid.crs else None,
                transform=rasterio.Affine(*grid.transform) if grid else None,
                tiled=True,
                blockxsize=BLOCK_SIDE,
                blockysize=BLOCK_SIDE,
                compress="deflate",
                zlevel=1,
                photometric="minisblack",
                bigtiff="if_safer",
            )
        self._to_close.callback(writer.close)
        return writer


def _bands_of(block: Block) -> Array:
    """`[bands, height, width]`: float32 with NaN where nothing is known, or classes as uint8 with 255 there."""
    values = block.values.reshape(-1, *block.place.window.size)
    if values.dtype.kind == "f":
        return block._replace(values=values.astype(np.float32, copy=False)).with_unknown_as(np.nan)
    is_known = block.is_known & (values != IGNORE) if values.dtype.kind == "i" else block.is_known
    is_no_class = is_known & ((values < 0) | (values.astype(np.int64, copy=False) >= _NO_CLASS))
    if is_no_class.any():
        raise ValueError(
            f"The predictions hold {listed(np.unique(values[is_no_class]))}, but a map's classes run from 0 to "
            f"{_NO_CLASS - 1}, and {_NO_CLASS} is its nodata. Give classes such as 0 and 1, or floats."
        )
    return np.where(is_known, values.astype(np.uint8), np.uint8(_NO_CLASS))
