"""Forecast the next hour of each sensor with a small network, and compare with repeating the last value."""

import sys

import torch
from torch import nn

from unidata.torch import TrafficDataset

data = TrafficDataset(sys.argv[1], lag=12, horizon=12, steps_per_day=288).shuffle_split(0.7, 0.1, 0.2)
data.preprocess(batch_size=32, time_features=True, mask=True, targets=0)

torch.manual_seed(0)
network = nn.Sequential(nn.Linear(12 + 2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 12))
optimizer = torch.optim.Adam(network.parameters(), 0.003)


def repeat_last(x):
    return x[:, -1:, :, :1].expand(-1, 12, -1, -1)


def forecast(x):
    angle = 2 * torch.pi * x[:, -1:, :, -2]
    inputs = torch.cat([x[..., 0], angle.sin(), angle.cos()], dim=1)
    return repeat_last(x) + network(inputs.transpose(1, 2)).transpose(1, 2)[..., None]


@torch.no_grad()
def error_on_test(predict):
    return data.score(
        (data.scaler.inverse_transform(predict(batch.x)) for batch in data.test_loader), "test"
    ).mae


for _ in range(10):
    for batch in data.train_loader:
        optimizer.zero_grad()
        (data.scaler.inverse_transform(forecast(batch.x)) - batch.y).abs()[batch.mask].mean().backward()
        optimizer.step()

print(f"test MAE {error_on_test(forecast):.3f}; repeating the last value {error_on_test(repeat_last):.3f}")
