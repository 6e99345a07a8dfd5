import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

SAME_VALUES = """
import sys, pathlib, numpy as np, ray, unidata
from unidata.dataset import registry
from unidata.loading.batches import leaves

ray.init(num_cpus=2, include_dashboard=False)
for kind in unidata.kinds():
    data = registry.dataset_class(kind).sample(pathlib.Path(sys.argv[1], kind)).shuffle_split(resplit=True)
    remote = data.to_ray("train", epoch=1).take_batch(10**6)
    order = remote.pop("position").argsort()
    local = zip(*(leaves(batch) for batch in data.loader("train", epoch=1, with_ids=True)))
    for (name, column), parts in zip(remote.items(), local, strict=True):
        np.testing.assert_array_equal(column[order], np.concatenate(parts), err_msg=name, strict=True)
    print("same", kind)

class Where(unidata.BaseDataset):
    def __len__(self): return 3
    def read(self, indices, context): return {"process": np.full(len(indices), __import__("os").getpid())}

assert __import__("os").getpid() not in Where().to_ray().take_batch()["process"]
"""


@pytest.fixture
def run(tmp_path):
    """Runs a script whose Ray stays on loopback."""
    # Without this file Ray asks the clouds' metadata addresses where it is, even with usage reporting off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    settings = {
        "HOME": str(tmp_path),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with tempfile.TemporaryDirectory() as short:  # its sockets' paths have a length limit
        environment = {**os.environ, **settings, "RAY_TMPDIR": short, "GLOO_SOCKET_IFNAME": "lo"}

        def run(*arguments):
            result = subprocess.run(
                [sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=250
            )
            assert result.returncode == 0, result.stderr[-4000:]
            return result.stdout

        yield run


def test_ray_tasks_read_the_same_values(run, tmp_path):
    assert run("-c", SAME_VALUES, tmp_path).count("same ") == 5


def test_the_ray_train_example_learns(run):
    output = run(Path(__file__).parents[2] / "examples/ray_train.py")
    assert float(output.rpartition("held-out accuracy ")[2].split()[0]) > 0.9
