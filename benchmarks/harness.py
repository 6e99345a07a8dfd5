"""What every benchmark script shares: its command line, its results, and its guard against peers that die.

`run.py` starts each script with a folder in BENCH_RUN. The script adds its rows to a file there, and notes which
peer it is running, so that one which crashes or hangs can be left out of a second try.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

RUN_VARIABLE = "BENCH_RUN"


class DeadPeerError(Exception):
    """The peer ended an earlier try of this script."""


class Setting(NamedTuple):
    """What each part of a script is given."""

    scratch: Path
    photos: Path | None
    pairs: Path | None
    rounds: int


class RunFiles(NamedTuple):
    """The files through which `run.py` and a script speak."""

    rows: Path
    finished_parts: Path
    running_peer: Path
    dead_peers: Path

    @classmethod
    def in_folder(cls, folder) -> "RunFiles":
        return cls(*(Path(folder, name) for name in cls._fields))


_files = RunFiles.in_folder(os.environ[RUN_VARIABLE]) if RUN_VARIABLE in os.environ else None
_rows_of_the_part = []


def lines_of(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []


def append_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)


def record(table: str, cells: dict[str, str], **numbers: float) -> None:
    """Add a row to a table of docs/speed.md. `numbers` are for the chart."""
    print(" | ".join(f"{name}: {cell}" for name, cell in cells.items() if cell), flush=True)
    _rows_of_the_part.append({"table": table, "cells": cells, **numbers})


def verdict(claim: str, measured: float, target: float) -> None:
    """Targets are printed, and never published."""
    print(
        f"{'met   ' if measured >= target else 'MISSED'} {claim}: {measured:.2f} (target {target})",
        flush=True,
    )


@contextmanager
def running(peer: str):
    """Run a peer's code inside this."""
    if _files is None:
        yield
        return
    if peer in lines_of(_files.dead_peers):
        raise DeadPeerError(peer)
    _files.running_peer.write_text(peer)
    try:
        yield
    finally:
        _files.running_peer.unlink()


def why_failed(error: Exception) -> str:
    if isinstance(error, DeadPeerError):
        return "crashed or hung"
    if isinstance(error, ModuleNotFoundError):
        return "not installed"
    return f"failed with {type(error).__name__}"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folder", type=Path, help="real JPEGs; they are generated if this is left out")
    parser.add_argument("--pairs", type=Path, help="real PNG pairs of 256 pixels in A, B and label")
    parser.add_argument("--rounds", type=int, default=3)


def main(description: str, usual: Iterable[Callable], on_request: Iterable[Callable] = ()) -> None:
    """Run the parts that the command line names, or else the usual ones."""
    usual = {part.__name__: part for part in usual}
    parts = usual | {part.__name__: part for part in on_request}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=list(usual), help=", ".join(parts))
    add_options(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(Path(scratch), arguments.folder, arguments.pairs, arguments.rounds)
        for name in arguments.parts:
            key = f"{parser.prog} {name}"
            if _files and key in lines_of(_files.finished_parts):
                continue
            _rows_of_the_part.clear()
            parts[name](setting)
            if _files:
                append_lines(_files.rows, map(json.dumps, _rows_of_the_part))
                append_lines(_files.finished_parts, [key])
