"""What the benchmarks share: interleaved timing, and the table."""

import multiprocessing
import re
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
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


def drain(loader, passes: int = 1) -> float:
    """Samples a second over whole passes."""
    count, start = 0, time.perf_counter()
    for _ in range(passes):
        for batch in loader:
            count += len(batch[0])
    return count / (time.perf_counter() - start)


def compare(runs: dict[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Each run's rates. They take turns, so that a noisy moment hits them all; round one warms up."""
    rates = {name: [] for name in runs}
    for _ in range(rounds + 1):
        for name, run in runs.items():
            rates[name].append(run())
    return {name: values[1:] for name, values in rates.items()}


def report(title: str, unit: str, rates: dict[str, list[float]], peers: list[str]) -> dict[str, float]:
    """Print medians, ranges and ratios to the best of `peers`; return the medians."""
    medians = {name: statistics.median(values) for name, values in rates.items()}
    best = max(medians[name] for name in peers)
    table = Table("", unit, "range", "to best peer", title=title)
    for name, values in rates.items():
        spread = f"{min(values):,.0f} to {max(values):,.0f}"
        table.add_row(name, f"{medians[name]:,.0f}", spread, f"{medians[name] / best:.2f}x")
    Console(width=110).print(table)
    return medians


def verdict(claim: str, measured: float, target: float) -> None:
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
