"""Which files hold tables, and in which format. This loads no reader."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

from unidata.io import compression, files
from unidata.io.files import Location
from unidata.support.errors import DataError
from unidata.support.messages import listed

__all__ = ["format_of", "is_compressed", "is_partitioned", "members", "unpacked"]

type Format = Literal["text", "JSON Lines", "Excel", "Parquet", "Feather", "HDF5", "pickle"]

_SUFFIXES: dict[Format, str] = {
    "text": ".csv .tsv .tab .txt .dat .data .inter",
    "JSON Lines": ".jsonl .ndjson .json",
    "Excel": ".xlsx .xlsm .xlsb .xls .ods",
    "Parquet": ".parquet .pq",
    "Feather": ".feather",
    "HDF5": ".h5 .hdf5 .hdf",
    "pickle": ".pkl .pickle",
}
_FORMAT_OF = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

_NO_TEXT = {
    r"\.(tar|tgz|7z|rar)": "an archive. Unpack it",
    r"[-.]idx\d-ubyte": "an idx array, as MNIST has them. Load it with torchvision or NumPy, and pass that",
    r"\.np[yz]": "a NumPy array. Load it with NumPy, and pass the array or a DataFrame",
    r"\.(mat|nc|orc|avro|arrow|db|sqlite3?|rds|rdata|dta|sav|pth?)": (
        "in a format that is not read. Load it with its own library, and pass a DataFrame or an array"
    ),
}
_PARTITION = re.compile(r"[^=]+=.*")


def _inner_name(path: Location) -> Location:
    """The name without the suffix of its compression, in lower case."""
    name = Path(path.name.lower())
    return Path(name.stem) if name.suffix in compression.METHOD_OF else name


def format_of(path: Location) -> Format | None:
    """The format that a file's suffix stands for. A file that has another suffix is tried as text."""
    if path.name.lower().endswith(".parquet.gzip"):  # as pandas' manual names one that is compressed inside
        return "Parquet"
    return _FORMAT_OF.get(_inner_name(path).suffix)


def is_compressed(path: Location) -> bool:
    """Whether a file's suffix is that of a compression."""
    return path.suffix.lower() in compression.METHOD_OF


def require_text(path: Location) -> None:
    """Name a file for what it is, if its name shows that it is no text."""
    for ending, what in _NO_TEXT.items():
        if re.search(f"{ending}$", str(_inner_name(path))):
            raise DataError(f"{path} is {what}.")


@contextmanager
def unpacked(path: Location) -> Iterator[IO[bytes]]:
    """A file's content, decompressed if its suffix says so."""
    with files.open_binary(path) as file, compression.decompressed(file, path.suffix, path) as content:
        yield content


def is_partitioned(folder: Location) -> bool:
    """Whether a folder is one table with a column in the names of its subfolders, such as `year=2024`."""
    subfolders, _ = files.children(folder)
    return any(map(_PARTITION.fullmatch, subfolders))


def members(path: Location) -> list[Location]:
    """The files that hold a table: the file itself, or the Parquet files below a folder."""
    if not files.is_dir(path):
        return [path]
    if files.is_dir(path / "_delta_log"):
        raise DataError(
            f"{path} is a Delta table, whose folder also keeps deleted rows. Read it with deltalake, and pass "
            "the DataFrame."
        )
    below = [prefix + name for prefix, names in files.walk(path) for name in names]
    # Spark and Hive keep their marks and unfinished work under names that begin with an underscore.
    parts = [name for name in below if not any(word.startswith("_") for word in name.split("/"))]
    strays = [name for name in parts if format_of(Path(name)) != "Parquet"]
    if strays or not parts:
        raise DataError(
            f"{path} is a folder, which must hold only the parts of one Parquet table, but it has "
            f"{listed(strays) or 'no files'}. Give a file, or a list of files."
        )
    return [path / name for name in parts]
