"""A real S3 server on this machine, with a delay on each request."""

import multiprocessing
import os
import sys
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from s3_server import s3_server

DELAY_SECONDS = 0.02


def _serve(folder, files, pipe):
    with s3_server(folder) as (relay, system):
        system.put(f"{files}/", "data/", recursive=True)
        relay.delay = DELAY_SECONDS
        pipe.send({name: value for name, value in os.environ.items() if name.startswith("AWS_")})
        pipe.recv()


@contextmanager
def store_with(files, folder):
    """The server has a process of its own, so that its relay does not take our GIL."""
    folder.mkdir()
    ours, its = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=_serve, args=(folder, files, its))
    server.start()
    os.environ.update(ours.recv())
    try:
        yield
    finally:
        ours.send("stop")
        server.join()
