"""Excel and OpenDocument workbooks. Their cells go the way of a text file's, titles and all."""

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from unidata.io import files
from unidata.io.files import Location
from unidata.io.table_options import TableOptions, chosen_key
from unidata.io.tables import spelled
from unidata.io.tables.headers import Hints, top_of
from unidata.io.tables.table import Table
from unidata.io.text import Row
from unidata.support.errors import DataError
from unidata.support.messages import quoted


def read(path: Location, options: TableOptions, hints: Hints) -> Table:
    """The one sheet that has cells, or the one that `key` names."""
    try:
        with files.open_binary(path) as file:
            workbook = CalamineWorkbook.from_filelike(file)
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if options.key is None:
            names = [
                name for name in names if workbook.get_sheet_by_name(name, load_merged_cells=False).height
            ]
        name = chosen_key(path, options.key, names)
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError as error:
        raise DataError(
            f"{path} cannot be read as a workbook ({quoted(error)}). Save it again, without a password. If it "
            "is text, give it the suffix .csv."
        ) from None

    first_line = sheet.start[0] + 1 if sheet.start else 1
    rows = [Row(line, list(map(_text, cells))) for line, cells in enumerate(sheet.to_python(), first_line)]
    sample = [row for row in rows[: spelled.SAMPLE_ROWS] if any(row.cells)]
    top = top_of(str(path), sample, options.header, hints)
    columns = spelled.columns_of(str(path), iter(rows), top)
    table = spelled.table_of(str(path), top, columns, options, rows.__iter__)
    table.inferences.choose("sheet", name)
    table.inferences.leave_out("other sheets", [other for other in names if other != name])
    return table


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():  # a sheet has no other kind of number
        return str(int(cell))
    return str(cell).strip()
