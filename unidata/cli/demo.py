"""`unidata demo`: split, preprocess and iterate each kind's sample data, and compare the frameworks."""

import tempfile
import time
import warnings
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from unidata import BaseDataset, frameworks, registry
from unidata.errors import printable
from unidata.testing.tools import epoch, leaves

_SECONDS = 0.3


def run() -> bool:
    """Print the table, and return whether every kind ran and the frameworks agreed."""
    warnings.filterwarnings("ignore", "No ccache found")  # Paddle's, at each import
    console, names = Console(width=100), frameworks.installed()
    table = Table("kind", "train/val/test", "first field", *names, "same bytes", box=None)
    table.caption = "Training samples a second, on tiny generated data."
    agreed = True
    with tempfile.TemporaryDirectory() as folder, console.status("Running"):
        for kind in registry.kinds():
            (home := Path(folder, kind)).mkdir()
            try:
                data = registry.dataset_class(kind).sample(home).shuffle_split(0.6, 0.2, 0.2, resplit=True)
            except NotImplementedError:
                continue
            except Exception as error:  # one broken plug-in must not stop the rest
                console.print(Text(printable(f"The kind {kind!r} is broken: {error!r}")))
                agreed = False
                continue
            passes = [[epoch(data, split, framework=name) for split in data.split_sizes] for name in names]
            same = all(one == passes[0] for one in passes)
            agreed &= same
            first = leaves(data.get_batch("train"))[0]
            cells = [kind, "/".join(map(str, data.split_sizes.values())), f"{first.dtype}{list(first.shape)}"]
            cells += [f"{_rate(data, name):,.0f}" for name in names]
            table.add_row(*map(Text, cells), "yes" if same else "NO")
    console.print(table)
    for name in frameworks.NAMES:
        if name not in names:
            console.print(Text(f"{name} is not installed; unidata's extra [{name}] brings it."))
    return agreed


def _rate(data: BaseDataset, framework: str) -> float:
    loader = data.loader("train", framework=framework)
    count, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < _SECONDS or not count:
        for _ in loader:
            pass
        count += loader.schedule.extent()[1]
    return float(count / elapsed)
