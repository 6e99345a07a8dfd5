"""Writes a table of Python values in a random one of the ways in which people save tables."""

import bz2
import csv
import gzip
import io
import json
import lzma
from datetime import datetime

import openpyxl
import pandas as pd
import pyarrow as pa

DATES = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%y-%m-%d",
    "%d/%m/%y",
    "%d %b %Y",
    "%b %d, %Y",
]
CLOCKS = [" %H:%M", " %H:%M:%S", " %I:%M %p"]
WHOLE_TIMES = ["%Y-%m-%dT%H:%M:%SZ", "%Y%m%d%H%M", "%y%m%d%H%M"]
COMPRESSORS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


def write_any(rng, folder, names, rows, may_lack_header=False):
    """The file, the options that no reader could infer, and whether it has a header."""
    form = rng.choice(["text"] * 8 + ["xlsx", "jsonl", "parquet", "feather", "fixed", "table", "pkl"])
    if form == "text":
        header = not may_lack_header or rng.random() < 0.7
        return *_write_text(rng, folder, names if header else None, rows), header
    path = folder / f"t.{'h5' if form in ('fixed', 'table') else form}"
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in [*rng.choice([[], [["Export"], []]]), names, *rows]:
            book.active.append([str(cell) if isinstance(cell, list) else cell for cell in row])
        book.save(path)
    elif form == "jsonl":
        path.write_text(
            "".join(json.dumps(dict(zip(names, row, strict=True)), default=str) + "\n" for row in rows)
        )
    else:
        frame = pd.DataFrame(rows, columns=names)
        has_lists = any(isinstance(cell, list) for cell in rows[0])
        if form in ("fixed", "table"):
            frame.to_hdf(path, key="df", format="fixed" if has_lists else form)
        else:
            {"parquet": frame.to_parquet, "feather": frame.to_feather, "pkl": frame.to_pickle}[form](path)
    return path, {}, True


def _write_text(rng, folder, names, rows):
    decimal = rng.choice(".,")
    grouping = rng.choice(["", "", "", ",", "'", "\N{NO-BREAK SPACE}"])
    time_format = rng.choice([rng.choice(DATES) + rng.choice(CLOCKS)] * 4 + [rng.choice(WHOLE_TIMES)])
    no_value = rng.choice(["", "", "NA", "NaN", "null"])
    list_form = rng.choice(
        [str, lambda items: " ".join(map(str, items)), lambda items: "|".join(map(str, items))]
    )
    # With the other mark, 1.234 would be spelled exactly as a different number is in a usual file.
    separator = rng.choice(["\t", "|", "::"] + ([","] if decimal == "." else [";"]) * 3)
    if grouping != "," and rng.random() < 0.3:
        separator = rng.choice(",;")
    if separator == "::" or separator == "|":
        list_form = str

    def spelled(cell):
        if cell is None:
            return no_value
        if isinstance(cell, datetime):
            return cell.strftime(time_format)
        if isinstance(cell, list):
            return list_form(cell)
        if isinstance(cell, float):
            whole, _, fraction = f"{cell:,}".removesuffix(".0").partition(".")
            whole = whole.replace(",", "." if grouping == "," == decimal else grouping)
            return whole + decimal + fraction if fraction else whole
        return str(cell)

    lines = [list(map(spelled, row)) for row in rows]
    if names:
        lines.insert(0, [rng.choice([str, str.upper, str.title])(name) for name in names])
    end = rng.choice(["\n", "\r\n"])
    if separator == "::":
        text = "".join("::".join(line) + end for line in lines)
    else:
        quoting = rng.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL])
        file = io.StringIO()
        csv.writer(file, delimiter=separator, lineterminator=end, quoting=quoting).writerows(lines)
        text = file.getvalue()
        if quoting == csv.QUOTE_ALL and rng.random() < 0.5:
            text = text.replace(f'"{separator}"', f'"{separator} "')
    text = (
        rng.choice(["", "", "", f"Export for Zürich{end}{end}", f"# a note{end}"])
        + text
        + rng.choice(["", end])
    )

    encoding = rng.choice(["utf-8"] * 4 + ["utf-8-sig", "utf-16", "cp1252"])
    suffix = rng.choice([""] * 8 + list(COMPRESSORS))
    path = folder / f"t.csv{suffix}"
    path.write_bytes(COMPRESSORS[suffix](text.encode(encoding)))
    return path, {} if encoding.startswith("utf-8") else {"encoding": encoding}
