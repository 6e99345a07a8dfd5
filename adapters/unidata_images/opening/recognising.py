"""Whether a path looks like image data, for `load_dataset`."""

from pathlib import Path

from unidata.plugin import files, vision
from unidata_images.opening.manifests import LIST_SUFFIXES

_NOT_AT_ALL = 0
_POSSIBLY = 1
_SURELY = 2
_HEAD_BYTES = 1 << 14


def score(path: Path) -> int:
    """How well `path` fits. Folders and lists only may: other kinds are made of images too, and know better."""
    suffix = path.suffix.lower()
    if files.is_dir(path):
        names = (name for _, names in files.walk(path) for name in names)
        return _POSSIBLY if any(map(_is_image_name, names)) else _NOT_AT_ALL
    if suffix in (".parquet", ".pq"):
        from unidata.plugin import tables

        return _SURELY if any(map(_is_image_name, tables.first_rows(path)[1])) else _NOT_AT_ALL
    if suffix in (".csv", ".tsv"):
        return _SURELY if _mentions_images(path) else _NOT_AT_ALL
    if suffix in LIST_SUFFIXES:
        return _POSSIBLY if _mentions_images(path) else _NOT_AT_ALL
    return _POSSIBLY if suffix in vision.IMAGE_SUFFIXES else _NOT_AT_ALL


def _is_image_name(name: str) -> bool:
    return name.lower().endswith(vision.IMAGE_SUFFIXES)


def _mentions_images(path: Path) -> bool:
    with files.open_binary(path) as file:
        head = file.read(_HEAD_BYTES).lower()
    return any(suffix.encode() in head for suffix in vision.IMAGE_SUFFIXES)
