"""The class map, and each sample's classes."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unidata.plugin import Array, Indices, listed, text, to_numpy

UNLABELLED = -1
_MOST_IDS = 1_000_000  # larger numbers are names, such as product codes
_CLASS_ID = re.compile(r"(-1|0|[1-9][0-9]{0,5})([.,]0+)?")


@dataclass(frozen=True)
class Labels:
    """`ids` is `[samples, most classes of one sample]`, padded with -1."""

    names: list[str]
    ids: Indices
    multi: bool = False
    numbered: bool = False
    """Whether the labels came as class ids, so that `names` only spells them."""

    @classmethod
    def of(cls, values: Any, named: bool = False) -> "Labels":
        """From one label for each sample: an id, a name, None, a list of those, or a row of 0s and 1s."""
        if isinstance(values, list | tuple):
            if all(issubclass(kind, str | None) for kind in set(map(type, values))):
                names, id_of, numbered = _class_map(set(values), named)
                return cls(
                    names,
                    np.array([id_of.get(value, UNLABELLED) for value in values])[:, None],
                    False,
                    numbered,
                )
            values = [_plain(value) for value in values]
            if not any(isinstance(value, list) for value in values):
                return cls._of_cells([[value] for value in values], multi=False)
            return cls._of_cells([v if isinstance(v, list) else [v] for v in values], multi=True)
        array = to_numpy(values)
        array = array[:, 0] if array.shape[1:] == (1,) else array
        if array.ndim == 2 and np.isin(array, (0, 1)).all():
            return cls.of_flags(array, None)
        if array.ndim != 1:
            raise ValueError(f"labels of shape {array.shape} are neither one a sample nor rows of 0s and 1s.")
        if array.dtype.kind in "biu" and UNLABELLED <= array.min() <= array.max() < _MOST_IDS:
            return cls(_spelled(int(array.max()) + 1), array.astype(np.int64)[:, None], numbered=True)
        return cls.of(array.tolist())

    @classmethod
    def of_flags(cls, flags: Array, names: list[str] | None) -> "Labels":
        """From a `[samples, classes]` table of 0s and 1s."""
        counts = np.count_nonzero(flags, axis=1)
        ids = _padded(counts, np.nonzero(flags)[1])
        return cls(names or _spelled(flags.shape[1]), ids, multi=True, numbered=names is None)

    @classmethod
    def _of_cells(cls, cells: list[list[Any]], multi: bool) -> "Labels":
        names, id_of, numbered = _class_map({value for cell in cells for value in cell}, named=False)
        if multi and numbered and len(names) <= 2 and len(set(map(len, cells))) == 1:
            rows = np.array(cells)
            if rows.shape[1] > 1 and rows.dtype.kind in "biuf":
                return cls.of_flags(rows, None)
        sets = [sorted({id_of[value] for value in cell if value in id_of}) for cell in cells]
        ids = _padded(np.array([len(own) for own in sets]), np.array([i for own in sets for i in own]))
        return cls(names, ids, multi, numbered)

    def with_classes(self, classes: Sequence[Any]) -> "Labels":
        """The same labels under an explicit class map."""
        names = [_name(name) for name in classes]
        place = {name: index for index, name in enumerate(names)}
        if len(place) < len(names):
            raise ValueError("classes= names a class twice. Name each once, in the order of their ids.")
        used = [self.names[index] for index in np.flatnonzero(self.counts())]
        if self.numbered and not set(used) <= set(place) and len(self.names) <= len(names):
            return Labels(names, self.ids, self.multi)
        if unknown := [name for name in used if name not in place]:
            raise ValueError(f"The data has the classes {listed(unknown)}, which classes= lacks. Add them.")
        table = np.array([place.get(name, UNLABELLED) for name in self.names] + [UNLABELLED])
        return Labels(names, table[self.ids], self.multi)

    def take(self, indices: Indices) -> "Labels":
        return Labels(self.names, self.ids[indices], self.multi, self.numbered)

    def counts(self, indices: Indices | None = None) -> Array:
        ids = self.ids if indices is None else self.ids[indices]
        return np.bincount(ids[ids >= 0], minlength=len(self.names))

    def batch(self, indices: Indices) -> Array:
        """int64 `[batch]`, or `[batch, classes]` of 0s and 1s when a sample can have several."""
        if not self.multi:
            return self.ids[:, 0][indices]
        flags = np.zeros((len(indices), len(self.names) + 1), np.int64)  # the padding marks the last column
        np.put_along_axis(flags, self.ids[indices], 1, axis=1)
        return flags[:, :-1].copy()


def _class_map(values: set[Any], named: bool) -> tuple[list[str], dict[Any, int], bool]:
    """The names, each value's id, and whether the values were ids already."""
    spelling = {value: _name(value) for value in values if value is not None and value == value}
    numbers = {value: match for value, name in spelling.items() if (match := _CLASS_ID.fullmatch(name))}
    others = {name.lower() for value, name in spelling.items() if value not in numbers}
    if not named and (not others or (numbers and others <= text.NO_VALUE)):
        id_of = {value: int(match[1]) for value, match in numbers.items()}
        return _spelled(max(id_of.values(), default=UNLABELLED) + 1), id_of, True
    names = sorted(set(spelling.values()))
    place = {name: index for index, name in enumerate(names)}
    return names, {value: place[name] for value, name in spelling.items()}, False


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | set):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    array = to_numpy(value)
    return array.item() if array.size == 1 else array.tolist()


def _name(value: Any) -> str:
    if isinstance(value, float) and not value.is_integer():
        raise ValueError(f"The label {value} is not a class. Labels are names or whole numbers.")
    # macOS stores accents apart from their letters, and other systems do not.
    return unicodedata.normalize("NFC", str(int(value) if isinstance(value, bool | float) else value))


def _spelled(count: int) -> list[str]:
    return [str(index) for index in range(count)]


def _padded(counts: Array, flat: Array) -> Indices:
    ids = np.full((len(counts), max(counts.max(), 1)), UNLABELLED)
    ids[np.arange(ids.shape[1]) < counts[:, None]] = flat
    return ids
