"""Fine-tune the head of a pretrained ResNet-18 on a folder of images. Needs timm."""

import argparse

import timm
import torch

from unidata.torch import ImageDataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", help="one folder for each class")
parser.add_argument("--epochs", type=int, default=6)
parser.add_argument("--untrained", action="store_true", help="start from random weights; downloads nothing")
args = parser.parse_args()

data = ImageDataset(args.folder, seed=0)
data.shuffle_split(0.75, 0.25, stratify=True)
data.preprocess(image_size=224, batch_size=32, add_aug=["hflip"], resize="crop", interpolation="bicubic")
print(data, "held out:", data.validation_indices[:5], "...")

torch.manual_seed(0)
backbone = timm.create_model("resnet18.a1_in1k", pretrained=not args.untrained, num_classes=0)
backbone.eval().requires_grad_(False)
head = torch.nn.Linear(backbone.num_features, len(data.class_names))
optimizer = torch.optim.AdamW(head.parameters(), lr=0.02)
steps = args.epochs * len(data.train_loader)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)

for epoch in range(args.epochs):
    for images, labels in data.train_loader:
        loss = torch.nn.functional.cross_entropy(head(backbone(images)), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    print(f"epoch {epoch}: last loss {loss.item():.3f}")

right = sum((head(backbone(x)).argmax(1) == y).sum().item() for x, y in data.validation_loader)
print(f"held-out accuracy {right / len(data.validation_indices):.3f}")
