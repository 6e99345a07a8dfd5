"""`get_dataloader` for STEP-style training code, with that code's numbers."""

from typing import Any

import numpy as np

from unidata_traffic import TrafficDataset


class _StepDataset(TrafficDataset):
    _pool_features = True  # that code takes one mean and deviation over all the scaled channels


def get_dataloader(args: Any, normalizer: Any = "std", single: bool = True) -> tuple[Any, Any, Any, Any]:
    """Torch loaders for train, validation and test, and the scaler. `single` has no effect, as there."""
    data = _StepDataset(
        args.type,
        args.lag,
        args.horizon,
        root="data",
        preset=False,
        protocol="published",
        steps=args.sample,
        steps_per_day=args.steps_per_day,
        days_per_week=args.days_per_week,
        framework="torch",
    )
    unit = args.steps_per_day if args.test_ratio > 1 else len(data)
    validation, test = int(unit * args.val_ratio), int(unit * args.test_ratio)
    if (train := len(data) - validation - test) < 1:
        raise ValueError(
            f"val_ratio and test_ratio leave none of the {len(data)} windows for train. Lower them."
        )
    data.set_split(*np.split(np.arange(len(data)), [train, train + validation]))
    data.preprocess(
        args.batch_size,
        normalizer,
        args.column_wise,
        args.input_dim,
        time_features=True,
        future_time_features=True,
    )
    return data.loader("train", drop_last=True), data.validation_loader, data.test_loader, data.scaler
