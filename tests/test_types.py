"""What a user's type checker makes of our names. mypy reports an ignore that is not needed, so each must be."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

PROGRAM = """
import torch

import unidata
import unidata.paddle
import unidata.torch
from unidata.plugin import BaseDataset, Context, Indices


def train(loader: torch.utils.data.DataLoader[object]) -> None: ...


images = unidata.torch.ImageDataset("flowers").shuffle_split().preprocess(224).select([0, 1])
train(images.train_loader)
torch.utils.data.DataLoader(images.train_subset)
images.train_loader.set_epoch(1)
images.train_loader.set_epoc(1)  # type: ignore[union-attr]
images.loader("train").state_dic()  # type: ignore[attr-defined]
images.dataset.indexes  # type: ignore[attr-defined]
images.get_batch().label  # type: ignore[attr-defined]
unidata.concat([images, images]).class_name  # type: ignore[attr-defined]
unidata.ImageDatset  # type: ignore[attr-defined]
if images.test_loader is None:
    print(len(images.train_indices))
for batch in images.train_loader:
    pixels, labels = batch
    batch.image  # type: ignore[union-attr]

for windows in unidata.paddle.TrafficDataset("PEMS04").data_loader:
    x, y = windows
    print(windows.x, windows.mask)
    windows.z  # type: ignore[attr-defined]
unidata.ChangeDataset("LEVIR").get_batch().befor  # type: ignore[attr-defined]
unidata.EpisodeDataset("ads").get_batch().support  # type: ignore[attr-defined]


class Untyped(BaseDataset):
    def read(self, indices: Indices, context: Context) -> dict[str, Indices]:
        context.randon("noise")  # type: ignore[attr-defined]
        return {"x": indices}
"""


@pytest.mark.paddle
def test_mypy_accepts_right_programs_and_catches_misspelt_names(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    environment = {**os.environ, "MYPYPATH": str(ROOT)}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
