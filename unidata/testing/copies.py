"""Datasets that are made from another, by saved state, `select` or `concat`, give its samples."""

import copy
import tempfile
from pathlib import Path

from unidata.dataset.base import BaseDataset
from unidata.dataset.concatenation import concat
from unidata.testing.tools import BrokenPromise, Content, epoch, prepared, require


def check_saved_state(data: BaseDataset, framework: str) -> None:
    """Saved state loads, and brings back the split, the options and the same samples."""
    data = prepared(data, framework)
    other = copy.copy(data).set_split(train=data.validation_indices, resplit=True).reset_preprocessing()
    with tempfile.TemporaryDirectory() as folder:
        try:
            data.save_state(Path(folder, "state.json"))
            other.load_state(Path(folder, "state.json"))
        except (TypeError, ValueError) as error:
            raise BrokenPromise(
                f"Its state does not save and load: {error} Name the options' fields as preprocess's parameters."
            ) from error
    require(epoch(other, "validation") == epoch(data, "validation"), "Samples change with saved state.")


def check_select_and_concat(data: BaseDataset, framework: str) -> None:
    """A selection has its parent's samples, and so has a concatenation of selections, if the kind has those."""
    data = prepared(data, framework)
    validation = data.served(data.required_indices("validation"))
    if len(validation) < 2 or type(data).keep_samples is BaseDataset.keep_samples:
        return
    # Selections without train keep their parent's statistics, so their samples must be the same.
    expected = _samples(data)
    half = len(validation) // 2
    first, second = data.select(validation[:half]), data.select(validation[half:])
    require(
        _samples(first) + _samples(second) == expected,
        "A selection has other samples than its parent. keep_samples() must cut everything that read() uses.",
    )
    try:
        swapped = concat([second, first], shares=[1, 1])
    except TypeError:  # the kind says why it cannot be concatenated
        return
    require(
        _samples(swapped) == expected[half:] + expected[:half],
        "A concatenation has other samples than its parts. append_samples() must join everything that read() uses.",
    )


def _samples(data: BaseDataset) -> list[Content]:
    """The validation samples without their indices. Those that are random by design only count."""
    return [[] if data.random_evaluation else sample[:-1] for sample in epoch(data, "validation")]
