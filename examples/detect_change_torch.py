"""Train a small Siamese network on tiles, and report its F1 on stitched scenes."""

import argparse
import tempfile
from pathlib import Path

import torch
from torch import nn

from unidata.torch import ChangeDataset
from unidata_change.sample_data import write_towns

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help="a change-detection dataset; generated if left out")
parser.add_argument("--epochs", type=int, default=15)
args = parser.parse_args()
scratch = tempfile.TemporaryDirectory()

data = ChangeDataset(args.folder or write_towns(Path(scratch.name)), tile_size=64, stride=48, missing="skip")
data.shuffle_split(0.7, 0.3)
data.preprocess(batch_size=16, add_aug=["hflip", "rot90"], random_crop=True, favour_change=2)


def block(inputs, outputs, dilation=1):
    convolution = nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation)
    return nn.Sequential(convolution, nn.GroupNorm(2, outputs), nn.ReLU())


torch.manual_seed(0)
encoder = nn.Sequential(block(data.channels, 16), block(16, 16, 2))
decoder = nn.Sequential(block(32, 16, 4), nn.Conv2d(16, data.num_classes, 1))
optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], 0.005)


def scores(batch):
    before, after = encoder(batch.before), encoder(batch.after)
    return decoder(torch.cat([after - before, after], dim=1))


for _ in range(args.epochs):
    for batch in data.train_loader:
        optimizer.zero_grad()
        nn.functional.cross_entropy(scores(batch), batch.mask).backward()
        optimizer.step()

with torch.no_grad():
    found = data.score((scores(batch) for batch in data.validation_loader), "validation")
print(f"F1 on the held-out scenes: {found.f1:.3f}")
