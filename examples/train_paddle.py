"""Train a small network in Paddle on a folder of images, with the first split of finetune_torch.py."""

import argparse

import paddle
from paddle import nn

from unidata.paddle import ImageDataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", help="one folder for each class")
parser.add_argument("--epochs", type=int, default=15)
args = parser.parse_args()

data = ImageDataset(args.folder, seed=0).kfold(5, stratify=True)[0]
data.preprocess(image_size=48, batch_size=32, add_aug=["hflip", "crop"], normalize="fit")
print(f"held out: {data.validation_indices[:5]}...")


def block(inputs, outputs):
    return nn.Sequential(
        nn.Conv2D(inputs, outputs, 3, stride=2, padding=1), nn.BatchNorm2D(outputs), nn.ReLU()
    )


paddle.seed(0)
features = [block(3, 32), block(32, 64), block(64, 64), nn.AdaptiveAvgPool2D(1), nn.Flatten()]
network = nn.Sequential(*features, nn.Linear(64, len(data.class_names)))
schedule = paddle.optimizer.lr.CosineAnnealingDecay(0.005, args.epochs * len(data.train_loader))
model = paddle.Model(network)
optimizer = paddle.optimizer.Adam(schedule, parameters=network.parameters())
model.prepare(optimizer, nn.CrossEntropyLoss(), paddle.metric.Accuracy())
model.fit(data.train_loader, epochs=args.epochs, verbose=0)
print(f"held-out accuracy {model.evaluate(data.validation_loader, verbose=0)['acc']:.3f}")
