"""Forecast a day of Beijing's PM2.5 from its past, the weather and the hour, and print the day after the file ends.

The file is that of the UCI repository's Beijing PM2.5 set (Liang and others, 2015), as it is.
"""

import sys

import torch
from torch import nn

from unidata.torch import TrafficDataset

LAG, HORIZON = 48, 24

weather = ["DEWP", "TEMP", "PRES", "Iws", "Is", "Ir", "cbwd"]
data = TrafficDataset(sys.argv[1], LAG, HORIZON, past=weather).split_by_dates("2013-07-01", "2014-01-01")
data.preprocess(batch_size=128, time_features=["hour", "month"], mask=True)

torch.manual_seed(0)
winds = len(data.vocabularies["cbwd"])
network = nn.Sequential(nn.LazyLinear(128), nn.ReLU(), nn.Dropout(0.2), nn.Linear(128, HORIZON))


def repeat_last(batch):
    return data.scaler.inverse_transform(batch.x[:, -1:, :, :1]).expand(-1, HORIZON, -1, -1)


def forecast(batch):
    readings = batch.x[..., 0]
    hour, month = batch.x[:, -1, 0, 1:].T
    angles = 2 * torch.pi * torch.stack([hour / 24, month / 12], dim=1)
    wind = nn.functional.one_hot(batch.past_categories[:, -6:], winds)
    inputs = [readings, batch.past[:, -12:], wind, angles.sin(), angles.cos()]
    change = network(torch.cat([part.flatten(1) for part in inputs], dim=1))
    return data.scaler.inverse_transform((readings[:, -1] + change)[..., None, None])


forecast(data.get_batch())  # which gives the first layer its size
optimizer = torch.optim.Adam(network.parameters(), 0.001)
for _ in range(6):
    for batch in data.train_loader:
        optimizer.zero_grad()
        (forecast(batch) - batch.y).abs()[batch.mask].mean().backward()
        optimizer.step()

network.eval()
with torch.no_grad():
    print(data.to_frame(forecast(data.latest()), "latest")[["time", "prediction"]].to_string(index=False))
    model, repeat = (
        data.score(map(predict, data.test_loader), "test") for predict in (forecast, repeat_last)
    )
print(f"test MAE {model.mae:.1f}; repeating the last value {repeat.mae:.1f}")
