"""Opening a source for the command line, and looking for the options that get past its faults."""

from collections import deque
from typing import NamedTuple

from unidata.cli.programs import Program, program_for
from unidata.cli.settings import Settings
from unidata.dataset import registry
from unidata.dataset.base import BaseDataset
from unidata.support.errors import DataError

_MOST_ATTEMPTS = 16  # each may convert a table
_MOST_WAYS = 4


class Way(NamedTuple):
    """A dataset, the arguments that opened it, and the Python that does the same."""

    kind: str
    settings: Settings
    data: BaseDataset
    program: Program


class Survey(NamedTuple):
    """What is wrong with a source as the user gave it, and the ways in which it does open."""

    faults: list[str]
    ways: list[Way]


def opened(source: str, kind: str | None, words: list[str]) -> BaseDataset:
    """Open the source with just these settings."""
    kind = kind or registry.recognise(source)
    return _opened(source, kind, Settings.of(registry.dataset_class(kind), words))


def survey(source: str, kind: str | None, words: list[str]) -> Survey:
    """Open the source. If its data is at fault, try the `choices` of each error in turn."""
    found = Survey([], [])
    kinds = [kind] if kind else _likely_kinds(source, found.faults)
    waiting = deque((one, Settings.of(registry.dataset_class(one), words)) for one in kinds)
    tried: list[tuple[str, Settings]] = []
    while waiting and len(tried) < _MOST_ATTEMPTS and len(found.ways) < _MOST_WAYS:
        attempt = waiting.popleft()
        if attempt in tried:
            continue
        tried.append(attempt)
        kind, settings = attempt
        try:
            data = _opened(source, kind, settings)
            found.ways.append(Way(kind, settings, data, program_for(data, source, kind, settings)))
        except (ValueError, OSError) as error:
            is_the_users_attempt = len(tried) == 1 and not found.faults
            if is_the_users_attempt and not isinstance(error, DataError | FileNotFoundError):
                raise
            choices = error.choices if isinstance(error, DataError) else []
            waiting.extend((kind, settings.with_choice(choice)) for choice in choices)
            # A choice that fails for good says nothing about the data, unless no other is left.
            is_telling = choices or is_the_users_attempt or not (waiting or found.ways)
            if is_telling and str(error) not in found.faults:
                found.faults.append(str(error))
    return found


def _likely_kinds(source: str, faults: list[str]) -> list[str]:
    try:
        return [registry.recognise(source)]
    except DataError as error:
        faults.append(str(error))
        return [str(choice["kind"]) for choice in error.choices]


def _opened(source: str, kind: str, settings: Settings) -> BaseDataset:
    data: BaseDataset = registry.load_dataset(source, kind, **settings.opening)
    if settings.preprocessing:
        data.preprocess(**settings.preprocessing)
    return data
