"""What each rank of a real job runs: `jobs.py JOB FOLDER`. It writes what it saw to FOLDER/JOB-RANK.json."""

import hashlib
import json
import os
import sys
from pathlib import Path

import numpy as np

import unidata
from unidata.dataset import registry
from unidata.loading.batches import leaves
from unidata.testing.tools import samples_in


def datasets(folder, framework):
    for kind in unidata.kinds():
        data = (
            registry.dataset_class(kind).sample(folder / kind).shuffle_split(0.55, 0.22, 0.23, resplit=True)
        )
        data.framework = framework
        yield kind, data


def marks(batch):
    return [hashlib.sha1(repr(sample).encode()).hexdigest() for sample in samples_in(batch)]


def score(batch):
    """A whole number for each sample, so that sums are exact."""
    return [int(mark[:6], 16) for mark in marks(batch)]


def numbers():
    return unidata.ArrayDataset(np.arange(53), framework="torch").set_split(
        range(41), range(41, 46), range(46, 53)
    )


def epochs(folder, framework, rank, size, total):
    seen = {}
    for kind, data in datasets(folder / f"rank{rank}", framework):
        data.cache = unidata.Cache(folder / "shared")
        share = {"rank": rank, "world_size": size, "with_ids": True, "epoch": 0}
        for name, options in {"train": {}, "weighted": {"weights": np.arange(len(data)) % 3}}.items():
            seen[f"{kind} {name}"] = [marks(batch) for batch in data.loader("train", **share, **options)]
        scores = [value for batch in data.loader("test", **share) for value in score(batch)]
        seen[f"{kind} metric"] = total([sum(scores), len(scores)])
    return seen


def torch_epochs(folder):
    import torch
    from torch import distributed

    distributed.init_process_group("gloo")

    def total(values):
        distributed.all_reduce(tensor := torch.tensor(values))
        return tensor.tolist()

    return epochs(folder, "torch", distributed.get_rank(), distributed.get_world_size(), total)


def paddle_epochs(folder):
    import paddle
    from paddle import distributed

    distributed.init_parallel_env()

    def total(values):
        distributed.all_reduce(tensor := paddle.to_tensor(values))
        return tensor.tolist()

    return epochs(folder, "paddle", distributed.get_rank(), distributed.get_world_size(), total)


def elastic(folder):
    """Dies after three steps; when started again, goes on from the checkpoint."""
    from torch import distributed

    distributed.init_process_group("gloo")
    rank, checkpoint = distributed.get_rank(), folder / "checkpoint.json"
    loader = numbers().loader("train", batch_size=3, rank=rank, world_size=distributed.get_world_size())
    if resumed := checkpoint.exists():
        loader.load_state_dict(json.loads(checkpoint.read_text()))
    for step, (x,) in enumerate(loader):
        with (folder / f"seen-{rank}.txt").open("a") as file:
            print(*x.tolist(), file=file)
        distributed.barrier()
        if step == 2 and not resumed:
            if rank == 0:
                checkpoint.write_text(json.dumps(loader.state_dict()))
            distributed.barrier()
            os.kill(os.getpid(), 9)


def recorder():
    import lightning
    import torch

    class Recorder(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight, self.seen = torch.nn.Parameter(torch.ones(1)), {}

        def note(self, stage, batch):
            self.seen.setdefault(stage, []).append(marks(batch))
            return self.weight * leaves(batch)[-1].sum()

        def training_step(self, batch):
            return self.note("train", batch)

        def validation_step(self, batch):
            self.note("validation", batch)

        def test_step(self, batch):
            self.note("test", batch)

        def predict_step(self, batch):
            self.note("predict", batch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.0)

    return Recorder()


def trainer(**options):
    import lightning

    quiet = {
        "logger": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "num_sanity_val_steps": 0,
    }
    return lightning.Trainer(**{"accelerator": "cpu", "enable_checkpointing": False, **quiet, **options})


def lightning_ddp(folder):
    from unidata.lightning import DataModule

    seen = {}
    for way in ("module", "plain loaders"):
        data, model = numbers().preprocess(4), recorder()
        driver = trainer(max_epochs=2, devices=2, strategy="ddp")
        if way == "module":
            for stage in (driver.fit, driver.test, driver.predict):
                stage(model, datamodule=DataModule(data))
        else:
            driver.fit(model, data.train_loader, data.validation_loader)
            driver.test(model, data.test_loader), driver.predict(model, data.test_loader)
        seen[way] = model.seen
    return seen


def accelerate_ranks(folder):
    from accelerate import Accelerator

    driver, data = Accelerator(cpu=True), numbers().preprocess(2)
    train, test = driver.prepare(data.train_loader, data.test_loader)
    seen = {"train": [driver.gather_for_metrics(x).tolist() for _ in range(2) for (x,) in train]}
    seen["test"] = [driver.gather_for_metrics(x).tolist() for (x,) in test]
    for step, _ in enumerate(train):
        if step == 2:
            break
    seen["skipped"] = [driver.gather_for_metrics(x).tolist() for (x,) in driver.skip_first_batches(train, 3)]
    resumed = data.loader("train")
    resumed.load_state_dict({**resumed.state_dict(), "epoch": 7, "position": 12})
    seen["resumed"] = [driver.gather(x).tolist() for (x,) in driver.prepare(resumed)]
    try:
        list(driver.prepare(data.loader("train", rank=driver.process_index, world_size=2)))
    except ValueError as error:
        seen["twice"] = str(error)
    return seen


if __name__ == "__main__":
    job, folder = sys.argv[1], Path(sys.argv[2])
    rank = os.environ.get("RANK") or os.environ["PADDLE_TRAINER_ID"]
    (folder / f"{job}-{rank}.json").write_text(json.dumps(globals()[job](folder)))
    if (distributed := sys.modules.get("torch.distributed")) and distributed.is_initialized():
        distributed.barrier()
        os._exit(0)  # tearing gloo down sometimes hangs or aborts
