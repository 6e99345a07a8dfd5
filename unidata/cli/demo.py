"""`unidata demo`: split, preprocess and iterate each kind's sample data, and compare the frameworks."""

import tempfile
import time
import warnings
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from unidata import frameworks
from unidata.dataset import registry
from unidata.dataset.base import BaseDataset
from unidata.loading.batches import leaves
from unidata.support.messages import printable
from unidata.testing.tools import epoch

_SECONDS = 0.3


def run() -> bool:
    """Print the table, and return whether every kind ran and the frameworks agreed."""
    warnings.filterwarnings("ignore", "No ccache found")  # Paddle's, at each import
    console, installed = Console(width=110), frameworks.installed()
    table = Table("kind", "train/val/test", "first field", *installed, "same bytes", box=None)
    table.caption = "Training samples a second, on tiny generated data."
    is_sound = True
    with tempfile.TemporaryDirectory() as folder, console.status("Running"):
        for kind in registry.kinds():
            home = Path(folder, kind)
            home.mkdir()
            try:
                data = registry.dataset_class(kind).sample(home).shuffle_split(0.6, 0.2, 0.2, resplit=True)
            except NotImplementedError:
                continue
            except Exception as error:  # one broken plug-in must not stop the rest
                console.print(Text(printable(f"The kind {kind!r} is broken: {error!r}")))
                is_sound = False
                continue
            agree = all(_agrees_with_numpy(data, framework) for framework in installed)
            is_sound = is_sound and agree
            first = leaves(data.get_batch("train"))[0]
            cells = [kind, "/".join(map(str, data.split_sizes.values())), f"{first.dtype}{list(first.shape)}"]
            cells += [f"{_rate(data, framework):,.0f}" for framework in installed]
            table.add_row(*map(Text, cells), "yes" if agree else "NO")
    console.print(table)
    for name in frameworks.NAMES:
        if name not in installed:
            console.print(Text(f"{name} is not installed; unidata's extra [{name}] brings it."))
    return is_sound


def _agrees_with_numpy(data: BaseDataset, framework: str) -> bool:
    return all(
        epoch(data, split, framework=framework)
        == epoch(data, split, as_in=framework, framework=frameworks.DEFAULT)
        for split in data.split_sizes
    )


def _rate(data: BaseDataset, framework: str) -> float:
    """Training samples a second."""
    samples_an_epoch = len(epoch(data, framework=frameworks.DEFAULT))
    loader = data.loader("train", framework=framework)
    epochs, start = 0, time.perf_counter()
    while not epochs or time.perf_counter() - start < _SECONDS:
        for _ in loader:
            pass
        epochs += 1
    return epochs * samples_an_epoch / (time.perf_counter() - start)
