"""Whether a path looks like image data, for `load_dataset`."""

from pathlib import Path

from unidata.plugin import files, vision
from unidata_images.manifests import LIST_SUFFIXES

_HEAD_BYTES = 1 << 14


def score(path: Path) -> int:
    """Folders and lists get 1 at most: other kinds are made of images too, and know their own layouts better."""
    if files.is_dir(path):
        return any(
            name.lower().endswith(vision.IMAGE_SUFFIXES) for _, names in files.walk(path) for name in names
        )
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        from unidata.plugin import tables

        return 2 * any(cell.lower().endswith(vision.IMAGE_SUFFIXES) for cell in tables.first_rows(path)[1])
    if suffix in (".csv", ".tsv", *LIST_SUFFIXES):
        with files.open_binary(path) as file:
            head = file.read(_HEAD_BYTES).lower()
        return (1 if suffix in LIST_SUFFIXES else 2) * any(
            ending.encode() in head for ending in vision.IMAGE_SUFFIXES
        )
    return suffix in vision.IMAGE_SUFFIXES
