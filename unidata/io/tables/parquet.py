"""A Parquet file, or a folder of them whose subfolders may be partitions such as `year=2024`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet

from unidata.io import files, table_files
from unidata.io.files import Location
from unidata.io.table_options import TableOptions
from unidata.io.tables.column_types import ids
from unidata.io.tables.table import Table
from unidata.io.tables.typed_formats import of_arrow
from unidata.support.errors import DataError
from unidata.support.messages import listed, quoted

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_BUFFER_BYTES = 1 << 20


class ParquetTable:
    """Reads only the files' footers until it is asked for rows."""

    def __init__(self, path: Location, options: TableOptions) -> None:
        self._source = str(path)
        self._options = options
        self._files = table_files.members(path)
        self._partitions = _partitions(path, self._files)

        self.rows = 0
        schemas = []
        for member in self._files:
            with _opened(member) as file:
                self.rows += file.metadata.num_rows
                schemas.append(file.schema_arrow)
            odd_names = set(schemas[0].names) ^ set(schemas[-1].names)
            if odd_names:
                raise DataError(
                    f"{self._files[0]} and {member} differ in the columns {listed(sorted(odd_names))}. "
                    "Give the parts of one table."
                )
        self._stored_names = set(schemas[0].names)
        self.header = self._table_of(schemas[0].empty_table(), 0, None, first_row=0)

    def chunks(self, names: Sequence[str], rows: int) -> Iterator[Table]:
        """These columns, so many rows at a time."""
        stored = [name for name in dict.fromkeys(names) if name in self._stored_names]
        done = 0
        for number, member in enumerate(self._files):
            with _opened(member) as file:
                for batch in file.iter_batches(rows, columns=stored):
                    yield self._table_of(pa.Table.from_batches([batch]), number, names, first_row=done)
                    done += len(batch)

    def read(self) -> Table:
        parts = []
        for number, member in enumerate(self._files):
            with _opened(member) as file:
                parts.append(self._table_of(file.read(), number, None, first_row=0).columns)
        if len(parts) == 1:
            return Table(self._source, parts[0], self._options)
        try:
            return Table(self._source, pa.concat_tables(parts, promote_options="permissive"), self._options)
        except pa.ArrowException as error:
            raise DataError(f"The parts of {self._source} differ in type ({quoted(error)}).") from None

    def _table_of(self, columns: pa.Table, member: int, names: Sequence[str] | None, first_row: int) -> Table:
        for name, values in self._partitions.items():
            if name not in self._stored_names:
                columns = columns.append_column(name, pa.repeat(values[member], len(columns)))
        return of_arrow(self._source, columns.select(names) if names else columns, self._options, first_row)


def _partitions(root: Location, members: list[Location]) -> dict[str, pa.ChunkedArray]:
    """The columns that the folders' names hold, with a value for each file."""
    values_by_member = []
    for member in members:
        folders = files.relative(member, root).split("/")[:-1]
        if not all("=" in folder for folder in folders):
            raise DataError(
                f"{member} lies in a folder that is no partition, such as year=2024. Give that folder, or a "
                "list of files."
            )
        pairs = (folder.partition("=") for folder in folders)
        values_by_member.append({unquote(name): unquote(value) for name, _, value in pairs})

    columns = {}
    for name in dict.fromkeys(name for values in values_by_member for name in values):
        texts = [values.get(name, _NO_PARTITION) for values in values_by_member]
        column = pa.array([None if text == _NO_PARTITION else text for text in texts], pa.string())
        columns[name] = ids(Table(str(root), pa.table({name: column}), is_spelled=True), name)
    return columns


@contextmanager
def _opened(path: Location) -> Iterator[pyarrow.parquet.ParquetFile]:
    try:
        with (
            pa.OSFile(str(path)) if isinstance(path, Path) else files.open_binary(path) as stream,
            pyarrow.parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file,
        ):
            yield file
    except ConnectionError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise DataError(
            f"{path} cannot be read as Parquet ({quoted(error)}). Write or download it again."
        ) from None
