"""Real jobs of several processes, on loopback."""

import json
import os
import subprocess
import sys
from itertools import zip_longest

import jobs
import pytest

from s3_server import free_port


def launch(job, folder, size, check=True):
    port = free_port()
    if job.startswith("paddle"):
        launcher = [
            "paddle.distributed.launch",
            f"--master=127.0.0.1:{port}",
            "--host=127.0.0.1",
            f"--log_dir={folder}/logs",
        ]
    else:
        launcher = ["torch.distributed.run", "--master_addr=127.0.0.1", f"--master_port={port}"]
    command = [sys.executable, "-m", *launcher, f"--nproc_per_node={size}", jobs.__file__, job, str(folder)]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "PADDLE_DISTRI_BACKEND": "gloo"}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=200)
    assert (result.returncode == 0) == check, (result.stdout + result.stderr)[-4000:]
    return [json.loads((folder / f"{job}-{rank}.json").read_text()) for rank in range(size * check)]


def together(ranks):
    return [sample for step in zip_longest(*ranks, fillvalue=[]) for batch in step for sample in batch]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return jobs.epochs(tmp_path_factory.mktemp("alone"), "numpy", 0, 1, list)


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("job", ["torch_epochs", "paddle_epochs"])
def test_ranks_together_see_the_epoch_and_the_metric_of_one_process(tmp_path, alone, job, size):
    ranks = launch(job, tmp_path, size)
    for key, expected in alone.items():
        if key.endswith("metric"):
            assert [rank[key] for rank in ranks] == [expected] * size
        else:
            assert together([rank[key] for rank in ranks]) == together([expected])
            assert len({len(rank[key]) for rank in ranks}) == 1
    assert any(expected[1] % size for key, expected in alone.items() if key.endswith("metric"))


def test_a_job_killed_on_two_ranks_goes_on_with_three(tmp_path):
    launch("elastic", tmp_path, 2, check=False)
    assert sum(len(path.read_text().split()) for path in tmp_path.glob("seen-*")) == 18
    launch("elastic", tmp_path, 3)
    assert sorted(int(word) for path in tmp_path.glob("seen-*") for word in path.read_text().split()) == list(
        range(41)
    )


def one_process(split, epochs=1):
    return [
        mark
        for epoch in range(epochs)
        for batch in jobs.numbers().loader(split, epoch=epoch)
        for mark in jobs.marks(batch)
    ]


def test_lightning_shards_exactly_once(tmp_path):
    ranks = launch("lightning_ddp", tmp_path, 2)
    for way in ranks[0]:
        for stage, epochs in (("train", 2), ("validation", 2), ("test", 1)):
            assert together([rank[way][stage] for rank in ranks]) == one_process(stage, epochs), (way, stage)
        assert sorted(together([rank[way]["predict"] for rank in ranks])) == sorted(one_process("test"))


def test_accelerate_gathers_each_sample_once_and_will_not_shard_twice(tmp_path):
    seen = launch("accelerate_ranks", tmp_path, 2)[0]
    expected = [
        x
        for epoch in range(2)
        for batch in jobs.numbers().loader("train", epoch=epoch)
        for x in batch.x.tolist()
    ]
    assert together([seen["train"]]) == expected and together([seen["test"]]) == list(range(46, 53))
    for name, epoch in (("skipped", 2), ("resumed", 7)):
        whole = [x for batch in jobs.numbers().loader("train", epoch=epoch) for x in batch.x.tolist()]
        assert together([seen[name]])[:29] == whole[12:]
    assert "shards it again" in seen["twice"]
