"""Forecast the next hour of each sensor with Paddle's own trainer, and compare with repeating the last value."""

import sys

import numpy as np
import paddle
from paddle import nn

from unidata.paddle import TrafficDataset

data = TrafficDataset(sys.argv[1], lag=12, horizon=12).shuffle_split(0.7, 0.1, 0.2)
data.preprocess(batch_size=32, targets=0)


class Forecaster(nn.Layer):
    def __init__(self):
        super().__init__()
        self.change = nn.Sequential(nn.Linear(12, 64), nn.ReLU(), nn.Linear(64, 12))

    def forward(self, x):
        past = x[..., 0].transpose([0, 2, 1])
        future = past[..., -1:] + self.change(past)
        return data.scaler.inverse_transform(future.transpose([0, 2, 1]).unsqueeze(-1))


paddle.seed(0)
network = Forecaster()
model = paddle.Model(network)
model.prepare(paddle.optimizer.Adam(0.002, parameters=network.parameters()), nn.L1Loss())
model.fit(data.train_loader, epochs=15, verbose=0)


def error(predict):
    return np.concatenate([(predict(x) - y).abs().numpy() for x, y in data.test_loader]).mean()


repeat = error(lambda x: data.scaler.inverse_transform(x[:, -1:, :, :1]))
print(f"test MAE {error(network):.3f}; repeating the last value {repeat:.3f}")
