"""Whether a path looks like image data, for `load_dataset`."""

from pathlib import Path

from unidata.plugin import Likeness, files, vision
from unidata_images.opening.manifests import LIST_SUFFIXES

_HEAD_BYTES = 1 << 14


def score(path: Path) -> Likeness:
    """How well `path` fits. Folders and lists only may: other kinds are made of images too, and know better."""
    suffix = path.suffix.lower()
    if files.is_dir(path):
        names = (name for _, names in files.walk(path) for name in names)
        return Likeness.POSSIBLY if any(map(_is_image_name, names)) else Likeness.NOT_AT_ALL
    if suffix in (".parquet", ".pq"):
        from unidata.plugin import tables

        cells = [str(column[0]) for column in tables.peek(path).columns.columns if len(column)]
        return Likeness.SURELY if any(map(_is_image_name, cells)) else Likeness.NOT_AT_ALL
    if suffix in (".csv", ".tsv"):
        return Likeness.SURELY if _mentions_images(path) else Likeness.NOT_AT_ALL
    if suffix in LIST_SUFFIXES:
        return Likeness.POSSIBLY if _mentions_images(path) else Likeness.NOT_AT_ALL
    return Likeness.POSSIBLY if suffix in vision.IMAGE_SUFFIXES else Likeness.NOT_AT_ALL


def _is_image_name(name: str) -> bool:
    return name.lower().endswith(vision.IMAGE_SUFFIXES)


def _mentions_images(path: Path) -> bool:
    with files.open_binary(path) as file:
        head = file.read(_HEAD_BYTES).lower()
    return any(suffix.encode() in head for suffix in vision.IMAGE_SUFFIXES)
