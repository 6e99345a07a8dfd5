"""Promise 1: same bytes."""

import copy
import inspect
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, replace
from typing import Literal, get_args, get_origin

from unidata import frameworks
from unidata.cache.folder import Cache
from unidata.dataset.base import BaseDataset
from unidata.dataset.options import Options
from unidata.testing.tools import BrokenPromise, Content, epoch, other_batch_size, prepared, require


def check_same_bytes(data: BaseDataset, framework: str) -> None:
    """Framework, threads, worker processes and batch size do not change a sample."""
    data = prepared(data, framework)
    for split in ("train", "validation"):
        expected = epoch(data, split, as_in=framework, framework=frameworks.DEFAULT, threads=0)
        for options in ({"threads": 0}, {"threads": 3}, {"batch_size": other_batch_size(data)}):
            require(epoch(data, split, None, **options) == expected, f"{split} changes with {options}.")
    require(epoch(data, num_workers=2) == epoch(data), "train changes in worker processes.")


def check_global_random_state(data: BaseDataset, framework: str) -> None:
    """Splitting and loading take nothing from the global generators."""
    bridges = [frameworks.bridge(frameworks.DEFAULT), frameworks.bridge(framework)]
    before = [bridge.global_random_state() for bridge in bridges]
    epoch(prepared(data, framework))
    after = [bridge.global_random_state() for bridge in bridges]
    require(after == before, "A global generator was used. Take random numbers from `context` instead.")


def check_cache_changes_nothing(data: BaseDataset, framework: str) -> None:
    """No cache, a filling one and a full one give the same samples, also where other options filled it."""
    data = prepared(data, framework)
    expected = _both_splits(_with_cache(data, None))
    with tempfile.TemporaryDirectory() as folder:
        cache = Cache.of(folder)
        require(_both_splits(_with_cache(data, cache)) == expected, "Samples change while the cache fills.")
        require(
            _both_splits(_with_cache(data, cache)) == expected,
            "Samples change when they come from the cache.",
        )
        used = _with_cache(data, cache)
        epoch(used, "validation")
        for change, options in _other_options(data):
            try:
                expected = _validation_with(options, _with_cache(data, None))
            except Exception:  # the data does not suit that value
                continue
            message = (
                f"With {change}, samples of the earlier options come back. Put the option in the cache's key, and "
                "keep what is made from options in a `derived` property."
            )
            try:
                require(_validation_with(options, used) == expected, message)
            except (ValueError, IndexError) as error:  # as where the cached arrays have the earlier shape
                raise BrokenPromise(message) from error


def _validation_with(options: Options, data: BaseDataset) -> list[Content]:
    return epoch(copy.copy(data).reset_preprocessing().configure(options), "validation")


def _both_splits(data: BaseDataset) -> list[Content]:
    return epoch(data, "train") + epoch(data, "validation")


def _with_cache(data: BaseDataset, cache: Cache | None) -> BaseDataset:
    """A copy in which `cache` stands wherever the old one stood, so that what the constructor stored is reopened."""
    try:
        other = copy.deepcopy(data, {} if data.cache is None else {id(data.cache): cache})
    except TypeError:  # it holds something that does not pickle, which `check_pickles` reports
        other = copy.copy(data)
    other.cache = cache
    return other


def _other_options(data: BaseDataset) -> Iterator[tuple[str, Options]]:
    """The default options, and the present ones with another value of each field that has an obvious one."""
    yield "the default options", copy.copy(data).reset_preprocessing().options
    parameters = inspect.signature(data.preprocess).parameters
    for field in fields(data.options):
        present = getattr(data.options, field.name)
        annotation = parameters[field.name].annotation if field.name in parameters else field.type
        annotation = getattr(annotation, "__value__", annotation)  # what a `type` statement stands for
        literals = [part for part in (annotation, *get_args(annotation)) if get_origin(part) is Literal]
        choices = get_args(literals[0]) if literals and not isinstance(present, tuple) else ()
        value = next((choice for choice in choices if choice != present), _another_value(present))
        if value is not None and field.name != "batch_size":
            with suppress(ValueError, TypeError):
                yield f"{field.name}={value!r}", replace(data.options, **{field.name: value})


def _another_value(value: object) -> object:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value // 2 if value > 1 else value + 1
    if isinstance(value, float):
        return value / 2 or 0.5
    if isinstance(value, tuple) and value and all(isinstance(item, int | float) for item in value):
        return tuple(map(_another_value, value))
    return None
