"""A progress bar for long work: on a terminal only, and only once the work has proved long."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
_QUIET_SECONDS = 0.5


def tracked(
    items: Iterable[Item], what: str, total: int | None = None, size: Callable[[Item], int] = lambda item: 1
) -> Iterator[Item]:
    """Yield `items`, each of which counts as `size(item)` of `total`."""
    iterator, done, start = iter(items), 0, time.monotonic()
    shown = (
        sys.stderr is not None
        and sys.stderr.isatty()
        and threading.current_thread() is threading.main_thread()
    )
    for item in iterator:
        yield item
        done += size(item)
        if shown and time.monotonic() - start > _QUIET_SECONDS:
            break
    else:
        return
    from rich import console, progress

    columns = (progress.TextColumn(what), progress.BarColumn(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=total, completed=done)
        for item in iterator:
            yield item
            bar.advance(task, size(item))
