"""Meta-train (first-order MAML) on generated ads, then adapt to ads that were held out."""

import tempfile
from pathlib import Path

import numpy as np
import paddle
from paddle.nn.functional import binary_cross_entropy_with_logits as loss_of

from unidata.paddle import EpisodeDataset
from unidata_episodes.sample_data import write_ads

with tempfile.TemporaryDirectory() as folder:
    table = write_ads(Path(folder), ads=80, fewest_rows=150)
    data = EpisodeDataset(table, task="ad", label="click", features=["taste"], cache=False)
data.shuffle_split(0.75, 0, 0.25).preprocess(batch_size=8, shots=32, queries=96)

# A shared layer, and a head that each ad adapts for itself.
paddle.seed(0)
body, head = paddle.nn.Linear(6, 16), paddle.nn.Linear(16, 1)
optimizer = paddle.optimizer.Adam(0.01, parameters=[*body.parameters(), *head.parameters()])


def query_scores(batch, steps):
    support, query = body(batch.support_x).tanh().detach(), body(batch.query_x).tanh()
    change = paddle.zeros([len(support), 16, 1])
    for _ in range(steps):
        error = (head(support) + support @ change).sigmoid() - batch.support_y.astype("float32")[..., None]
        change = (change - 0.5 * support.transpose([0, 2, 1]) @ error / support.shape[1]).detach()
    return (head(query) + query @ change)[..., 0]


for _ in range(3):
    for batch in data.train_loader:
        loss_of(query_scores(batch, steps=5), batch.query_y.astype("float32")).backward()
        optimizer.step()
        optimizer.clear_grad()


def mean_auc(steps):
    areas = []
    for batch in data.test_loader:
        for scores, clicks in zip(query_scores(batch, steps).numpy(), batch.query_y.numpy(), strict=True):
            areas.append((scores[clicks == 1, None] > scores[clicks == 0]).mean())
    return np.mean(areas)


print(f"AUC on held-out ads: {mean_auc(0):.3f} before adapting, {mean_auc(5):.3f} after")
