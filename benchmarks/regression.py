"""This tree beside an earlier commit, on the work of docs/speed.md. The two take turns, in processes of their own."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import change
import core
import episodes
import traffic
from harness import verdict
from photos import generated_jpegs, write_photos
from regression_rows import ROWS
from timing import compare

ROOT = Path(__file__).parent.parent
MOST_SLOWDOWN = 0.1


def write_small_photos(folder):
    folder.mkdir()
    rng = np.random.default_rng(0)
    for number in range(10_000):
        coarse = Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8))
        coarse.resize((64, 64), Image.Resampling.BICUBIC).save(folder / f"{number}.jpg")


WRITERS = {
    "photos": lambda path: write_photos(path, generated_jpegs(), 1024),
    "large photos": lambda path: write_photos(path, generated_jpegs([(3000, 4000)] * 2, quality=85), 64),
    "small photos": write_small_photos,
    "a million files": core.write_million_files,
    "pairs": lambda path: change.write_pairs(path, change.sample_pairs(path.parent, None), 256),
    "scenes": lambda path: change.write_pairs(path, change.sample_pairs(path.parent, None, 1024), 8),
    "one scene": lambda path: change.write_scene(
        path, change.sample_pairs(path.parent, None), change.WHU_SIZE, change.TILED
    ),
    "ads.parquet": lambda path: episodes.write_table(path, 1_000_000),
    "PEMS04-shaped.npz": lambda path: np.savez(path, data=traffic.readings(traffic.SHAPES["PEMS04"])),
    "PEMS07-shaped.npz": lambda path: np.savez(path, data=traffic.readings(traffic.SHAPES["PEMS07"])),
    "ca_his_raw_2019.h5": lambda path: traffic.write_largest(path, steps=105120 // 8),
}


class Tree:
    """A process that runs rows on one version of the code."""

    def __init__(self, code, scratch):
        environment = {
            **os.environ,
            "PYTHONPATH": f"{code}{os.pathsep}{code / 'adapters'}",
            # An installed package has bytecode, so the start-up rows must not time the compiler.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
        }
        command = [sys.executable, ROOT / "benchmarks/regression_rows.py", scratch]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, env=environment, cwd=scratch, **pipes)

    def rate(self, row):
        print(row, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("words", nargs="*", help="only the rows whose names hold one of these")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch, earlier = Path(folder), Path(folder, "earlier")
        earlier.mkdir()
        archive = subprocess.run(["git", "archive", args.commit], cwd=ROOT, capture_output=True, check=True)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive.stdout, check=True)
        with Tree(earlier, scratch) as before, Tree(ROOT, scratch) as now:
            for name, row in ROWS.items():
                if args.words and not any(word in name for word in args.words):
                    continue
                if row.source and not (scratch / row.source).exists():
                    WRITERS[row.source](scratch / row.source)
                    os.sync()
                runs = {tree: lambda tree=tree, name=name: tree.rate(name) for tree in (before, now)}
                rates = compare(runs, args.rounds)
                ratio = statistics.median(np.divide(rates[now], rates[before]))
                verdict(f"{name}, to {args.commit}", ratio, 1 - MOST_SLOWDOWN)
                sys.stdout.flush()


if __name__ == "__main__":
    main()
