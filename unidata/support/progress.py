"""A progress bar for long work: on a terminal only, and only once the work has proved long."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator

_QUIET_SECONDS = 0.5  # a bar for shorter work would only flicker


def tracked[Item](
    items: Iterable[Item], what: str, total: int | None = None, size: Callable[[Item], int] = lambda item: 1
) -> Iterator[Item]:
    """Yield `items`, under a bar with the title `what`. Each item counts as `size(item)` of `total`."""
    remaining = iter(items)
    can_show = _can_show_a_bar()
    start = time.monotonic()
    done = 0
    for item in remaining:
        yield item
        done += size(item)
        if can_show and time.monotonic() - start > _QUIET_SECONDS:
            yield from _under_a_bar(remaining, what, done, total, size)
            return


def _can_show_a_bar() -> bool:
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    return is_terminal and threading.current_thread() is threading.main_thread()


def _under_a_bar[Item](
    items: Iterator[Item], what: str, done: int, total: int | None, size: Callable[[Item], int]
) -> Iterator[Item]:
    from rich import console, progress

    columns = (progress.TextColumn(what), progress.BarColumn(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=total, completed=done)
        for item in items:
            yield item
            bar.advance(task, size(item))
