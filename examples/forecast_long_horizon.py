"""Train one linear layer on an ETT file under the long-horizon protocol, and score it as the papers do."""

import copy
import sys

import torch

from unidata.torch import TrafficDataset

LAG, HORIZON = 336, 96

data = TrafficDataset(sys.argv[1], LAG, HORIZON).preprocess(batch_size=32, scale_targets=True)

torch.manual_seed(0)
layer = torch.nn.Linear(LAG, HORIZON)
optimizer = torch.optim.Adam(layer.parameters(), 0.005)
schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)


def forecast(x):
    return layer(x.transpose(1, 3)).transpose(1, 3)


@torch.no_grad()
def score(split):
    return data.score((forecast(x) for x, _ in data.loader(split)), split)


weights_by_error = {}
for _ in range(10):
    for x, y in data.train_loader:
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(forecast(x), y).backward()
        optimizer.step()
    schedule.step()
    weights_by_error[score("validation").mse] = copy.deepcopy(layer.state_dict())

layer.load_state_dict(weights_by_error[min(weights_by_error)])
scores = score("test")
print(f"test MSE {scores.mse:.3f}, MAE {scores.mae:.3f}")
