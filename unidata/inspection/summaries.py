"""`info` in short, for a terminal or a notebook."""

import textwrap

from unidata.support.json_values import to_json
from unidata.support.messages import printable
from unidata.support.types import JsonObject

_MOST_CHARACTERS = 400
_CELL = '<td class="tex2jax_ignore mathjax_ignore" style="text-align: left">{}</td>'


def as_lines(info: JsonObject) -> dict[str, str]:
    """Each entry that is not empty, as one short line of printable text."""
    return {
        printable(name): printable(textwrap.shorten(_phrase(value), _MOST_CHARACTERS))
        for name, value in to_json(info).items()
        if value not in (None, {}, [])
    }


def as_html(info: JsonObject) -> str:
    import html

    rows = []
    for name, line in as_lines(info).items():
        rows.append(f"<tr>{_CELL.format(html.escape(name))}{_CELL.format(html.escape(line))}</tr>")
    return f"<table>{''.join(rows)}</table>"


def _phrase(value: object, is_nested: bool = False) -> str:
    if not isinstance(value, dict):
        return str(value)
    text = ", ".join(f"{key}: {_phrase(item, is_nested=True)}" for key, item in value.items())
    return f"({text})" if is_nested else text
