"""The statistics of train: each text column's words, and each dense column's mean, spread and range."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Indices, JsonObject, Summary
from unidata_episodes.opening.stored import MAIN, array_name
from unidata_episodes.opening.table import TaskTable

_BYTES_AT_A_TIME = 1 << 23


class _Rows(NamedTuple):
    """Some records of one table, and how many rows of train each stands for."""

    records: Array
    counts: Array | None
    """None if each stands for one."""


def fit(table: TaskTable, indices: Indices) -> JsonObject:
    """By column: a sorted list of words, or a dict of figures. A second stage is held out, so it does not count."""
    facts = table.facts
    pieces = {piece.column.name: piece for piece in facts.pieces()}
    is_seen = {name: np.zeros(len(words) + 1, bool) for name, words in facts.words.items()}  # 0 is padding
    summaries: dict[str, list[Summary]] = {
        name: [] for name, piece in pieces.items() if facts.is_dense(piece.column)
    }
    if not is_seen and not summaries:
        return {}

    for number, (records, counts) in _rows_of_train(table, indices):
        for name, piece in pieces.items():
            if piece.table != number:
                continue
            if name in is_seen:
                is_seen[name][piece.values_in(records).astype(np.intp)] = True
            elif name in summaries:
                summaries[name].append(_summary_of(piece.values_in(records), counts))

    words = {
        name: [facts.words[name][place] for place in np.flatnonzero(own[1:]).tolist()]
        for name, own in is_seen.items()
    }
    return words | {name: _as_json(Summary.merged(own)) for name, own in summaries.items() if own}


def _as_json(summary: Summary) -> JsonObject:
    """JSON has no infinity, which is the range of a column that train never fills."""
    return {name: np.where(summary.count > 0, figures, 0).tolist() for name, figures in vars(summary).items()}


def summary_from_json(saved: JsonObject) -> Summary:
    """What `fit` found for a dense column."""
    return Summary(**{name: np.array(figures, np.float64) for name, figures in saved.items()})


def _summary_of(values: Array, counts: Array | None) -> Summary:
    weights = ~np.isnan(values)
    return Summary.of(values.astype(np.float64), weights if counts is None else weights * counts[:, None])


def _rows_of_train(table: TaskTable, indices: Indices) -> Iterator[tuple[int, _Rows]]:
    """Train's records in pieces, each with the number of its table. A side record counts once for each row."""
    stage_rows = table.stored_stage_rows
    is_counted = np.zeros(stage_rows.shape, bool)
    is_counted[table.task_numbers[indices], 0] = True
    is_chosen = np.repeat(is_counted.ravel(), stage_rows.ravel())

    main = table.records(MAIN)
    uses = {side: np.zeros(len(table.records(side)), np.int64) for side in table.facts.side_tables}
    for rows in _in_pieces(main):
        records = main[rows][is_chosen[rows]]
        for side, counts in uses.items():
            np.add.at(counts, records[array_name(side)], 1)
        if len(records):
            yield MAIN, _Rows(records, None)
    for side, counts in uses.items():
        for rows in _in_pieces(table.records(side)):
            if (is_used := counts[rows] > 0).any():
                yield side, _Rows(table.records(side)[rows][is_used], counts[rows][is_used])


def _in_pieces(records: Array) -> Iterator[slice]:
    length = max(_BYTES_AT_A_TIME // records.itemsize, 1)
    return (slice(first, first + length) for first in range(0, len(records), length))
