"""From stored records to the arrays of a batch."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, DataError
from unidata_episodes.opening.stored import LABEL_FIELD, Facts, group_field


class _TextColumn(NamedTuple):
    group: int
    span: slice
    id_of_code: Array


class Decoder:
    """Widens records to the delivered dtypes, and turns the whole table's word codes into vocabulary ids."""

    def __init__(self, facts: Facts, vocabularies: Mapping[str, list[str]]) -> None:
        _require_same_text_columns(facts, vocabularies)
        schema = facts.schema
        self._record_dtype = facts.record_dtype
        self._dtypes = {group_field(number): group.dtype for number, group in enumerate(schema.groups)}
        self._dtypes[LABEL_FIELD] = schema.label_dtype
        self._text_columns = [
            _TextColumn(group, span, _id_of_code(facts.words[column.name], vocabularies[column.name]))
            for column, group, span in schema.places()
            if column.kind == "text"
        ]

    def decode(self, rows: Array) -> list[Array]:
        """An array for each group and lastly the labels, from uint8 `[rows, bytes of a record]`."""
        records = rows.view(self._record_dtype)[:, 0]
        arrays = [records[field].astype(dtype) for field, dtype in self._dtypes.items()]
        for group, span, id_of_code in self._text_columns:
            arrays[group][:, span] = id_of_code[arrays[group][:, span].astype(np.intp)]
        return arrays


def _id_of_code(words: list[str], vocabulary: list[str]) -> Array:
    """The id is 0 for padding, whose code is 0, and for a word that the vocabulary lacks."""
    ids = {word: number for number, word in enumerate(vocabulary, 1)}
    return np.array([0, *(ids.get(word, 0) for word in words)])


def _require_same_text_columns(facts: Facts, vocabularies: Mapping[str, list[str]]) -> None:
    """They can differ after a state file of version 1, whose schema does not say which columns are text."""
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
