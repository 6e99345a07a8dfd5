"""The parts of `make bench` that do not time anything."""

import json
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"
SCRIPT = """
import os, sys, time
sys.path.insert(0, {folder!r})
import races
from harness import main

races._LEAST_SECONDS = 0

def loader(level=0):
    return [([level, level + 1],)]

def part(setting):
    peers = dict(crashes=lambda: os._exit(1), hangs=lambda: time.sleep(99), raises=lambda: 1 / 0)
    peers |= dict(absent=lambda: __import__("no_such_peer"), sound=loader, other=lambda: loader(9))
    races.race("rows", "work", "rows/s", 1, peers, dict.fromkeys([races.Own()], loader))

main("", [part])
"""


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


def test_peers_that_die_or_differ_are_reported(tmp_path):
    from run import run_script

    (tmp_path / "script.py").write_text(SCRIPT.format(folder=str(BENCHMARKS)))
    run_script([sys.executable, tmp_path / "script.py"], tmp_path, most_seconds=3)
    ours, *peers = (json.loads(line)["cells"] for line in (tmp_path / "rows").read_text().splitlines())
    assert ours["best peer"] in ("sound", "other")
    assert {cells["peer"]: cells["its batches and ours"] or cells["rate"] for cells in peers} == {
        "crashes": "crashed or hung",
        "hangs": "crashed or hung",
        "raises": "failed with ZeroDivisionError",
        "absent": "not installed",
        "sound": "alike",
        "other": "18.0 standard deviations apart",
    }


def test_no_table_of_an_earlier_run_stays():
    from publishing import with_tables

    page = "<!-- table: a -->\nold\n<!-- end -->\ntext\n<!-- table: b -->\nold\n<!-- end -->"
    lines = with_tables(page, [{"table": "a", "cells": {"work": "new"}}]).splitlines()
    assert [line for line in lines if "<!--" not in line] == [
        "| work |",
        "| --- |",
        "| new |",
        "text",
        "This was not measured.",
    ]
