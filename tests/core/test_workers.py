"""Threads, worker processes and forks."""

import os
import pickle
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import unidata
from helpers import flat
from unidata.parallel import cores
from unidata.parallel.threads import thread_map
from unidata.parallel.workers import stop_if_abandoned


@pytest.mark.parametrize("inner_threads", [0, 2])
def test_a_fork_waits_until_no_reading_thread_is_inside_an_item(inner_threads):
    locks = [threading.Lock() for _ in range(8)]

    def item(lock):
        with lock:  # as a decoder might hold one
            time.sleep(0.002)

    def endless_job(lock):
        while True:
            stop_if_abandoned()
            list(thread_map(item, [lock] * 3, inner_threads))

    results = thread_map(lambda lock: lock and endless_job(lock), [None, *locks], 8)
    next(results)
    start = time.monotonic()
    for _ in range(10):
        time.sleep(0.005)
        if not (child := os.fork()):
            os._exit(any(lock.locked() for lock in locks))
        assert os.waitpid(child, 0)[1] == 0
    results.close()
    assert time.monotonic() - start < 9  # so no fork went ahead only because it gave up waiting


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Makes this a process with `own` cores, under a launcher with `parents`."""
    for name in (*cores._LOCAL_SIZE_VARIABLES, "LOCAL_RANK", "WORLD_SIZE", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(cores, "_quota", lambda real=cores._quota: real(tmp_path))

    def threads(own, parents, **environment):
        monkeypatch.setattr(
            os, "sched_getaffinity", lambda pid: range(own if pid == os.getpid() else parents)
        )
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return cores.default_threads()

    return threads


@pytest.mark.parametrize(
    "launcher",
    [
        {"LOCAL_WORLD_SIZE": "8"},
        {"PADDLE_LOCAL_SIZE": "8"},
        {"LOCAL_SIZE": "8"},
        {"OMPI_COMM_WORLD_LOCAL_SIZE": "8"},
        {"MPI_LOCALNRANKS": "8"},
        {"SLURM_STEP_TASKS_PER_NODE": "8(x4)"},
        {"SLURM_STEP_TASKS_PER_NODE": "1(x4)", "LOCAL_WORLD_SIZE": "8"},
        {"LOCAL_RANK": "3", "WORLD_SIZE": "32", "CUDA_VISIBLE_DEVICES": "0,1,2,3,4,5,6,7"},
    ],
)
def test_each_rank_takes_a_fair_share_of_the_cores(machine, launcher):
    assert machine(64, 64, **launcher) == 8
    assert machine(8, 64) == machine(32, 64) == 8  # pinned to its own cores, or to a socket
    assert machine(16, 16) == 2  # the whole job is confined


def test_threads_respect_a_quota(machine, tmp_path):
    (tmp_path / "cpu.max").write_text("550000 100000\n")
    assert machine(64, 64) == 6 and machine(64, 64, LOCAL_WORLD_SIZE="2") == 3


def test_a_memory_map_pickles_by_reference_while_its_file_is_there(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(200_000.0).reshape(-1, 4))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")[::-3, 1]
    loaders = (unidata.ArrayDataset(mapped).loader(batch_size=999), unidata.DataLoader(mapped, 999))
    for loader in loaders:
        assert len(pickled := pickle.dumps(loader._reader)) < 150_000
        assert np.array_equal(np.ravel(pickle.loads(pickled).read(first_step(loader))), mapped[:999])
    assert len(pickle.dumps(unidata.ArrayDataset(mapped))) < 2000
    (tmp_path / "x.npy").unlink()
    assert flat(pickle.loads(pickle.dumps(unidata.ArrayDataset(mapped))).loader()) == mapped.tolist()


def first_step(loader):
    return next(loader._tracker.schedule.steps(loader._tracker.next_start()))


KEPT = """
import multiprocessing, os, sys
import numpy as np, unidata

class Pids(unidata.BaseDataset):
    def __len__(self):
        return 12
    def read(self, indices, context):
        return indices, np.full(len(indices), os.getpid())

if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[2])
    loader = Pids().loader(framework=sys.argv[1], batch_size=2, num_workers=1)
    next(iter(loader))
    passes = [[(int(index[0]), int(pid[0])) for index, pid in loader] for _ in range(3)]
    assert passes[0] == passes[1] == passes[2] and [index for index, _ in passes[0]] == [0, 2, 4, 6, 8, 10]
    assert passes[0][0][1] != os.getpid()
"""


@pytest.mark.parametrize(("name", "method"), [("numpy", "forkserver"), ("torch", "spawn")])
def test_workers_that_are_slow_to_start_are_kept_for_later_passes(tmp_path, name, method):
    (tmp_path / "job.py").write_text(KEPT)
    subprocess.run([sys.executable, tmp_path / "job.py", name, method], check=True, timeout=120)
