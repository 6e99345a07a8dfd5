"""From stored records to the arrays of a batch."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Context, DataError, Indices, JsonObject
from unidata_episodes.opening.stored import LABEL_FIELD, MAIN, Facts, Piece, array_name
from unidata_episodes.reading.fitting import summary_from_json

_RESPELT_ENDINGS = (".0", "e", "E")  # no other word changes in `_plainly`


class _Run(NamedTuple):
    """Neighbouring columns of a group that one table holds."""

    table: int
    field: str
    stored_span: slice
    span: slice


class _TextColumn(NamedTuple):
    group: int
    span: slice
    id_of_code: Array


class _DenseColumn(NamedTuple):
    group: int
    span: slice
    mean: Array | None
    """What fills the gaps, if there are any."""
    offset: Array
    scale: Array


class Decoder:
    """Joins records with their side tables, widens them, and applies train's vocabularies and statistics."""

    def __init__(self, facts: Facts, fitted: JsonObject, methods: Mapping[str, str]) -> None:
        """`methods` says how to normalise which dense columns."""
        _require_same_text_columns(facts, fitted)
        schema = facts.schema
        pieces = list(facts.pieces())
        self._groups = schema.groups
        self._label_dtype = schema.label_dtype
        self._record_dtypes = [facts.record_dtype(table) for table in (MAIN, *facts.side_tables)]
        self._runs = [
            _runs_of([piece for piece in pieces if piece.group == group])
            for group in range(len(schema.groups))
        ]
        self._text_columns = [
            _TextColumn(
                piece.group,
                piece.span,
                _id_of_code(facts.words[piece.column.name], fitted[piece.column.name]),
            )
            for piece in pieces
            if piece.column.kind == "text"
        ]
        self._dense_columns = list(_dense_columns(facts, fitted, methods))

    def decode(self, arrays: Mapping[str, Array], rows: Indices, context: Context) -> list[Array]:
        """An array for each group and lastly the labels, for these main records among the store's `arrays`."""
        main = context.take(arrays["records"], rows).view(self._record_dtypes[MAIN])[:, 0]
        records = [main]
        for table, dtype in enumerate(self._record_dtypes[1:], 1):
            name = array_name(table)
            records.append(context.take(arrays[name], main[name]).view(dtype)[:, 0])

        fields = []
        for group, runs in zip(self._groups, self._runs, strict=True):
            if len(runs) == 1:
                fields.append(records[runs[0].table][runs[0].field].astype(group.dtype))
                continue
            fields.append(np.empty((len(rows), group.width), group.dtype))
            for run in runs:
                fields[-1][:, run.span] = records[run.table][run.field][:, run.stored_span]
        for number, span, id_of_code in self._text_columns:
            fields[number][:, span] = id_of_code[fields[number][:, span].astype(np.intp)]
        for number, span, mean, offset, scale in self._dense_columns:
            values = fields[number][:, span]
            filled = values if mean is None else np.where(np.isnan(values), mean, values)
            values[:] = (filled - offset) / scale
        return [*fields, main[LABEL_FIELD].astype(self._label_dtype)]


def _runs_of(pieces: list[Piece]) -> list[_Run]:
    runs: list[_Run] = []
    for piece in pieces:
        run = _Run(piece.table, piece.field, piece.stored_span, piece.span)
        if runs and runs[-1].table == piece.table:
            last = runs.pop()
            stored_span = slice(last.stored_span.start, run.stored_span.stop)
            run = run._replace(stored_span=stored_span, span=slice(last.span.start, run.span.stop))
        runs.append(run)
    return runs


def _dense_columns(facts: Facts, fitted: JsonObject, methods: Mapping[str, str]) -> Iterator[_DenseColumn]:
    """Those that are normalised or have gaps."""
    unmatched = [0, *facts.unmatched.values()]
    for piece in facts.pieces():
        name = piece.column.name
        has_gaps = name in facts.empty_cells or unmatched[piece.table] > 0
        if not facts.is_dense(piece.column) or not (has_gaps or name in methods):
            continue
        if not isinstance(fitted.get(name), dict):
            raise DataError(
                f"{name!r} needs train's statistics, to be normalised or for its empty cells, and there are none. Make "
                "a train split, or load a state that this release has saved from one."
            )
        summary = summary_from_json(fitted[name])
        offset, scale = summary.scaling(methods.get(name))
        yield _DenseColumn(piece.group, piece.span, summary.mean if has_gaps else None, offset, scale)


def _id_of_code(words: list[str], vocabulary: list[str]) -> Array:
    """The id is 0 for padding, whose code is 0, and for a word that the vocabulary lacks."""
    ids = {word: number for number, word in enumerate(vocabulary, 1)}
    found = np.array([0, *(ids.get(word, 0) for word in words)])

    # Another program may write 10 as 10.0, and True as true.
    by_value = {_plainly(word): number for word, number in ids.items() if word.endswith(_RESPELT_ENDINGS)}
    for code in np.flatnonzero(found == 0)[1:].tolist():
        plain = _plainly(words[code - 1])
        found[code] = ids.get(plain) or by_value.get(plain, 0)
    return found


def _plainly(word: str) -> str:
    """The plainest spelling of a whole number or a boolean. Any other word stays as it is."""
    if word.lower() in ("true", "false"):
        return word.lower()
    whole = word.removesuffix(".0")
    return whole if whole.removeprefix("-").isdecimal() else word


def vocabularies_in(fitted: JsonObject) -> dict[str, list[str]]:
    """The words among train's statistics, by column."""
    return {name: words for name, words in fitted.items() if isinstance(words, list)}


def _require_same_text_columns(facts: Facts, fitted: JsonObject) -> None:
    """They can differ after a state file of version 1, whose schema does not say which columns are text."""
    vocabularies = vocabularies_in(fitted)
    for name in facts.words:
        if name not in vocabularies:
            raise DataError(
                f"{name!r} is text here, but the loaded state has no vocabulary for it. "
                "Make it numbers, as it was in the saved data."
            )
    for name in vocabularies:
        if name not in facts.words:
            raise DataError(
                f"{name!r} was text when the state was saved, but is read as numbers here. "
                "Name it in categorical=."
            )
