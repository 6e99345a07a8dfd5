"""Fine-tune a pretrained ResNet-18 with a published recipe, save the state, and serve one photo from it. Needs timm."""

import argparse
from pathlib import Path

import timm
import torch
from torch import nn

from unidata.torch import ImageDataset, load_transform

MODEL = "resnet18.a1_in1k"


def train(folder, out, epochs, size, pretrained):
    """Returns the path of a photo that the model has not seen."""
    data = ImageDataset(folder, seed=0).shuffle_split(0.8, 0.2, stratify=True)
    torch.manual_seed(0)
    model = timm.create_model(MODEL, pretrained, num_classes=len(data.class_names))
    # The model gives the mean, the crop and the interpolation. A few short epochs gain nothing from repeats.
    data.preprocess(size, recipe="torchvision", model=model, repeats=1, batch_size=16)

    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 1e-3, total_steps=epochs * len(data.train_loader)
    )
    for epoch in range(epochs):
        model.train()
        for images, shares_of_classes in data.train_loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), shares_of_classes).backward()
            optimizer.step()
            schedule.step()
        model.eval()
        with torch.no_grad():
            hits = torch.cat([model(images).argmax(1) == labels for images, labels in data.validation_loader])
        print(f"epoch {epoch}: validation accuracy {hits.float().mean():.3f}")

    data.save_state(out / "state.json")
    torch.save(model.state_dict(), out / "weights.pt")
    return data.paths[data.validation_indices[0]]


def serve(out, photo):
    """This needs only the two saved files."""
    transform = load_transform(out / "state.json")
    model = timm.create_model(MODEL, num_classes=len(transform.class_names)).eval()
    model.load_state_dict(torch.load(out / "weights.pt"))
    with torch.no_grad():
        chances = model(transform([photo]))[0].softmax(0)
    print(f"{photo}: {transform.class_names[chances.argmax()]} ({chances.max():.0%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="one folder for each class")
    parser.add_argument("out", type=Path, help="where the state and the weights go")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument(
        "--untrained", action="store_true", help="start from random weights; downloads nothing"
    )
    args = parser.parse_args()
    serve(args.out, train(args.folder, args.out, args.epochs, args.size, not args.untrained))
