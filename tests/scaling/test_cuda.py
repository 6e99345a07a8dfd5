"""On a real GPU. Each of these skips without one."""

import numpy as np
import pytest
import torch

import unidata
from unidata.dataset import registry
from unidata.loading.batches import leaves

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def sample(kind, folder):
    data = registry.dataset_class(kind).sample(folder).shuffle_split(0.6, 0.2, 0.2, resplit=True)
    data.framework = "torch"
    return data


@pytest.mark.parametrize("options", [{}, {"threads": 8}, {"num_workers": 2}], ids=str)
@pytest.mark.parametrize("kind", unidata.kinds())
def test_batches_are_the_same_while_the_gpu_is_busy(tmp_path, kind, options):
    data = sample(kind, tmp_path)
    work = torch.rand(4096, 4096, device="cuda")
    copies = []
    for batch in data.loader("train", epoch=0, device="cuda", **options):
        work @ work  # so that the batch is let go before the GPU has read it
        copies.append([leaf.clone() for leaf in leaves(batch)])
    for moved, own in zip(copies, data.loader("train", epoch=0), strict=True):
        for one, other in zip(moved, leaves(own), strict=True):
            assert one.is_cuda and one.dtype == other.dtype
            assert torch.allclose(one.cpu(), other, rtol=0, atol=1e-6)


@pytest.mark.parametrize("kind", unidata.kinds())
def test_jax_gets_the_same_batches(tmp_path, kind, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    if jax.default_backend() != "gpu":
        pytest.skip("needs JAX's CUDA build")
    data = sample(kind, tmp_path)
    loader = data.loader("train", epoch=0, framework="jax", device=jax.devices()[0])
    for moved, own in zip(loader, data.loader("train", epoch=0), strict=True):
        for one, other in zip(leaves(moved), leaves(own), strict=True):
            assert one.device.platform == "gpu" and np.allclose(one, other.numpy(), rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "field", "name", "best"), [("change", "mask", "f1", 1), ("traffic", "y", "mae", 0)]
)
def test_predictions_are_scored_from_the_gpu(tmp_path, kind, field, name, best):
    data = sample(kind, tmp_path)
    truth = (getattr(batch, field) for batch in data.loader("test", device="cuda"))
    assert data.score(truth, "test")[name] == pytest.approx(best, abs=1e-6)


def test_scaling_is_undone_on_the_gpu(tmp_path):
    images, series = sample("images", tmp_path), sample("traffic", tmp_path)
    for undo, values in [
        (images.denormalize, images.get_batch().images),
        (series.scaler.inverse_transform, series.get_batch().y),
    ]:
        assert torch.allclose(undo(values.cuda()).cpu(), undo(values), atol=1e-4)
