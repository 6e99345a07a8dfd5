"""What `check` finds in the classes."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from unidata.plugin import Finding, Indices, duplicates, text
from unidata_images.labels.class_map import Labels

_RARE_BY = 10  # a class is rare if the largest has so many times its images
_WORD = re.compile(r"[^\W\d_]+")
_SHORTEST_WORD_WITH_A_TYPO = 6  # shorter ones are a letter apart by chance, as "horse" and "house" are
_SHORTEST_PLURAL = 4


def of_classes(labels: Labels, indices_by_split: Mapping[str, Indices]) -> Iterator[Finding]:
    """Report classes that a split lacks, those with nearly the same name, and rare ones."""
    totals = labels.counts()
    present = np.flatnonzero(totals).tolist()
    for split, indices in indices_by_split.items():
        counts = labels.counts(indices)
        absent = [labels.names[class_id] for class_id in present if not counts[class_id]]
        if absent and counts.any():
            message = f"Classes with no image in {split}: {len(absent)}."
            remedy = "Add images, or split with stratify=True."
            yield Finding(
                "error" if split == "train" else "warning", "missing class", message, absent, remedy
            )
    if alike := _spelled_alike([labels.names[class_id] for class_id in present]):
        message = f"Classes whose names differ only in spelling: {len(alike)}."
        yield Finding("warning", "spelling", message, alike, "If they are one class, use one spelling.")
    largest = totals.max(initial=0)
    rare = [labels.names[class_id] for class_id in present if totals[class_id] * _RARE_BY <= largest]
    if rare:
        message = f"Classes with at most a tenth of the largest one's {largest} images: {len(rare)}."
        yield Finding("warning", "imbalance", message, rare, "Use class_weights or sample_weights.")


def unlabelled_train() -> Finding:
    """That is right only for training without labels."""
    remedy = (
        "Unless you train without labels, give them with labels=, or open the folder that has the classes."
    )
    return Finding("warning", "unlabelled", "The train split has no labels and no targets.", (), remedy)


def _spelled_alike(names: Sequence[str]) -> list[list[str]]:
    first_with_key: dict[str, int] = {}
    links = []
    for number, name in enumerate(names):
        for key in _keys_of(name):
            first = first_with_key.setdefault(key, number)
            if first != number:
                links.append((first, number))
    return [[names[number] for number in numbers] for numbers in duplicates.sets_of(links)]


def _keys_of(name: str) -> Iterator[str]:
    """Two names share a key if they differ in letter case, spacing, a plural, or one letter of a long word."""
    yield text.folded(name) or name
    for word in _WORD.finditer(name):
        length = len(word[0])
        if length >= _SHORTEST_WORD_WITH_A_TYPO:
            places = range(word.start(), word.end())
        elif length >= _SHORTEST_PLURAL and word[0].lower().endswith("s"):
            places = range(word.end() - 1, word.end())
        else:
            continue
        for place in places:
            yield text.folded(name[:place] + name[place + 1 :])
