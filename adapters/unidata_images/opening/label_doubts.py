"""Labels of a source with splits that can hardly be what the user wants."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from unidata.plugin import SPLIT_NAMES, DataError, Indices, Paths, evenly_spaced, listed, quoted
from unidata_images.labels.class_map import Labels

_WORD_AND_NUMBER = re.compile(r"(?P<word>\D+?\d*)(?P<separator>[._ -]+)\d+\.\w+")
_FIRST_FIELD = re.compile(r"([^._ -]+)[._ -].*\.")
_NAMES_SAMPLED = 1000
_MOST_SHARE_OF_BEGINNINGS = 0.8  # of the names; with more, they hardly recur


def agree(classes: Sequence[str | None], labels: Sequence[object]) -> bool:
    """Whether each class folder goes with one label, and each label with one folder."""
    pairs = {(name, str(label)) for name, label in zip(classes, labels, strict=True) if name}
    return len(pairs) == len({name for name, _ in pairs}) == len({label for _, label in pairs})


def no_labels_in_train(paths: Paths, train: Indices) -> DataError:
    """They are mostly elsewhere, perhaps in the files' names."""
    remedy = _labels_from_names(paths, train) or (
        "Give labels= as a dict or a function of the path, or the column of a table beside them as label_column=."
    )
    return DataError(
        f"The images of train, such as {quoted(paths.relative(train[:1])[0])}, have no labels. {remedy} To train "
        "without any, pass label_column=[].",
        [{"label_column": []}],
    )


def require_no_classes_in_a_lone_folder(name: str, paths: Paths) -> None:
    """An archive unpacks into a folder of its own, which is no class if its files' names give several."""
    rows = evenly_spaced(len(paths), _NAMES_SAMPLED)
    matches = (_FIRST_FIELD.match(os.path.basename(path)) for path in paths.relative(rows))
    beginnings = {match[1] if match else "" for match in matches}
    if "" not in beginnings and 1 < len(beginnings) <= len(rows) * _MOST_SHARE_OF_BEGINNINGS:
        remedy = (
            _labels_from_names(paths, rows)
            or "If the files' names hold the labels, give labels= as a function."
        )
        raise DataError(
            f"All images of {paths.root} lie in {quoted(name)}. {remedy} If that folder is their one class, pass "
            f"classes={[name]}.",
            [{"classes": [name]}],
        )


def _labels_from_names(paths: Paths, rows: Indices) -> str | None:
    """The advice for names such as `cat.1.jpg` and `obj7__45.png`, if all are of that form and beginnings recur."""
    sampled = paths.relative(rows[:: max(len(rows) // _NAMES_SAMPLED, 1)])
    matches = [_WORD_AND_NUMBER.fullmatch(os.path.basename(path)) for path in sampled]
    words = {match["word"]: match["separator"] for match in matches if match}
    if not all(matches) or not 1 < len(words) <= len(matches) / 2:
        return None
    separator = Counter(words.values()).most_common(1)[0][0]
    return (
        f"The files' names begin with {listed(sorted(words))}. If those are the classes, pass "
        f"labels=lambda path: path.stem.rpartition({separator!r})[0] or None."
    )


def require_no_ids_as_classes(labels: Labels, split: Mapping[str, Indices]) -> None:
    """A function that finds the class in the names of train finds only a number in those of test."""
    in_test = labels.counts(split["test"])
    are_new = (in_test == 1) & (labels.counts() == 1)
    if len(split["train"]) and 1 < len(split["test"]) == are_new.sum():
        names = [name for name, is_new in zip(labels.names, are_new, strict=True) if is_new]
        raise DataError(
            f"labels= gives each image of test a class of its own: {listed(names)}. Return None for an image that "
            "has no label."
        )


def require_classes_in_test(labels: Labels, split: Mapping[str, Indices]) -> None:
    """If train has none of test's folders, they mostly just divide its files. In few-shot data, all splits differ."""
    names = np.array(labels.names)
    train, validation, test = (set(names[labels.counts(split[name]) > 0].tolist()) for name in SPLIT_NAMES)
    if not train or not test or train & test:
        return
    forms_of_train, forms_of_test = ({re.sub(r"\d+", "0", name) for name in own} for own in (train, test))
    are_numbered_apart = len(forms_of_test) == 1 < len(test) and forms_of_test.isdisjoint(forms_of_train)
    if train & validation or are_numbered_apart:
        raise DataError(
            f"The folders {listed(sorted(test))} of test are no classes of train, so they may only divide its files. "
            "Leave them out with exclude=, and open them alone to predict. Or give labels= as a function of the path, "
            "which returns None for an image without a label."
        )


def require_one_spelling(labels: Labels, train: Indices) -> None:
    """`train/cat` and `val/Cat` would be two classes, and validation accuracy would be near zero."""
    counts = dict(zip(labels.names, labels.counts(train), strict=True))
    in_train = {name.casefold(): name for name, count in counts.items() if count}
    for name, count in counts.items():
        if not count and name.casefold() in in_train:
            raise DataError(
                f"The class {in_train[name.casefold()]!r} of train is spelled {name!r} in another split. "
                "Use one spelling."
            )
