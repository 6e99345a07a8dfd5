"""From labels as users give them to `Labels`."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from unidata.plugin import Array, Indices, Tensor, text, to_numpy
from unidata_images.labels.class_map import UNLABELLED, Labels, class_name, spelled_ids

_MOST_IDS = 1_000_000  # larger numbers are names, such as product codes
_CLASS_ID = re.compile(r"(?P<id>-1|0|[1-9][0-9]{0,5})([.,]0+)?")


class _Classes(NamedTuple):
    names: list[str]
    id_of: dict[object, int]
    """The id of each value that stands for a class."""
    numbered: bool


def parse_labels(values: Sequence[object] | Tensor, are_names: bool = False) -> Labels:
    """From one label for each sample: an id, a name, None, a list of those, or a row of 0s and 1s.

    With `are_names`, text is a name even if it looks like a number, as that of a folder is.
    """
    if not isinstance(values, list | tuple):
        return _of_array(to_numpy(values))
    types = set(map(type, values))
    if all(issubclass(kind, str | None) for kind in types):  # the usual case, and the quickest
        classes = _classes_of(set(values), are_names)
        ids = np.array([classes.id_of.get(value, UNLABELLED) for value in values])
        return Labels(classes.names, ids[:, None], numbered=classes.numbered)
    values = [_as_python(value) for value in values]
    multi = any(isinstance(value, list) for value in values)
    return _of_lists([value if isinstance(value, list) else [value] for value in values], multi)


def squeezed(labels: Array) -> Array:
    """A column of labels, as MATLAB files have them, is one label for each image and no list of several."""
    is_a_column = set(labels.shape[1:]) == {1}
    return labels.reshape(-1) if is_a_column else labels


def _of_array(array: Array) -> Labels:
    array = squeezed(array)
    if array.ndim == 2 and np.isin(array, (0, 1)).all():
        return _of_flags(array)
    if array.ndim != 1:
        raise ValueError(f"labels of shape {array.shape} are neither one a sample nor rows of 0s and 1s.")
    if array.dtype.kind in "biu" and UNLABELLED <= array.min() <= array.max() < _MOST_IDS:
        return Labels(spelled_ids(int(array.max()) + 1), array.astype(np.int64)[:, None], numbered=True)
    return parse_labels(array.tolist())


def _of_flags(flags: Array) -> Labels:
    """From a `[samples, classes]` table of 0s and 1s."""
    _, class_ids = np.nonzero(flags)
    ids = _padded(class_ids, np.count_nonzero(flags, axis=1))
    return Labels(spelled_ids(flags.shape[1]), ids, multi=True, numbered=True)


def _of_lists(lists: list[list[object]], multi: bool) -> Labels:
    """From a list of labels for each sample."""
    classes = _classes_of({value for own in lists for value in own}, are_names=False)
    only_0_and_1 = classes.numbered and len(classes.names) <= 2
    if multi and only_0_and_1 and len(set(map(len, lists))) == 1:
        table = np.array(lists)
        if table.shape[1] > 1 and table.dtype.kind in "biuf":
            return _of_flags(table)
    id_lists = [sorted({classes.id_of[value] for value in own if value in classes.id_of}) for own in lists]
    all_ids = np.array([class_id for own in id_lists for class_id in own])
    ids = _padded(all_ids, np.array([len(own) for own in id_lists]))
    return Labels(classes.names, ids, multi, classes.numbered)


def _classes_of(values: set[object], are_names: bool) -> _Classes:
    """Numbers are ids if there is nothing else, or only marks for a missing value such as "NA"."""
    present = (value for value in values if value is not None and value == value)  # NaN is unequal to itself
    name_of = {value: class_name(value) for value in present}
    matches = {value: _CLASS_ID.fullmatch(name) for value, name in name_of.items()}
    number_of = {value: int(match["id"]) for value, match in matches.items() if match}
    words = {name.lower() for value, name in name_of.items() if value not in number_of}
    words_mark_gaps = bool(number_of) and words <= text.NO_VALUE
    if not are_names and (not words or words_mark_gaps):
        highest = max(number_of.values(), default=UNLABELLED)
        return _Classes(spelled_ids(highest + 1), number_of, numbered=True)
    names = sorted(set(name_of.values()))
    id_of_name = {name: class_id for class_id, name in enumerate(names)}
    return _Classes(names, {value: id_of_name[name] for value, name in name_of.items()}, numbered=False)


def _as_python(value: object) -> Any:
    """A label as None, text, a number or a list, whichever array or tensor it came in."""
    if isinstance(value, list | tuple | set):
        return [_as_python(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    array = to_numpy(value)
    return array.item() if array.size == 1 else array.tolist()


def _padded(all_ids: Array, counts: Array) -> Indices:
    """A row for each sample, from the ids of all samples end to end and the number that each has."""
    width = max(counts.max(), 1)
    ids = np.full((len(counts), width), UNLABELLED)
    ids[np.arange(width) < counts[:, None]] = all_ids
    return ids
