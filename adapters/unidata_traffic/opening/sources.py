"""What `source` stands for, and opening each of its files, frames or arrays as a `Part`."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

from unidata.plugin import DataError, PathLike, Tensor, files, to_numpy
from unidata_traffic.opening import parts, presets
from unidata_traffic.opening.parts import FileOptions, Part
from unidata_traffic.opening.presets import Preset

Source: TypeAlias = PathLike | Tensor
"""A preset's name, a file, a DataFrame or an array."""


class Found(NamedTuple):
    """What the constructor's `source`, `root` and `preset` stand for."""

    sources: list[Source]
    """The series' files, frames or one array, in sequence."""
    first_file: Path | None
    preset: Preset | None


def find(source: Source | Sequence[Source], root: PathLike | None, preset: str | bool) -> Found:
    """Locate the files of `source`, and take the preset that `preset` or the first file's name spells."""
    items = list(source) if isinstance(source, list | tuple) and source else [source]
    paths = [presets.locate(item, root) for item in items if isinstance(item, str | os.PathLike)]
    first_file = paths[0] if paths else None

    known = None
    if isinstance(preset, str):
        known = presets.named(preset)
    elif preset and first_file:
        known = presets.matching(first_file.stem)

    if len(paths) == len(items):
        return Found(list(paths), first_file, known)
    if _is_frame(items[0]):
        return Found(items, first_file, known)
    return Found([source], first_file, known)  # any other list holds the rows of one array


def open_part(source: Source, options: FileOptions, closing: ExitStack) -> Part:
    """Open one source. Its file stays open until `closing` ends."""
    # Each reader is imported when it is needed, as the first batch should not wait for the others.
    if isinstance(source, Path):
        with blaming(source):
            return _open_file(source, options, closing)
    if _is_frame(source):
        from unidata_traffic.opening.tables import of_frame

        return of_frame(source, options)
    return parts.of_array(to_numpy(source))


@contextmanager
def blaming(origin: object) -> Iterator[None]:
    """Make a reader's errors name the file that they come from."""
    from zipfile import BadZipFile  # slow to import, and an open from the cache never gets here

    try:
        yield
    except (OSError, EOFError, BadZipFile, zlib.error, ValueError, KeyError, RuntimeError) as error:
        if str(origin) in str(error):
            raise
        raise DataError(f"{origin} cannot be read: {error}. Check the file, or download it again.") from error


def _is_frame(source: Source) -> bool:
    return hasattr(source, "iloc")  # asking pandas would import it


def _open_file(path: Path, options: FileOptions, closing: ExitStack) -> Part:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return parts.of_npz(path, options.key, closing)
    if suffix == ".npy":
        file = closing.enter_context(files.open_binary(path))
        return parts.of_npy(path, file, files.size(path), "npy")
    if suffix in (".h5", ".hdf5", ".hdf"):
        from unidata_traffic.opening.hdf import of_hdf

        return of_hdf(path, options.key, closing)
    from unidata_traffic.opening.tables import of_file

    return of_file(path, options)
