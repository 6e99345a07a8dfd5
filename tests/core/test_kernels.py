"""The kernels without Numba's compiler, and with a damaged cache of machine code."""

import os
import subprocess
import sys

import pytest

from helpers import write_images

IMAGES = """
import sys, unidata
from unidata.plugin import digest
data = unidata.ImageDataset(sys.argv[1]).preprocess(8, 2, add_aug=["hflip", "crop"])
for _ in range(2):
    print(digest(*(batch.images for batch in data.loader(training=True, epoch=0))))
"""
EPISODES = """
import pathlib, sys, unidata
from unidata.plugin import digest
data = unidata.EpisodeDataset.sample(pathlib.Path(sys.argv[1]))
data.reset_preprocessing().preprocess(shots=40, positives=1, small_tasks="drop")
print(digest(*data.get_batch().query_x))
"""
CHECKSUMS = """
import numpy as np
from unidata.cache.checksums import checksum
print(checksum(np.arange(99, dtype=np.uint8), np.arange(7), -5), len(checksum.stats.cache_misses))
"""


def run(code, *arguments, **environment):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code, *arguments]
    result = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout


@pytest.mark.parametrize("code", [IMAGES, EPISODES], ids=["images", "episodes"])
def test_batches_are_the_same_without_the_compiler(code, tmp_path, cache_folder):
    write_images(tmp_path, [f"a/{number}.bmp" for number in range(4)])
    interpreted = run(code, tmp_path, NUMBA_DISABLE_JIT="1")
    sizes = [path.stat().st_size for path in sorted(cache_folder.iterdir())]
    assert run(code, tmp_path) == interpreted
    assert [path.stat().st_size for path in sorted(cache_folder.iterdir())] == sizes  # the checksums agree


def zeroed_middle(content):
    """The pickle around the machine code still loads."""
    start = content.index(b"\x7fELF") + 16 if b"\x7fELF" in content else len(content) // 2
    return content[:start] + bytes(200) + content[start + 200 :]


def test_damaged_machine_code_is_compiled_again_and_mended(tmp_path):
    folder = tmp_path / "numba"
    code = EPISODES + (
        "from unidata_episodes.reading.picking import pick_rows\nprint(len(pick_rows.stats.cache_misses))"
    )

    def batch_and_compilations():
        return run(code, tmp_path, NUMBA_CACHE_DIR=str(folder)).split()

    expected, _ = batch_and_compilations()
    for suffix, harm in ((".nbi", lambda content: b""), (".nbc", zeroed_middle)):
        for path in folder.rglob(f"*pick_rows*{suffix}"):
            path.write_bytes(harm(path.read_bytes()))
        assert batch_and_compilations() == [expected, "1"]
        assert batch_and_compilations() == [expected, "0"]


def test_empty_files_of_machine_code_are_mended(tmp_path):
    expected, _ = run(CHECKSUMS, NUMBA_CACHE_DIR=str(tmp_path)).split()
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(b"")
    assert run(CHECKSUMS, NUMBA_CACHE_DIR=str(tmp_path)).split() == [expected, "1"]
    assert run(CHECKSUMS, NUMBA_CACHE_DIR=str(tmp_path)).split() == [expected, "0"]
