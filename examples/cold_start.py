"""Predict the ratings of users who were never seen, from their first few ratings and two side tables."""

import argparse
import tempfile
from pathlib import Path

import torch
from torch import nn

from unidata.torch import EpisodeDataset
from unidata_episodes.sample_data import write_ratings

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--episodes", type=int, default=40_000)
args = parser.parse_args()
scratch = tempfile.TemporaryDirectory()
folder = write_ratings(Path(scratch.name))

data = EpisodeDataset(
    folder / "ratings.csv",
    task="user_id",
    label="rating",
    features={"ids": ["job", "genre"], "dense": ["age", "price"]},
    join={"user_id": folder / "users.csv", "item_id": folder / "items.csv"},
    order_by="timestamp",
    dense=["age"],
)
data.shuffle_split(0.8, 0, 0.2)
data.preprocess(64, shots=10, queries="all", normalize="std", episodes_per_epoch=args.episodes)

torch.manual_seed(0)
jobs, genres = (nn.Embedding(data.vocabulary_sizes[name], 8) for name in ("job", "genre"))
encoder = nn.Sequential(nn.Linear(18, 32), nn.ReLU(), nn.Linear(32, 1))
optimizer = torch.optim.Adam([*jobs.parameters(), *genres.parameters(), *encoder.parameters()], 0.01)


def prior(x):
    """What the side tables alone say of each rating."""
    inputs = torch.cat([jobs(x.ids[..., 0]), genres(x.ids[..., 1]), x.dense], dim=-1)
    return 3 + encoder(inputs)[..., 0]


def adapted(batch):
    """The prior, corrected by its errors on the user's earlier ratings of the same genre."""
    errors = batch.support_y - prior(batch.support_x)
    is_alike = (batch.query_x.ids[:, :, None, 1] == batch.support_x.ids[:, None, :, 1]).float()
    return prior(batch.query_x) + (is_alike @ errors[..., None])[..., 0] / (is_alike.sum(2) + 0.5)


def squared_errors(predictions, batch):
    return (predictions - batch.query_y)[batch.query_mask].square()


for batch in data.train_loader:
    optimizer.zero_grad()
    squared_errors(adapted(batch), batch).mean().backward()
    optimizer.step()

with torch.no_grad():
    before = torch.cat([squared_errors(prior(batch.query_x), batch) for batch in data.test_loader])
    after = torch.cat([squared_errors(adapted(batch), batch) for batch in data.test_loader])
later_ratings = (data.task_rows[data.test_indices] - 10).sum()
print(f"Scored {len(after)} of the {later_ratings} later ratings of {len(data.test_indices)} cold users.")
print(
    f"RMSE {before.mean().sqrt():.3f} from the side tables alone, and {after.mean().sqrt():.3f} after adapting"
)
