"""Fine-tune the head of a pretrained ResNet-18 on a folder of images. Needs timm."""

import argparse

import timm
import torch
from torch import nn

from unidata.torch import ImageDataset
from unidata.vision import RandomResizedCrop

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", help="one folder for each class")
parser.add_argument("--epochs", type=int, default=6)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--untrained", action="store_true", help="start from random weights; downloads nothing")
args = parser.parse_args()

data = ImageDataset(args.folder, seed=args.seed)
data.shuffle_split(0.75, 0.25, stratify=True)
data.preprocess(image_size=352, batch_size=32, add_aug=[RandomResizedCrop((0.6, 1)), "hflip"], resize="crop")
print(data, "held out:", data.validation_indices[:5], "...")

# The backbone stays frozen. With few photos, the head does better on its last two stages than on one.
torch.manual_seed(args.seed)
backbone = timm.create_model("resnet18.a1_in1k", not args.untrained, features_only=True, out_indices=(3, 4))
backbone.eval().requires_grad_(False).to(memory_format=torch.channels_last)
width = sum(backbone.feature_info.channels())
head = nn.Sequential(nn.BatchNorm1d(width), nn.Dropout(0.3), nn.Linear(width, len(data.class_names)))


def predict(images):
    return head(torch.cat([stage.mean((2, 3)) for stage in backbone(images)], dim=1))


loader = data.loader("train", drop_last=len(data.train_indices) > 32)  # batch norm needs full batches
optimizer = torch.optim.AdamW(head.parameters(), lr=0.003)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.epochs * len(loader))
for epoch in range(args.epochs):
    for images, labels in loader:
        loss = nn.functional.cross_entropy(predict(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    print(f"epoch {epoch}: last loss {loss.item():.3f}")

head.eval()
right = sum((predict(images).argmax(1) == labels).sum().item() for images, labels in data.validation_loader)
print(f"held-out accuracy {right / len(data.validation_indices):.3f}")
