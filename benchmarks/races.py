"""Timing our loaders beside their peers, and comparing what they deliver."""

import statistics
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from harness import record, running, verdict, why_failed
from timing import drain

FILES, LATER = "from the files", "later epochs"
FRAMEWORKS = ("torch", "paddle")

_LEAST_SECONDS = 1
_OUTRUN_BELOW = 0.7  # of the best peer's rate; such a peer is timed only once
_BATCHES_COMPARED = 48
_MOST_GAP = 0.2  # standard deviations, in the mean or the standard deviation of a pass

type Maker = Callable[[], Iterable]
"""Makes a loader, whose batches have the samples in their first field."""


class Own(NamedTuple):
    """One way to run our loader."""

    occasion: str = ""
    framework: str = "torch"


def in_each_framework(make: Callable[[str], Iterable], occasion: str = "") -> dict[Own, Maker]:
    return {Own(occasion, framework): partial(make, framework) for framework in FRAMEWORKS}


class Output(NamedTuple):
    """What a pass delivers. Random augmentation allows only its statistics to be compared."""

    values_per_sample: int
    mean: float
    std: float

    @classmethod
    def of_a_pass(cls, loader) -> "Output":
        means, squares = [], []
        for batch in loader:
            if len(means) < _BATCHES_COMPARED:
                values = np.asarray(batch[0], np.float32)
                means.append(values.mean())
                squares.append(np.square(values).mean())
        mean = float(np.mean(means))
        return cls(values[0].size, mean, float(np.sqrt(np.mean(squares) - mean**2)))

    def beside(self, ours: "Output") -> str:
        if self.values_per_sample != ours.values_per_sample:
            return f"{self.values_per_sample:,} values a sample, against our {ours.values_per_sample:,}"
        gap = max(abs(self.mean - ours.mean), abs(self.std - ours.std)) / ours.std
        return "alike" if gap <= _MOST_GAP else f"{gap:.1f} standard deviations apart"


@dataclass
class _Contender:
    name: str
    make: Maker
    is_peer: bool
    is_converted: bool = False
    loader: Iterable | None = None
    output: Output | None = None
    rates: list[float] = field(default_factory=list)
    failure: str = ""

    @property
    def rate(self) -> float:
        return statistics.median(self.rates) if self.rates and not self.failure else 0

    def warm_up(self) -> None:
        self.loader = self.make()
        self.output = Output.of_a_pass(self.loader)

    def time(self) -> None:
        self.rates.append(drain(self.loader, seconds=_LEAST_SECONDS))

    def attempt(self, step: Callable[[], None]) -> None:
        """A peer's failure is reported, and ours ends the run."""
        if not self.is_peer:
            step()
            return
        try:
            with running(self.name):
                step()
        except Exception as error:
            traceback.print_exception(error, limit=-1)
            self.failure = why_failed(error)
            self.loader = None


def race(
    table: str,
    work: str,
    unit: str,
    rounds: int,
    peers: dict[str, Maker],
    own: dict[Own, Maker],
    *,
    converted: dict[str, Maker] | None = None,
    targets: dict[str, float] | None = None,
) -> None:
    """Warm each loader up, time them in turns, and record a row for each of our occasions and for each peer.

    Args:
        converted: peers that read a format of their own. They are rivals only for our later epochs.
        targets: the ratio to the best peer that we aim at, by occasion.
    """
    rivals = [_Contender(name, make, is_peer=True) for name, make in peers.items()]
    rivals += [
        _Contender(name, make, is_peer=True, is_converted=True) for name, make in (converted or {}).items()
    ]
    ours = {way: _Contender("unidata", make, is_peer=False) for way, make in own.items()}
    _take_turns(rivals, list(ours.values()), rounds)

    for occasion in dict.fromkeys(way.occasion for way in own):
        eligible = [peer for peer in rivals if peer.rate and (occasion != FILES or not peer.is_converted)]
        best = max(eligible, key=lambda peer: peer.rate, default=None)
        rates = {way.framework: one.rate for way, one in ours.items() if way.occasion == occasion}
        _record_race(table, ", ".join(filter(None, [work, occasion])), unit, best, rates)
        if best and occasion in (targets or {}):
            verdict(f"{work}, {occasion}", rates["torch"] / best.rate, targets[occasion])
    our_output = next(iter(ours.values())).output
    for peer in rivals:
        rate = peer.failure or _in_words(peer.rate, unit)
        output = "" if peer.failure else peer.output.beside(our_output)
        record("peers", {"work": work, "peer": peer.name, "rate": rate, "its batches and ours": output})


def _in_words(rate: float, unit: str) -> str:
    return f"{rate:,.0f} {unit}" if rate >= 10 else f"{rate:.1f} {unit}"


def _take_turns(rivals: list[_Contender], ours: list[_Contender], rounds: int) -> None:
    """Turns spread a noisy moment over all of them."""
    for contender in rivals + ours:
        contender.attempt(contender.warm_up)
    for _ in range(rounds):
        for contender in rivals + ours:
            if contender.loader is not None:
                contender.attempt(contender.time)
        for peer in rivals:
            best_rate = max(other.rate for other in rivals if other.is_converted == peer.is_converted)
            if peer.rate < _OUTRUN_BELOW * best_rate:
                peer.loader = None


def _record_race(table: str, work: str, unit: str, best: _Contender | None, rates: dict[str, float]) -> None:
    cells = {"work": work, "best peer": "none ran", "its rate": ""}
    ratios = {}
    if best:
        cells |= {"best peer": best.name, "its rate": _in_words(best.rate, unit)}
        ratios = {framework: rate / best.rate for framework, rate in rates.items()}
    for framework, title in (("torch", "ours in torch"), ("paddle", "in Paddle")):
        cells[title] = f"**{ratios[framework]:.1f}x**" if framework in ratios else ""
    record(table, cells, ratio=ratios.get("torch", 0))
