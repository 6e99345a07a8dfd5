"""Promises 3 and 5: honest evaluation and exact resume."""

import json
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from unidata.dataset.base import BaseDataset
from unidata.loading.loader import Loader
from unidata.testing.tools import (
    Content,
    content,
    epoch,
    other_batch_size,
    prepared,
    require,
    samples,
    samples_in,
)

_STOPS_TRIED = 4


def check_honest_evaluation(data: BaseDataset, framework: str) -> None:
    """Held-out splits give each sample once, in order, not augmented, and the same in every epoch."""
    data = prepared(data, framework)
    for split in _held_out(data):
        first = epoch(data, split)
        expected = [content(index, framework)[0] for index in data._planner.reader(split).indices]
        require(
            [sample[-1] for sample in first] == expected, f"{split} does not give each sample once, in order."
        )
        require(epoch(data, split, epoch=1) == first, f"{split} differs from one epoch to the next.")
        shuffled = epoch(data, split, training=False, shuffle=True, epoch=2)
        require(sorted(shuffled) == sorted(first), f"A sample of {split} depends on its place in the epoch.")
        require(
            data.random_evaluation or epoch(data, split, seed=data.seed + 1) == first,
            f"{split} is augmented: it changes with the seed. Use random numbers only if context.training. "
            "If held-out samples are meant to be random, as episodes are, set random_evaluation = True.",
        )


def check_ranks(data: BaseDataset, framework: str) -> None:
    """Ranks together see the single-process epoch, and in training they take equally many steps."""
    data = prepared(data, framework)
    for split in ("train", *_held_out(data)):
        alone = epoch(data, split)
        for size in (2, 3):
            ranks = [
                data.loader(split, epoch=0, with_ids=True, rank=rank, world_size=size) for rank in range(size)
            ]
            seen = _together(ranks)
            most_left_out = size - 1 if split == "train" else 0
            is_same = len(seen) >= len(alone) - most_left_out and seen == alone[: len(seen)]
            require(is_same, f"{size} ranks do not see the {split} epoch of one process.")
            require(split != "train" or len(set(map(len, ranks))) == 1, "Training ranks differ in steps.")


class _Stop(NamedTuple):
    samples_done: int
    checkpoint: str


def check_exact_resume(data: BaseDataset, framework: str) -> None:
    """A checkpoint goes on with the next sample, under any thread count, batch size and world size."""
    data = prepared(data, framework)
    loader = data.loader("train", epoch=3, with_ids=True, threads=2)
    whole: list[Content] = []
    stops = [_Stop(0, json.dumps(loader.state_dict()))]
    for batch in loader:
        whole += samples_in(batch)
        stops.append(_Stop(len(whole), json.dumps(loader.state_dict())))
    end = stops.pop()

    def resumed(stop: _Stop, **options: Any) -> Loader:
        again = data.loader("train", with_ids=True, **options)
        again.load_state_dict(json.loads(stop.checkpoint))
        return again

    for stop in stops[:: max(len(stops) // _STOPS_TRIED, 1)]:
        expected = whole[stop.samples_done :]
        rest = samples(resumed(stop, threads=0, batch_size=other_batch_size(data)))
        require(
            rest == expected,
            f"Resuming after {stop.samples_done} samples does not give the rest of the epoch.",
        )
        if len(expected) >= 2:  # with fewer than one for each rank, the epoch is over
            rest = _together([resumed(stop, rank=rank, world_size=2) for rank in range(2)])
            is_rest = rest in (expected, expected[:-1])
            require(is_rest, f"Resuming on two ranks after {stop.samples_done} samples goes wrong.")
    require(samples(resumed(end)) == epoch(data, epoch=4), "A finished epoch does not lead to the next.")


def _held_out(data: BaseDataset) -> list[str]:
    return [split for split in data.split_sizes if split != "train"]


def _together(loaders: Sequence[Loader]) -> list[Content]:
    """What the ranks deliver, step by step."""
    return samples(batch for step in zip_longest(*loaders) for batch in step if batch is not None)
