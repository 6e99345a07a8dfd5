"""Small batches are cut from one read, and the caller cannot tell."""

import numpy as np
import pytest
import torch

from unidata import ArrayDataset, BaseDataset

NUMBERS = np.arange(1000)


def test_each_batch_is_a_tensor_of_its_own():
    data = ArrayDataset(NUMBERS.astype(">f4"), NUMBERS, NUMBERS.astype(str)).preprocess(7)
    first, second, *rest = data.loader(framework="torch")
    weight = torch.ones(7, requires_grad=True)
    loss = (first.x1 * weight).sum()
    second.x1.zero_()
    loss.backward()  # autograd refuses this if the two count their changes together
    assert weight.grad.tolist() == first.x0.tolist() == list(range(7))
    assert first.x1.untyped_storage().nbytes() == 7 * 8
    assert [text for batch in rest for text in batch.x2] == NUMBERS[14:].astype(str).tolist()


def test_paddle_gets_tensors_of_their_own_too(paddle):
    data = ArrayDataset(NUMBERS.astype(np.uint16), NUMBERS % 3 == 0).preprocess(7)
    batches = list(data.loader(framework="paddle"))
    batches[1].x.zero_()
    assert [value for batch in batches for value in batch.x.tolist()] == [
        *range(7),
        *[0] * 7,
        *range(14, 1000),
    ]
    assert batches[-1].y.tolist() == [False, False, True, False, False, True]


def test_a_subclass_with_its_own_read_gets_one_batch_at_a_time():
    class Centred(ArrayDataset):
        def read(self, indices, context):
            (x,) = super().read(indices, context)
            return x - x.mean()

    assert {tuple(batch) for batch in Centred(NUMBERS).preprocess(2).data_loader} == {(-0.5, 0.5)}


class Nested(BaseDataset):
    samples_per_read = 12

    def __len__(self):
        return 30

    def read(self, indices, context):
        if 17 in indices:
            raise OSError("damaged")
        return {"pair": (indices, -indices), "names": list(map(str, indices)), "none": ()}


def test_any_structure_is_cut_and_an_error_comes_with_its_own_batch():
    seen = []
    with pytest.raises(OSError, match="damaged"):
        seen.extend(Nested().preprocess(4).loader(framework="torch"))
    assert len(seen) == 4
    assert seen[3]["pair"][1].tolist() == [-12, -13, -14, -15]
    assert seen[1]["names"] == ["4", "5", "6", "7"] and seen[1]["none"] == ()
