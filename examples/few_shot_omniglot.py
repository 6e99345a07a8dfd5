"""Train a prototypical network (Snell and others, 2017) on Omniglot, and test it on characters that it never saw."""

import argparse

import torch
from torch import nn

from unidata.torch import EpisodeDataset, ImageDataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("archive", help="a zip or a folder of <alphabet>/<character>/*.png")
parser.add_argument("--episodes", type=int, default=400)
args = parser.parse_args()

images = ImageDataset(args.archive, labels=lambda path: f"{path.parent.parent.name}/{path.parent.name}")
images.preprocess(28, channels=1, normalize="fit")
data = EpisodeDataset(images, ways=5).shuffle_split(0.75, 0, 0.25)
data.preprocess(batch_size=4, shots=1, queries=5, episodes_per_epoch=args.episodes)


def block(inputs, outputs):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)
    )


torch.manual_seed(0)
encoder = nn.Sequential(block(1, 32), block(32, 64), block(64, 64), block(64, 64), nn.Flatten())
optimizer = torch.optim.Adam(encoder.parameters(), 0.002)


def scores(batch):
    """`[episodes, queries, ways]`: how near each query is to the mean of each class's support."""
    both = torch.cat([batch.support_x, batch.query_x], dim=1)
    embedded = encoder(both.flatten(0, 1)).unflatten(0, both.shape[:2])
    support, query = embedded.tensor_split([batch.support_x.shape[1]], dim=1)
    prototypes = support.unflatten(1, (data.ways, -1)).mean(2)
    return -torch.cdist(query, prototypes).square()


for batch in data.train_loader:
    optimizer.zero_grad()
    nn.functional.cross_entropy(scores(batch).flatten(0, 1), batch.query_y.flatten()).backward()
    optimizer.step()

encoder.eval()
with torch.no_grad():
    hits = torch.cat([scores(batch).argmax(2) == batch.query_y for batch in data.test_loader])
print(
    f"{len(hits)} episodes of {len(data.test_indices)} held-out characters: accuracy {hits.float().mean():.3f}"
)
