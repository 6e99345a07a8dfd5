"""From the rows of one run to the tables of docs/speed.md and the chart of the README."""

import platform
import re
import statistics
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

from photos import jpegs_in
from unidata.parallel.cores import default_threads

DOCS = Path(__file__).parent.parent / "docs"
_TABLE = re.compile(r"(<!-- table: (?P<name>[\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_PACKAGES = (
    *("torch", "paddlepaddle", "torchvision", "timm", "opencv-python-headless", "pillow", "ffcv", "spdl"),
    *("nvidia-dali-cuda120", "torchcodec", "webdataset", "datasets", "litdata", "basicts", "gluonts"),
    *("pytorch-forecasting", "easyfsl", "albumentations", "torchgeo", "imagededup", "cleanvision"),
)
_HEADLINES = (
    "JPEGs to 224 with a flip",
    "DeiT's recipe",
    "windows of PEMS04's shape",
    "episodes of 32 + 32 rows",
    "5-way 5-shot episodes",
    "PNG pairs with BIT's augmentation",
)


def publish(rows: list[dict], arguments) -> None:
    rows = [*rows, *({"table": "run", "cells": cells} for cells in _facts_of_the_run(arguments))]
    page = DOCS / "speed.md"
    page.write_text(with_tables(page.read_text(), rows))
    draw_chart(rows, DOCS / "pictures/speed.svg")


def with_tables(page: str, rows: list[dict]) -> str:
    """Replace every marked table, so that none is left from an earlier run."""

    def replaced(marked: re.Match) -> str:
        own = [row["cells"] for row in rows if row["table"] == marked["name"]]
        return marked[1] + _as_markdown(own) + marked[3]

    return _TABLE.sub(replaced, page)


def _as_markdown(rows: list[dict[str, str]]) -> str:
    if not rows:
        return "This was not measured.\n"
    names = list(rows[0])
    lines = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _facts_of_the_run(arguments) -> list[dict[str, str]]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = []
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions.append(f"{package} {version(package)}")
    facts = {
        "machine": f"{default_threads()} cores of {processor[1] if processor else platform.machine()}",
        "photos": _about_photos(arguments.folder),
        "pairs": "real ones" if arguments.pairs else "generated ones",
        "rounds": str(arguments.rounds),
        "versions": ", ".join([f"Python {platform.python_version()}", *versions]),
    }
    return [{"of this run": name, "": fact} for name, fact in facts.items()]


def _about_photos(folder: Path | None) -> str:
    if folder is None:
        return "generated ones, of ImageNet's usual sizes"
    paths = jpegs_in(folder)
    widths, heights = zip(*(Image.open(path).size for path in paths), strict=True)
    median = f"{statistics.median(widths):.0f} x {statistics.median(heights):.0f}"
    return f"{len(paths):,} real ones, with a median of {median} pixels"


def draw_chart(rows: list[dict], path: Path) -> None:
    shown = [
        row
        for work in _HEADLINES
        for row in rows
        if row.get("ratio") and row["cells"]["work"].partition(", ")[0] == work
    ]
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "speed", "font.size": 9}):
        figure = Figure(figsize=(9, 0.32 * len(shown) + 0.9), layout="constrained")
        axes = figure.subplots()
        ratios = [row["ratio"] for row in shown]
        # The bars start at the peer's speed, so a loss points to the left.
        bars = axes.barh([row["cells"]["work"] for row in shown], [ratio - 1 for ratio in ratios], left=1)
        labels = [f"{row['ratio']:.1f}x {row['cells']['best peer'].partition(',')[0]}" for row in shown]
        axes.bar_label(bars, labels, padding=4)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(
            xscale="log",
            xlim=(min(*ratios, 1) / 1.2, 4 * max(ratios)),
            xlabel="times as fast as the best peer",
        )
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.invert_yaxis()
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(axis="y", length=0)
        path.parent.mkdir(exist_ok=True)
        figure.savefig(path, metadata={"Date": None})
