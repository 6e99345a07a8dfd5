"""Kills, full disks, interrupts and long runs. UNIDATA_TRIALS raises the number of kills and of mutations."""

import gc
import multiprocessing
import os
import pickle
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import unidata
from helpers import Numbers, noise, save, write_images, write_pairs
from unidata import Cache
from unidata.dataset import registry
from unidata.io.paths import Paths
from unidata.testing.tools import epoch
from unidata_change.sample_data import write_towns
from unidata_episodes.sample_data import write_ads
from unidata_images.sample_data import write_shapes
from unidata_traffic.sample_data import write_speeds

TRIALS = int(os.environ.get("UNIDATA_TRIALS", 8))
FORK = multiprocessing.get_context("fork")
SOURCES = {
    "images": (lambda folder: write_shapes(folder, 8), {}, {"image_size": 64}),
    "change": (lambda folder: write_towns(folder, 3), {"tile_size": 64}, {}),
    "traffic": (lambda folder: write_speeds(folder, sensors=300), {}, {"mask": True}),
    "episodes": (write_ads, {"task": "ad", "label": "click", "features": ["taste", "city"]}, {}),
}


@pytest.fixture(params=SOURCES)
def opener(request, tmp_path):
    write, options, preprocessing = SOURCES[request.param]
    source = write(tmp_path)
    return lambda cache=True: unidata.load_dataset(source, request.param, cache=cache, **options).preprocess(
        **preprocessing
    )


def test_kills_while_four_processes_fill_the_cache_and_save_state(opener, tmp_path):
    expected, state, rng = epoch(opener(False), "all"), tmp_path / "state.json", random.Random(0)
    opener().shuffle_split().save_state(state)
    epoch(opener(), "all")

    def work():
        data = opener().shuffle_split(seed=os.getpid())
        while True:
            data.save_state(state)
            epoch(data, "all")

    for _ in range(TRIALS // 4):
        Cache().clear()
        workers = [FORK.Process(target=work) for _ in range(4)]
        for worker in workers:
            worker.start()
        for worker in workers:
            time.sleep(rng.uniform(0, 0.03))
            worker.kill(), worker.join()
        assert [worker.exitcode for worker in workers] == [-signal.SIGKILL] * 4
        assert epoch(opener(), "all") == expected and opener().load_state(state).is_split


@pytest.mark.parametrize("harm", ["clear", "truncate", "overwrite"])
def test_harm_to_the_cache_in_mid_run(opener, harm):
    data, expected = opener(), epoch(opener(False), "all")
    assert epoch(data, "all") == expected
    for path, status in Cache().entries().items():
        with path.open("r+b") as file:
            file.seek(status.st_size // 3)
            {
                "clear": path.unlink,
                "truncate": file.truncate,
                "overwrite": lambda file=file: file.write(b"x" * 999),
            }[harm]()
    assert epoch(data, "all") == expected == epoch(opener(), "all")


LIMITED = """
import pickle, resource, sys, unidata
from unidata.testing.tools import epoch
if sys.argv[2] == "full":  # no file may grow past 4 KB
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
for kind, source, options, preprocessing, expected in pickle.loads(open(sys.argv[1], "rb").read()):
    data = unidata.load_dataset(source, kind, **options).preprocess(**preprocessing)
    assert epoch(data, "all") == epoch(data, "all") == expected, kind
"""


@pytest.mark.parametrize("limit", ["full", "no home"])
def test_a_full_disk_or_an_unwritable_home(tmp_path, limit):
    cases = []
    for kind, (write, options, preprocessing) in SOURCES.items():
        data = unidata.load_dataset(source := write(tmp_path), kind, cache=False, **options)
        cases.append((kind, source, options, preprocessing, epoch(data.preprocess(**preprocessing), "all")))
    (tmp_path / "cases").write_bytes(pickle.dumps(cases))
    changes = (
        {"NUMBA_CACHE_DIR": str(tmp_path / "numba")}
        if limit == "full"
        else {"HOME": "/proc/none", "UNIDATA_CACHE": ""}
    )
    environment = {**os.environ, "XDG_CACHE_HOME": "", **changes}
    subprocess.run(
        [sys.executable, "-B", "-c", LIMITED, tmp_path / "cases", limit], env=environment, check=True
    )


def test_a_converted_source_that_changes_in_mid_run_gives_its_old_values_whole(tmp_path):
    data = unidata.TrafficDataset(path := write_speeds(tmp_path)).preprocess(mask=True)
    expected, pickled = epoch(data, "all"), pickle.dumps(data)
    write_speeds(tmp_path, days=5)
    assert epoch(data, "all") == expected and len(unidata.TrafficDataset(path)) > len(data)
    Cache().clear()
    with pytest.raises(RuntimeError, match="has changed since"):
        pickle.loads(pickled)


def test_a_pair_that_is_replaced_or_removed_in_mid_run(tmp_path):
    data = unidata.ChangeDataset(write_pairs(tmp_path, {"a": np.zeros((12, 16), np.uint8)})).preprocess(
        normalize=None
    )
    data.get_batch()
    save(tmp_path / "B/a.png", noise(seed=7))
    assert np.allclose(data.get_batch().after[0].transpose(1, 2, 0) * 255, noise(seed=7), atol=0.01)
    for spoil in (lambda: save(tmp_path / "B/a.png", noise(5, 5)), (tmp_path / "B/a.png").unlink):
        spoil()
        with pytest.raises(ValueError, match=r"B/a\.png"):
            data.get_batch()


class Dying(Numbers):
    def read(self, indices, context):
        os._exit(1)


def test_a_dead_worker_is_an_error(framework):
    with pytest.raises((BrokenProcessPool, RuntimeError), match=r"abruptly|exited unexpectedly"):
        list(Dying().loader(framework=framework, num_workers=1))


SLOW = """
import sys, unidata
data = unidata.ImageDataset([sys.argv[1]] * 5000, cache=False).preprocess(32, 1000)
next(iter(data.loader(batch_size=1)))
print(flush=True)
list(data.loader(num_workers=int(sys.argv[2])))
"""


@pytest.mark.parametrize("workers", [0, 2])
def test_ctrl_c_does_not_wait_for_the_batch(tmp_path, workers):
    path = write_images(tmp_path, ["1.png"], (1500, 1500)) / "1.png"  # a batch takes over ten seconds
    command = [sys.executable, "-c", SLOW, path, str(workers)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
    ) as run:
        run.stdout.readline()
        time.sleep(0.5)
        os.killpg(run.pid, signal.SIGINT)
        assert b"KeyboardInterrupt" in run.communicate(timeout=5)[1]


def footprint():
    gc.collect()
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
    return np.array([threading.active_count(), len(os.listdir("/proc/self/fd")), resident >> 20])


@pytest.mark.parametrize("kind", unidata.kinds())
def test_abandoned_passes_and_many_epochs_leave_nothing_behind(kind, tmp_path):
    data = registry.dataset_class(kind).sample(tmp_path).shuffle_split(0.2, 0.8, resplit=True)

    def run(passes, epochs):
        for _ in range(passes):
            next(iter(data.loader("train", batch_size=2, threads=2)))
        for _ in range(epochs):
            list(data.train_loader)

    run(20, 20)
    before = footprint()
    run(1000, 200)
    # The allocator keeps some tens of megabytes as it likes; a batch left behind by each pass would be more.
    assert (footprint() - before <= [0, 0, 60]).all()


def test_a_million_paths_are_a_few_flat_objects():
    paths = Paths(Path("/data"), (f"class/{number}.jpg" for number in range(1_000_000)))
    assert paths[999_999] == "/data/class/999999.jpg" and len(pickle.dumps(paths)) < 22_000_000
    assert not any(isinstance(part, list | dict) for part in vars(paths).values())


def test_a_declared_size_past_the_limit_and_links_to_other_files_are_refused(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("data", (10**9, 10**4), "f8", chunks=(10, 10))
    with pytest.raises(ValueError, match="above the limit"):
        unidata.TrafficDataset(tmp_path / "huge.h5")
    with h5py.File(tmp_path / "linked.h5", "w") as file:
        file.create_dataset("data", (100,), "u1", external=[(__file__, 0, 100)])
    with pytest.raises(ValueError, match="other files"):
        unidata.TrafficDataset(tmp_path / "linked.h5")
    (tmp_path / "/".join("d" * 40)).mkdir(parents=True)
    with pytest.raises(ValueError, match="folders deep"):
        unidata.ImageDataset(tmp_path / "d")


def episodes(path):
    return unidata.EpisodeDataset(path, "t", "y", ["x", "w", "l"], cache=False).get_batch()


def series(path):
    return unidata.TrafficDataset(path, 1, 1, cache=False).preprocess(mask=True).get_batch()


TABLE = pd.DataFrame(
    {"t": [1, 1, 2, 2], "y": [0, 1] * 2, "x": 1.5, "w": list("abca"), "l": [[1], [2, 3], [], [4]]}
)
WIDE = pd.DataFrame(np.arange(12).reshape(6, 2) / 4, pd.date_range("2024-01-13", periods=6), ["a", "b"])
LONG = "time;sensor;v\n" + "".join(
    f"1{day}.01.2024 10:00;{name};{day},5\n" for day in range(3, 7) for name in "ab"
)
PARSERS = {
    "manifest.csv": ("path,label,split\nA/a.png,x,train\nB/a.png,y;z,test\n", unidata.ImageDataset),
    "images.txt": ("A/a.png 1\nB/a.png 0\n", unidata.ImageDataset),
    "pairs.txt": ("A/a.png B/a.png label/a.png\n", unidata.ChangeDataset),
    "wide.csv": (WIDE.to_csv(), series),
    "long.csv": (LONG, series),
    "edges.csv": ("from,to,cost\n0,1,2.5\n1,2,3\n2,0,9\n3,1,4\n", unidata.read_adjacency),
    "dense.csv": (",a,b\na,0,1.5\nb,2,0\n", unidata.read_adjacency),
    "tasks.csv": (TABLE.to_csv(), episodes),
    "series.npy": (lambda path: np.save(path, WIDE), series),
    "series.npz": (lambda path: np.savez_compressed(path, WIDE), series),
    "state.json": (Numbers().shuffle_split().preprocess(4).save_state, Numbers().load_state),
}


@pytest.mark.parametrize("name", PARSERS)
def test_mutated_files_open_or_get_a_plain_error(tmp_path, name):
    (content, read), rng = PARSERS[name], random.Random(name)
    path = write_pairs(tmp_path, {"a": np.zeros((4, 4), np.uint8)}) / name
    content(path) if callable(content) else path.write_text(content)
    original, failures = path.read_bytes(), {}
    read(path)
    for _ in range(TRIALS * 5):
        mutated = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(mutated) + 1)
            junk = rng.choice(
                [
                    b"",
                    b"",
                    b",",
                    b";",
                    b"\n",
                    b'"',
                    b"\0",
                    b"-",
                    b".",
                    b" ",
                    b"9" * 20,
                    b"[",
                    b"nan",
                    rng.randbytes(1),
                ]
            )
            mutated[place : place + rng.choice([0, 1, 1, 4, 30])] = junk
        path.write_bytes(mutated)
        try:
            read(path)
        except Exception as error:
            is_data_error = isinstance(error, unidata.DataError | FileNotFoundError)
            if not (type(error) is ValueError if name == "state.json" else is_data_error):
                failures[repr(error)[:90]] = bytes(mutated[:200])
    assert not failures
