"""Train on two Ray Train workers, with Ray tasks doing the reading."""

import tempfile
from pathlib import Path

import ray.train.torch
import torch

from unidata import ArrayDataset


def train(config):
    model = ray.train.torch.prepare_model(torch.nn.Linear(16, 2))
    optimizer = torch.optim.Adam(model.parameters(), 0.05)
    for epoch in range(config["epochs"]):
        for batch in ray.train.get_dataset_shard(f"epoch {epoch}").iter_torch_batches(batch_size=16):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(batch["x"]), batch["y"]).backward()
            optimizer.step()
    if ray.train.get_context().get_world_rank() == 0:
        torch.save(model.module.state_dict(), config["weights"])


ray.init(num_cpus=4, include_dashboard=False)
with tempfile.TemporaryDirectory() as folder:
    data, weights = ArrayDataset.sample(Path(folder)).shuffle_split(), Path(folder, "weights.pt")
    ray.train.torch.TorchTrainer(
        train,
        train_loop_config={"epochs": 2, "weights": weights},
        # A Ray dataset is one epoch, with that epoch's order and augmentation. They are lazy, so this is free.
        datasets={f"epoch {epoch}": data.to_ray("train") for epoch in range(2)},
        scaling_config=ray.train.ScalingConfig(num_workers=2),
        run_config=ray.train.RunConfig(storage_path=folder),
    ).fit()
    model = torch.nn.Linear(16, 2)
    model.load_state_dict(torch.load(weights))

right = sum((model(x).argmax(1) == y).sum() for x, y in data.loader("validation", framework="torch"))
print(f"held-out accuracy {right / len(data.validation_indices):.3f}")
