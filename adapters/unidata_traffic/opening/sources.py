"""What `source` stands for, and opening each of its files, frames or arrays as a `Part`."""

import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from unidata.plugin import DataError, Location, PathLike, Tensor, files, switch, table_files, to_numpy
from unidata_traffic.opening import parts, presets
from unidata_traffic.opening.parts import FileOptions, Part
from unidata_traffic.opening.presets import Preset

type Source = PathLike | Tensor
"""A preset's name, a file, a DataFrame or an array."""


class Found(NamedTuple):
    """What the constructor's `source`, `root` and `preset` stand for."""

    sources: list[Source]
    """The series' files, frames or one array, in sequence."""
    first_file: Location | None
    preset: Preset | None
    is_preset_asked_for: bool
    """If not, only the file's name suggests it, and its shape must fit too."""


def find(source: Source | Sequence[Source], root: PathLike | None, preset: str | bool) -> Found:
    """Locate the files of `source`, and take the preset that `preset` or the first file's name spells."""
    if isinstance(source, Mapping):
        raise ValueError(
            "A series is split by time, so source takes no dict. Give its files as a list, and split that. For "
            "many series by their ids, pass independent=True."
        )
    items: list[Tensor] = list(source) if isinstance(source, list | tuple) and source else [source]
    if not any(is_path(item) or is_frame(item) for item in items):
        items = [source]  # any other list holds the rows of one array
    sources = [located(item, root) for item in items]
    first_file = sources[0] if isinstance(sources[0], Location) else None

    if isinstance(preset, str):
        return Found(sources, first_file, presets.named(preset), is_preset_asked_for=True)
    if not switch("preset", preset) or first_file is None:
        return Found(sources, first_file, None, is_preset_asked_for=False)
    is_by_name = first_file != files.absolute(items[0], root or "")
    return Found(sources, first_file, presets.matching(first_file.stem), is_preset_asked_for=is_by_name)


def located(source: Source, root: PathLike | None) -> Source:
    """The file that a path or a preset's name stands for. Any other source stays as it is."""
    return presets.locate(source, root) if is_path(source) else source


def open_part(source: Source, options: FileOptions, resample: int | None, closing: ExitStack) -> Part:
    """Open one source. Its file stays open until `closing` ends."""
    if isinstance(source, Location):
        with blaming(source):
            return open_array_file(source, options, closing) or _open_table(source, options, resample)
    if is_frame(source):
        return _open_table(source, options, resample)
    options.require_no_table("an array")
    return parts.of_array(to_numpy(source))


@contextmanager
def blaming(origin: object) -> Iterator[None]:
    """Make a reader's errors name the file that they come from."""
    from zipfile import BadZipFile  # slow to import, and an open from the cache never gets here

    try:
        yield
    except (OSError, EOFError, BadZipFile, zlib.error, ValueError, KeyError, RuntimeError) as error:
        if isinstance(error, DataError) or str(origin) in str(error):
            raise
        raise DataError(f"{origin} cannot be read: {error}. Check the file, or download it again.") from error


def is_frame(source: Source) -> bool:
    return hasattr(source, "iloc")  # asking pandas would import it


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


# Each reader is imported when it is needed, as the first batch should not wait for the others.


def open_array_file(path: Location, options: FileOptions, closing: ExitStack) -> Part | None:
    """A file that can be streamed, or None for a table."""
    suffix = path.suffix.lower()
    if suffix == ".npz":
        options.require_no_table(path, "key")
        return parts.of_npz(path, options.table.key, closing)
    if suffix == ".npy":
        options.require_no_table(path)
        file = closing.enter_context(files.open_binary(path))
        return parts.of_npy(path, file, files.size(path), "npy")
    if table_files.format_of(path) == "HDF5":
        from unidata_traffic.opening.hdf import of_hdf

        return of_hdf(path, options, closing)
    return None


def _open_table(source: Source, options: FileOptions, resample: int | None) -> Part:
    from unidata_traffic.opening.tables import of_source

    return of_source(source, options, resample)
