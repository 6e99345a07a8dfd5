"""Promises 3 and 5: honest evaluation and exact resume."""

import json
from itertools import islice, zip_longest
from typing import Any

from unidata.dataset import BaseDataset
from unidata.testing.tools import content, epoch, other_batch_size, prepared, require, samples, samples_in


def _held_out(data: BaseDataset) -> list[str]:
    return [split for split in data.split_sizes if split != "train"]


def check_honest_evaluation(data: BaseDataset, framework: str) -> None:
    """Held-out splits give each sample once, in order, and the same in every epoch."""
    data = prepared(data, framework)
    for split in _held_out(data):
        first = epoch(data, split)
        expected = [content(index)[0] for index in data.served(data.required_indices(split))]
        require(
            [sample[-1] for sample in first] == expected, f"{split} does not give each sample once, in order."
        )
        require(epoch(data, split, epoch=1) == first, f"{split} differs from one epoch to the next.")
        plain = epoch(data, split, training=False, shuffle=True, epoch=2)
        require(sorted(plain) == sorted(first), f"A sample of {split} depends on its place in the epoch.")


def _together(loaders: list[Any]) -> list[list[Any]]:
    """What the ranks deliver, step by step."""
    steps = zip_longest(*loaders)
    return samples(batch for step in steps for batch in step if batch is not None)


def check_ranks(data: BaseDataset, framework: str) -> None:
    """Ranks together see the single-process epoch, and in training they take equally many steps."""
    data = prepared(data, framework)
    for split in ("train", *_held_out(data)):
        alone = epoch(data, split)
        for size in (2, 3):
            ranks = [data.loader(split, epoch=0, with_ids=True, rank=r, world_size=size) for r in range(size)]
            seen = _together(ranks)
            left_over = len(alone) - len(seen) if split == "train" else 0
            same = 0 <= left_over < size and seen == alone[: len(alone) - left_over]
            require(same, f"{size} ranks do not see the {split} epoch of one process.")
            require(split != "train" or len(set(map(len, ranks))) == 1, "Training ranks differ in steps.")


def check_exact_resume(data: BaseDataset, framework: str) -> None:
    """A checkpoint goes on with the next sample, under any thread count, batch size and world size."""
    data = prepared(data, framework)
    loader = data.loader("train", epoch=3, with_ids=True, threads=2)
    whole: list[list[Any]] = []
    stops = [(0, json.dumps(loader.state_dict()))]
    for batch in loader:
        whole += samples_in(batch)
        stops.append((len(whole), json.dumps(loader.state_dict())))

    def resumed(state: str, **options: Any) -> Any:
        again = data.loader("train", with_ids=True, **options)
        again.load_state_dict(json.loads(state))
        return again

    for done, state in islice(stops[:-1], 0, None, max(len(stops) // 4, 1)):
        rest = samples(resumed(state, threads=0, batch_size=other_batch_size(data)))
        require(rest == whole[done:], f"Resuming after {done} samples does not give the rest of the epoch.")
        rest = _together([resumed(state, rank=rank, world_size=2) for rank in range(2)])
        require(
            rest in (whole[done:], whole[done:-1]), f"Resuming on two ranks after {done} samples goes wrong."
        )
    require(
        samples(resumed(stops[-1][1])) == epoch(data, epoch=4), "A finished epoch does not lead to the next."
    )
