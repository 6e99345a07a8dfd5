"""`info` in short, for a terminal or a notebook."""

from typing import NamedTuple

from unidata.support.json_values import to_json
from unidata.support.messages import listed, printable, shortened
from unidata.support.types import JsonObject

_MOST_CHARACTERS = 400
_CELL = '<td class="tex2jax_ignore mathjax_ignore" style="text-align: left">{}</td>'


class Row(NamedTuple):
    """A line of the summary. One that goes on with the entry above has no name."""

    name: str
    text: str


def as_rows(info: JsonObject) -> list[Row]:
    """Each entry that is not empty, as short lines of printable text."""
    rows = []
    for name, value in to_json(info).items():
        if name == "inferred":
            lines = [_phrase({what: chosen}) for what, chosen in value.items()]
        elif name == "left out":
            lines = [f"{why} ({entry['count']}): {listed(entry['examples'])}" for why, entry in value.items()]
        else:
            lines = [] if value in (None, {}, [], "") else [_phrase(value)]
        for number, line in enumerate(lines):
            rows.append(Row("" if number else printable(name), shortened(printable(line), _MOST_CHARACTERS)))
    return rows


def as_html(info: JsonObject) -> str:
    import html

    cells = ("".join(_CELL.format(html.escape(text)) for text in row) for row in as_rows(info))
    return f"<table>{''.join(f'<tr>{own}</tr>' for own in cells)}</table>"


def _phrase(value: object, is_nested: bool = False) -> str:
    if isinstance(value, str) and value and not any(map(str.isalnum, value)):  # a separator or a mark
        return repr(value)
    if not isinstance(value, dict):
        return str(value)
    text = ", ".join(f"{key}: {_phrase(item, is_nested=True)}" for key, item in value.items())
    return f"({text})" if is_nested else text
