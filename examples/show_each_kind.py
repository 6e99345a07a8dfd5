"""Draw what `show()` gives for each kind, in one picture: `python show_each_kind.py PICTURE`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from unidata import ChangeDataset, EpisodeDataset, ImageDataset, TrafficDataset

COUNTS = {ImageDataset: 12, ChangeDataset: 6, TrafficDataset: 3, EpisodeDataset: 5}


def pixels_of(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


sheet = Figure(figsize=(12, 7), layout="constrained")
with tempfile.TemporaryDirectory() as folder:
    for axes, (kind, count) in zip(sheet.subplots(2, 2).flat, COUNTS.items(), strict=True):
        data = kind.sample(Path(folder)).shuffle_split(0.6, 0.2, 0.2, resplit=True)
        axes.imshow(pixels_of(data.show(count=count)))
        axes.set_title(kind.__name__, fontfamily="monospace", loc="left")
        axes.set_axis_off()
sheet.savefig(sys.argv[1], dpi=110)
