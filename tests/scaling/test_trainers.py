"""Trainers and devices in one process, for every kind."""

import threading
from itertools import islice

import jobs
import numpy as np
import pytest
from accelerate import Accelerator
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.strategies import DDPStrategy

import unidata
from helpers import mover_to_the_cpu
from unidata.dataset import registry
from unidata.frameworks.torch import devices
from unidata.lightning import DataModule
from unidata.loading.batches import leaves
from unidata.loading.unscaled import Unscaled
from unidata.sampling.schedule import Place


@pytest.fixture(params=unidata.kinds())
def data(request, tmp_path):
    data = registry.dataset_class(request.param).sample(tmp_path).shuffle_split(0.6, 0.2, 0.2, resplit=True)
    data.framework = "torch"
    return data


def passes(data, split, epochs=1):
    return [jobs.marks(batch) for epoch in range(epochs) for batch in data.loader(split, epoch=epoch)]


def test_lightning_runs_every_stage(data):
    model, trainer = jobs.recorder(), jobs.trainer(max_epochs=2)
    trainer.fit(model, data.train_loader)
    for stage in (trainer.validate, trainer.test, trainer.predict):
        stage(model, datamodule=DataModule(data))
    expected = {split: passes(data, split, 1 + (split == "train")) for split in data.split_sizes}
    assert model.seen == {**expected, "predict": expected["test"]}


@pytest.mark.parametrize("step", [2, "last of an epoch", "after an epoch"])
def test_lightning_resumes(data, tmp_path, step):
    length = len(data.train_loader)
    done = length + 2 if step == 2 else length
    when = {"every_n_epochs": 1} if step == "after an epoch" else {"every_n_train_steps": done}
    saver = ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, **when)
    jobs.trainer(max_epochs=2, callbacks=[saver], enable_checkpointing=True).fit(
        jobs.recorder(), data.train_loader
    )
    jobs.trainer(max_epochs=3).fit(
        model := jobs.recorder(), DataModule(data), ckpt_path=tmp_path / f"step={done}.ckpt"
    )
    assert model.seen["train"] == passes(data, "train", 3)[done:]


def test_accelerate_prepares_skips_and_leaves_no_thread(data):
    driver = Accelerator(cpu=True)
    loader = driver.prepare(data.loader("train", threads=2))
    assert [jobs.marks(batch) for _ in range(2) for batch in loader] == passes(data, "train", 2)
    loader.set_epoch(0)
    assert [jobs.marks(batch) for batch in driver.skip_first_batches(loader, 2)] == passes(data, "train")[2:]
    for step, _ in enumerate(loader):
        if step == 2:
            break
    assert "unidata" not in [thread.name for thread in threading.enumerate()]


def test_accelerate_cannot_train_on_the_start_of_one_epoch_for_ever(data):
    loader = Accelerator(cpu=True).prepare(data.loader("train"))

    def first_steps():
        return [jobs.marks(batch) for batch in islice(loader, 2)]

    with pytest.raises(RuntimeError, match="set_epoch"):
        for _ in range(4):
            first_steps()
    for epoch in range(5):
        loader.set_epoch(epoch)
        assert first_steps() == [jobs.marks(batch) for batch in data.loader("train", epoch=epoch)][:2]


def test_paddle_model_fits_evaluates_and_predicts(data, paddle):
    first, seen = leaves(data.get_batch()), []

    class Network(paddle.nn.Linear):
        def forward(self, x):
            seen.append(x.numpy())
            return super().forward(x.astype("float32").flatten(1)[:, :1])

    network, spec = Network(1, 1), paddle.static.InputSpec
    model = paddle.Model(
        network, spec([None], name="x"), [spec([None], name=f"y{n}") for n in range(len(first) - 1)]
    )
    model.prepare(paddle.optimizer.SGD(0.0, network.parameters()), lambda out, *labels: out.mean())
    model.fit(data.loader("train", framework="paddle"), epochs=2, verbose=0)
    model.evaluate(data.loader("validation", framework="paddle"), verbose=0)
    model.predict(data.loader("test", framework="paddle"), verbose=0)
    loaders = [
        data.loader("train", epoch=0),
        data.loader("train", epoch=1),
        data.validation_loader,
        data.test_loader,
    ]
    assert np.array_equal(
        np.concatenate(seen), np.concatenate([leaves(b)[0] for loader in loaders for b in loader])
    )


@pytest.mark.parametrize("workers", [0, 1])
def test_batches_arrive_on_the_device(data, workers):
    expected, moved = (
        leaves(next(iter(data.loader(device=device, num_workers=workers)))) for device in ("cpu", "meta")
    )
    assert [(t.device.type, t.shape, t.dtype) for t in moved] == [
        ("meta", t.shape, t.dtype) for t in expected
    ]


@pytest.mark.parametrize("name", ["torch", "paddle"])
def test_images_that_travel_as_bytes_come_out_the_same(data, name):
    plan = data._planner.plan("train", epoch=0)
    travelling = plan.reader.for_device().read(next(plan.schedule.steps(Place(0))))
    assert isinstance(travelling[0], Unscaled) == (data.kind in ("images", "change"))
    mover = mover_to_the_cpu(name)
    expected = leaves(next(iter(data.loader("train", epoch=0))))
    for arrived, own in zip(leaves(mover.finish(mover.stage(travelling))), expected, strict=True):
        assert np.allclose(arrived.numpy(), own.numpy(), rtol=0, atol=1e-6)


def test_an_unusable_device_is_named(framework):
    with pytest.raises(ValueError, match="device='nowhere'"):
        jobs.numbers().loader(framework=framework, device="nowhere")


@pytest.mark.parametrize("stop", [3, "the end"])
def test_a_checkpoint_that_is_loaded_before_prepare_resumes(stop):
    data = jobs.numbers().preprocess(4)
    first = data.loader("train", epoch=2)
    done = len(list(islice(first, len(first) if stop == "the end" else stop)))
    resumed = data.loader("train")
    resumed.load_state_dict(first.state_dict())
    prepared = Accelerator(cpu=True).prepare(resumed)
    next(iter(prepared))
    seen = [jobs.marks(batch) for _ in range(2) for batch in prepared]
    assert seen == passes(data, "train", 5)[2 * len(first) + done :][: len(seen)]
    assert len(seen) == 2 * len(first) - done % len(first)


def test_the_data_module_shards_by_data_parallel_rank():
    class TensorParallel(DDPStrategy):
        """Eight ranks, of which four share each copy of the model."""

        global_rank, world_size = 5, 8
        distributed_sampler_kwargs = property(lambda self: {"rank": 1, "num_replicas": 2})

    module = DataModule(jobs.numbers())
    module.trainer = jobs.trainer(strategy=TensorParallel(), devices=1)
    expected = jobs.numbers().loader("train", rank=1, world_size=2)
    assert list(map(jobs.marks, module.train_dataloader())) == list(map(jobs.marks, expected))


def test_a_batch_is_staged_on_a_reading_thread_and_constants_are_sent_once(monkeypatch):
    stagers, constants = set(), []
    stage, constant = devices._Mover.stage, devices.constant
    monkeypatch.setattr(
        devices._Mover, "stage", lambda *args: stagers.add(threading.current_thread().name) or stage(*args)
    )
    monkeypatch.setattr(devices, "constant", lambda *args: constants.append(args) or constant(*args))
    data = unidata.ImageDataset(np.zeros((40, 8, 8, 3), np.uint8), framework="torch")
    for options in ({}, {"num_workers": 1}):
        constants.clear()
        assert len(list(data.loader(batch_size=2, device="meta", **options))) == 20
        assert stagers == {"unidata"} and len(constants) == 2


def test_paddle_names_a_gpu_that_its_build_lacks(paddle):
    if paddle.device.is_compiled_with_cuda():
        pytest.skip("needs Paddle's CPU build")
    with pytest.raises(ValueError, match=r"device='gpu'.*no CUDA"):
        jobs.numbers().loader(framework="paddle", device="gpu")


def test_paddles_gpu_is_the_ranks_own_card(monkeypatch):
    from unidata.frameworks import paddle as paddle_bridge

    monkeypatch.setenv("FLAGS_selected_gpus", "3")
    assert [paddle_bridge._with_card(name) for name in ("gpu", "cuda", "gpu:1")] == [
        "gpu:3",
        "gpu:3",
        "gpu:1",
    ]
