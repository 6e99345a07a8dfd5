"""Fine-tune the head of a pretrained ResNet-18 on a folder of images. Needs timm.

With a few hundred photos one split's accuracy is good to about three points, so each photo is held out once.
"""

import argparse

import timm
import torch
from torch import nn

from unidata.torch import ImageDataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", help="one folder for each class")
parser.add_argument("--size", type=int, default=352)
parser.add_argument("--untrained", action="store_true", help="start from random weights; downloads nothing")
args = parser.parse_args()

data = ImageDataset(args.folder, seed=0).preprocess(
    args.size, batch_size=32, add_aug=["hflip"], resize="crop"
)

torch.manual_seed(0)
backbone = timm.create_model("resnet18.a1_in1k", not args.untrained, features_only=True, out_indices=(3, 4))
backbone.eval().requires_grad_(False).to(memory_format=torch.channels_last)


def features(loader):
    """The backbone is frozen, so one pass is enough. With few photos, two stages do better than the last."""
    batches = [(torch.cat([stage.mean((2, 3)) for stage in backbone(x)], dim=1), y) for x, y in loader]
    return [torch.cat(field) for field in zip(*batches, strict=True)]


right = 0
for fold in data.kfold(5, stratify=True):
    inputs, labels = features(fold.train_loader)
    head = nn.Sequential(
        nn.BatchNorm1d(inputs.shape[1], affine=False), nn.Linear(inputs.shape[1], len(data.class_names))
    )
    optimizer = torch.optim.SGD(head.parameters(), lr=0.02, momentum=0.9, weight_decay=0.05)
    for _ in range(500):
        optimizer.zero_grad()
        nn.functional.cross_entropy(head(inputs), labels).backward()
        optimizer.step()
    inputs, labels = features(fold.validation_loader)
    hits = head.eval()(inputs).argmax(1) == labels
    right += hits.sum().item()
    print(f"held out: {fold.validation_indices[:5]}... accuracy {hits.float().mean():.3f}")
print(f"held-out accuracy {right / len(data):.3f}")
