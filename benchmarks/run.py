"""Run every benchmark, and write the tables of docs/speed.md and the chart of the README."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from harness import RUN_VARIABLE, RunFiles, add_options, append_lines, lines_of
from publishing import publish

SCRIPTS = (
    "images",
    "recipes",
    "shards",
    "traffic",
    "many_series",
    "episodes",
    "change",
    "core",
    "scaling",
    "copies",
)
_MOST_SECONDS_OF_A_PEER = 300


def run_script(command: list, folder: Path, most_seconds: float = _MOST_SECONDS_OF_A_PEER) -> None:
    """Run it again for as long as a peer is what ends it, each time without that peer."""
    files = RunFiles.in_folder(folder)
    while True:
        process = subprocess.Popen(
            command, env={**os.environ, RUN_VARIABLE: str(folder)}, start_new_session=True
        )
        try:
            while process.poll() is None and _seconds_in_a_peer(files) < most_seconds:
                time.sleep(0.5)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # its workers too
        if process.wait() == 0:
            return
        culprits = lines_of(files.running_peer)
        if not culprits:
            raise SystemExit(f"{command[1]} failed, so nothing is published.")
        print(f"{culprits[0]} crashed or hung, and is left out.", flush=True)
        append_lines(files.dead_peers, culprits)
        files.running_peer.unlink()


def _seconds_in_a_peer(files: RunFiles) -> float:
    try:
        return time.time() - files.running_peer.stat().st_mtime
    except FileNotFoundError:
        return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in SCRIPTS:
            print(f"\n{name}", flush=True)
            run_script([sys.executable, Path(__file__).with_name(f"{name}.py"), *sys.argv[1:]], Path(folder))
        rows = list(map(json.loads, lines_of(RunFiles.in_folder(folder).rows)))
    publish(rows, arguments)


if __name__ == "__main__":
    main()
