"""Rates of loaders, and the time and memory of one piece of work."""

import multiprocessing
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple


class Passes:
    """A loader made of a function that gives one pass."""

    def __init__(self, one_pass):
        self.one_pass = one_pass

    def __iter__(self):
        return iter(self.one_pass())


def mapped(finish, loader):
    """A loader whose batches get one more step in the caller."""
    return Passes(lambda: map(finish, loader))


def drain(loader, passes: int = 1, seconds: float = 0) -> float:
    """Samples a second, over whole passes."""
    count, start = 0, time.perf_counter()
    while passes > 0 or time.perf_counter() - start < seconds:
        passes -= 1
        for batch in loader:
            count += len(batch[0])
    return count / (time.perf_counter() - start)


def compare(runs: dict[str, Callable[[], float]], rounds: int, warm_up: int = 1) -> dict[str, list[float]]:
    """Each run's rates. They take turns, so that a noisy moment hits them all."""
    rates = {name: [] for name in runs}
    for _ in range(warm_up + rounds):
        for name, run in runs.items():
            rates[name].append(run())
    return {name: values[warm_up:] for name, values in rates.items()}


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Measured(NamedTuple):
    """Memory is the peak above that at the start. Resident memory counts mapped files; private does not."""

    result: object
    seconds: float
    resident_mb: float
    private_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.private_mb:,.0f} MB"


def _megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def _measured(work: Callable, *arguments) -> Measured:
    resident, private, done = _megabytes("VmRSS"), [_megabytes("RssAnon")], threading.Event()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak

    def watch() -> None:
        while not done.wait(0.02):
            private.append(_megabytes("RssAnon"))

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    result = work(*arguments)
    seconds = time.perf_counter() - start
    done.set()
    return Measured(
        result, seconds, _megabytes("VmHWM") - resident, max(*private, _megabytes("RssAnon")) - private[0]
    )


def in_fresh_process(work: Callable, *arguments) -> Measured:
    """Time and memory of `work` in a new process, after the script's imports. Needs Linux."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, work, *arguments).result()
