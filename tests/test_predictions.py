"""What every kind that scores predictions has in common."""

import pytest

from unidata.dataset import registry


@pytest.mark.parametrize(
    ("kind", "field", "name", "best"), [("change", "mask", "f1", 1), ("traffic", "y", "mae", 0)]
)
def test_predictions_from_the_train_loader_are_refused(tmp_path, kind, field, name, best):
    data = registry.dataset_class(kind).sample(tmp_path).shuffle_split()
    for collect in (iter, list):
        with pytest.raises(ValueError, match="training=False"):
            data.score(collect(getattr(batch, field) for batch in data.train_loader), "train")
    in_order = (getattr(batch, field) for batch in data.loader("train", training=False))
    assert data.score(in_order, "train")[name] == pytest.approx(best, abs=1e-6)
