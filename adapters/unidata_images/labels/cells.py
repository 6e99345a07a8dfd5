"""What a column of text labels spells: one name in each cell, several labels, or none."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NoReturn

from unidata.plugin import DataError, Inferences, Reading, ambiguity, listed, quoted

_FLAGS = re.compile(r"[01](,[01])+")
_SEVERAL_NUMBERS = re.compile(r"\d+([\s,]+\d+)+")
_BRACKETED = re.compile(r"\[.*\]", re.DOTALL)
_QUOTED_ITEM = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_HTML_ENTITY = re.compile(r"&#?\w+;")
_SEPARATORS = (";", "|", ",")
_FEWEST_EXTENDING = 3
_MOST_LABELS_COMPARED = 500  # each with each; more lists of tags show by having few words

_NO_LABEL = frozenset({"n/a", "#n/a", "nan", "null", "<na>"})
# Among codes or characters these are classes: Namibia, or a sign to recognise. "none" always is one.
_NO_LABEL_AMONG_WORDS = frozenset({"na", "-", "--", "?"})


def read_cells(
    cells: Sequence[object],
    separator: str | None,
    classes: Collection[str],
    where: Callable[[int], str],
    inferences: Inferences,
) -> Sequence[object]:
    """The labels that the cells spell, with a list for each if some hold several.

    Args:
        separator: the user's `label_separator`; "" if each cell is one name.
        classes: the user's `classes`. A cell that is among them is that class, whatever it looks like.
        where: names a row in a message.
    """
    texts = {cell for cell in cells if isinstance(cell, str)}
    if separator is None and texts <= set(classes):
        return cells
    marks = _marks_of_no_label(texts) - set(classes)
    if marks:
        rows = [row for row, cell in enumerate(cells) if isinstance(cell, str) and cell in marks]
        inferences.leave_out(
            f"labels that stand for none ({listed(sorted(marks))})", [where(rows[0])], len(rows)
        )
        cells = [None if isinstance(cell, str) and cell in marks else cell for cell in cells]
        texts -= marks

    def refuse(text: str, doubtful_separator: str) -> NoReturn:
        row = next(row for row, cell in enumerate(cells) if isinstance(cell, str) and cell == text)
        several = f"the labels {listed(_parts(text, doubtful_separator))}"
        raise ambiguity(
            f"{where(row)}: the label {quoted(text)}",
            [
                Reading(several, {"label_separator": doubtful_separator}),
                Reading("one name", {"label_separator": ""}),
            ],
        )

    if separator is None and texts:
        if all(map(_BRACKETED.fullmatch, texts)):
            inferences.choose("labels", "lists in brackets")
            return [_items(cell) if isinstance(cell, str) else cell for cell in cells]
        if len(set(map(len, texts))) == 1 and all(map(_FLAGS.fullmatch, texts)):  # as PaddleClas writes them
            inferences.choose("labels", "a 0 or a 1 for each class")
            return [_items(cell) if isinstance(cell, str) else cell for cell in cells]
        separator = _separator(sorted(texts), refuse)
    if not separator:
        return cells
    inferences.choose("label separator", separator)
    return [cell if isinstance(cell, list) else _parts(cell, separator) for cell in cells]


def require_no_decimals(names: Sequence[str]) -> None:
    """Measurements are not classes. `names` are the classes that text labels gave."""
    try:
        numbers = [float(name) for name in names]
    except ValueError:
        return
    fractions = [name for name, number in zip(names, numbers, strict=True) if "." in name and number % 1]
    if fractions:
        raise DataError(
            f"The labels {listed(fractions)} are decimals, not classes. To predict them, give them or their column as "
            "targets=. If these are names, list them all in classes=."
        )


def _marks_of_no_label(texts: set[str]) -> set[str]:
    doubtful = {text for text in texts if text.lower() in _NO_LABEL_AMONG_WORDS}
    marks = {text for text in texts if text.lower() in _NO_LABEL}
    has_words = any(len(text) > 1 and text != text.upper() for text in texts - doubtful - marks)
    return marks | doubtful if has_words else marks


def _separator(texts: Sequence[str], refuse: Callable[[str, str], NoReturn]) -> str | None:
    """The mark that the whole column shows to part labels. One that it only hints at is refused."""
    for separator in _SEPARATORS:
        holders = [text for text in texts if separator in text]
        if not holders or all(text.endswith(",0") and text[:-2].isdecimal() for text in holders):
            continue  # "3,0" is one number, with a decimal comma
        if _parts_labels(separator, holders, texts):
            return separator
        # "tench, Tinca tinca" is a name, unless its parts turn up elsewhere.
        is_prose = separator == "," and all(", " in text for text in holders)
        if not is_prose or _parts_recur(separator, holders, texts):
            refuse(holders[0], separator)

    holders = [text for text in texts if " " in text]
    words = {word for text in texts for word in text.split()}
    names = set(texts)
    for text in holders:
        if _SEVERAL_NUMBERS.fullmatch(text) or names.issuperset(text.split()) or len(texts) > 2 * len(words):
            refuse(text, " ")
    if len(texts) <= _MOST_LABELS_COMPARED:
        extending = _extending_another(texts)
        if len(extending) >= _FEWEST_EXTENDING and 2 * len(extending) > len(holders):
            refuse(extending[0], " ")
    return None


def _extending_another(texts: Sequence[str]) -> list[str]:
    """Those that have all the words of another and more. Lists of tags mostly do, and names seldom."""
    words_of = {text: set(text.split()) for text in texts}
    return [
        text for text, own in words_of.items() if any(other < own for other in words_of.values() if other)
    ]


def _parts_labels(separator: str, holders: Sequence[str], texts: Sequence[str]) -> bool:
    if separator == ",":  # "Apple, scab" beside "Apple, rust" may be names, and "2,5" a decimal
        counts_differ = len({text.count(",") for text in texts}) > 1
        are_numbers = all(map(_SEVERAL_NUMBERS.fullmatch, holders))
        return counts_differ and not are_numbers and _parts_recur(separator, holders, texts)
    if any(map(_HTML_ENTITY.search, holders)):
        return False
    are_usual = 2 * len(holders) >= len(texts) and not any(f"{separator} " in text for text in holders)
    return are_usual or _parts_recur(separator, holders, texts)


def _parts_recur(separator: str, holders: Sequence[str], texts: Sequence[str]) -> bool:
    """Whether at least half of the parts are also in another kind of cell, as labels are and words are not."""
    counts = Counter(part for text in texts for part in set(_parts(text, separator)))
    parts = {part for text in holders for part in _parts(text, separator)}
    recurring = [part for part in parts if counts[part] > 1]
    return 2 * len(recurring) >= len(parts)


def _parts(cell: object, separator: str) -> list[str]:
    parts = [] if cell is None else str(cell).split(separator)
    return [part.strip() for part in parts if part.strip()]


def _items(cell: str) -> Sequence[object]:
    """Those of a list as Python, JSON or NumPy writes it."""
    inner = cell.strip("[] ")
    if inner.startswith(("'", '"')):
        return [single or double for single, double in _QUOTED_ITEM.findall(inner)]
    parts = _parts(inner, "," if "," in inner else " ")
    return [int(part[0]) if part in ("0", "1", "0.", "1.", "0.0", "1.0") else part for part in parts]
