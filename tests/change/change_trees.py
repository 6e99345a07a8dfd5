"""Trees of tiny pairs whose pixels say which pair and role they are, so that any mix-up shows."""

import numpy as np

import unidata
from helpers import save

SIDE = 8
OTHER = 250
"""The level of images that belong to no pair."""


def changed(number):
    """The mask of a pair: its first `number + 1` pixels."""
    return np.arange(SIDE * SIDE).reshape(SIDE, SIDE) <= number


def flat(level):
    return np.full((SIDE, SIDE, 3), level, np.uint8)


def write_pair(root, number, before, after, mask=None, levels=(0, 255)):
    save(root / before, flat(number))
    save(root / after, flat(100 + number))
    if mask:
        save(root / mask, np.array(levels, np.uint8)[changed(number).astype(int)])


def write_form(root, form, names, first=0):
    """`form` is the paths of before, after and the mask, parted by commas, with `{}` for the name."""
    for number, name in enumerate(names, first):
        write_pair(root, number, *(path.strip().replace("{}", name) for path in form.split(",")))
    return root


def write_others(root, *paths):
    for path in paths:
        save(root / path, flat(OTHER))


def pairs_in(data, labelled=True):
    """The sorted numbers of each split's pairs. Each pair must have its own after and mask."""
    data.preprocess(normalize=None)
    found = {}
    for split in data.split_sizes or ["all"]:
        for batch in data.loader(split, training=False):
            for before, after, mask in zip(batch.before, batch.after, batch.mask, strict=True):
                number = round(255 * float(before.mean()))
                assert round(255 * float(after.mean())) == 100 + number
                assert np.array_equal(mask, changed(number) if labelled else np.full_like(mask, -100))
                found.setdefault(split, []).append(number)
    return {split: sorted(numbers) for split, numbers in found.items()}


def refusal(source, **options):
    try:
        data = unidata.ChangeDataset(source, **options)
    except unidata.DataError as error:
        return error
    raise AssertionError(f"It opened: {data.info}")
