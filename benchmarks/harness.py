"""What the benchmarks share: interleaved timing, and the table."""

import math
import multiprocessing
import re
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from rich.console import Console
from rich.table import Table


class Measured(NamedTuple):
    """Memory is the peak above that at the start. Resident memory counts mapped files; private does not."""

    result: object
    seconds: float
    resident_mb: float
    private_mb: float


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


def report(
    title: str, unit: str, rates: dict[str, list[float]], peers: list[str], more=None
) -> dict[str, float]:
    """Print medians, ranges and ratios to the best of `peers`; return the medians."""
    medians = {name: statistics.median(values) for name, values in rates.items()}
    best = max((medians[name] for name in peers if name in medians), default=None)
    table = Table(
        "", unit, "range", "to best peer", *("first batch", "added memory") * bool(more), title=title
    )
    for name, values in rates.items():
        spread, ratio = (
            f"{min(values):,.0f} to {max(values):,.0f}",
            f"{medians[name] / best:.2f}x" if best else "",
        )
        table.add_row(name, f"{medians[name]:,.0f}", spread, ratio, *(more or {}).get(name, ()))
    for name in dict.fromkeys([*peers, *(more or ())]):
        if name not in rates:
            table.add_row(name, "absent")
    Console(width=120).print(table)
    return medians


def _tree_megabytes() -> float:
    """Memory that no file backs, of this process and its workers."""
    total = 0
    for process in ("self", *(child.pid for child in multiprocessing.active_children())):
        with suppress(OSError):
            total += sum(
                map(
                    int,
                    re.findall(
                        r"Pss_(?:Anon|Shmem):\s+(\d+)", Path(f"/proc/{process}/smaps_rollup").read_text()
                    ),
                )
            )
    return total * 1024 / 1e6


def contest(
    title: str, unit: str, makers: dict[str, Callable], peers: list[str], rounds: int
) -> dict[str, float]:
    """Make each loader, watch its first pass, and then time them in turns, for at least a second each."""
    loaders, more = {}, {}
    for name, make in makers.items():
        before, start, more[name] = _tree_megabytes(), time.perf_counter(), ()
        try:
            next(batches := iter(loader := make()))
        except ImportError:
            continue
        waited, peak, looked = time.perf_counter() - start, _tree_megabytes(), 0.0
        for _ in batches:
            if time.perf_counter() - looked > 0.3:
                peak, looked = max(peak, _tree_megabytes()), time.perf_counter()
        loaders[name], more[name] = loader, (f"{waited:.2f} s", f"{max(peak - before, 0):,.0f} MB")
    runs = {name: lambda loader=loader: drain(loader, seconds=1) for name, loader in loaders.items()}
    return report(title, unit, compare(runs, rounds, warm_up=0), peers, more)


def verdict(claim: str, measured: float, target: float) -> None:
    if not math.isnan(measured):  # the peer is absent
        print(f"{'met   ' if measured >= target else 'MISSED'} {claim}: {measured:.2f} (target {target})")


def photo_like(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Noise with a photograph's falling spectrum, so that it compresses and decodes as one does."""
    pixels = np.full((height, width, 3), 120.0)
    for cell, strength in ((64, 45), (16, 25), (4, 16), (1, 11)):
        shape = (height // cell + 1, width // cell + 1)
        noise = rng.normal(size=(*shape, 1)) + 0.3 * rng.normal(size=(*shape, 3))
        layer = Image.fromarray((128 + strength * noise).clip(0, 255).astype(np.uint8))
        pixels += np.asarray(layer.resize((width, height), Image.Resampling.BICUBIC)) - 128.0
    return pixels.clip(0, 255).astype(np.uint8)
