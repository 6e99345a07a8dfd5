"""Whether a path looks like image data, for `load_dataset`."""

from unidata.plugin import DataError, Likeness, Location, files, table_files, tars, vision
from unidata_images.opening import shard_sets
from unidata_images.opening.locating import locators
from unidata_images.opening.path_lists import LIST_SUFFIXES
from unidata_images.reading.contents import is_image_name

_HEAD_BYTES = 1 << 14
_PEEKED_FORMATS = ("text", "JSON Lines", "Excel", "Parquet", "Feather")


def score(path: Location) -> Likeness:
    """How well `path` fits. Folders and lists only may: other kinds are made of images too, and know better."""
    if shard_sets.among([path], None):
        return Likeness.SURELY
    if files.is_dir(path):
        return _score_of_folder(path)
    if path.suffix.lower() in LIST_SUFFIXES:
        return Likeness.POSSIBLY if _mentions_images(path) else Likeness.NOT_AT_ALL
    if table_files.format_of(path) in _PEEKED_FORMATS:
        return Likeness.SURELY if _names_images(path) else Likeness.NOT_AT_ALL
    return Likeness.POSSIBLY if is_image_name(path.name) else Likeness.NOT_AT_ALL


def _score_of_folder(folder: Location) -> Likeness:
    shards = []
    for prefix, names in files.walk(folder):
        if any(map(is_image_name, names)):
            return Likeness.POSSIBLY
        shards += [folder / (prefix + name) for name in names if shard_sets.may_be_shard(name)]
    if any(tars.is_tar(shard.name) for shard in shards):
        return Likeness.POSSIBLY
    return Likeness.SURELY if shards and shard_sets.among(shards[:1], None) else Likeness.NOT_AT_ALL


def _mentions_images(path: Location) -> bool:
    with files.open_binary(path) as file:
        head = file.read(_HEAD_BYTES).lower().replace(b"\0", b"")  # as UTF-16 has between its letters
    return any(suffix.encode() in head for suffix in vision.IMAGE_SUFFIXES)


def _names_images(path: Location) -> bool:
    """Whether a table's first rows have the names of images, or the ids of some that lie beside it."""
    from unidata.plugin import tables
    from unidata_images.opening import columns

    try:
        table = tables.peek(path)
    except DataError:  # opening it will say what is wrong
        return _mentions_images(path)
    if not len(table):
        return False
    first_row = (column[0].as_py() for column in table.columns.columns)
    if any(isinstance(cell, str) and is_image_name(cell) for cell in first_row):
        return True
    try:
        return columns.path_column(table, table.find("path"), locators(path, root=None)) is not None
    except DataError:  # several columns name images
        return True
