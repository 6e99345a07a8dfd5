"""What the benchmarks share: interleaved timing, and the table."""

import statistics
import time
from collections.abc import Callable

from rich.console import Console
from rich.table import Table


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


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
