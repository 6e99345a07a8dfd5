"""The options of `ChangeDataset.preprocess`."""

import math
from dataclasses import dataclass
from typing import Any

from unidata.plugin import Options, one_of, vision
from unidata_change.augment import Rot90, ScaleCrop, Swap


@dataclass(frozen=True, kw_only=True)
class ChangeOptions(Options):
    image_size: Any
    add_aug: Any
    interpolation: str
    normalize: Any
    random_crop: bool
    favour_change: float

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("interpolation", self.interpolation, vision.INTERPOLATIONS)
        kept = self.image_size in (None, "variable")  # as images spell it
        self.set_field("image_size", None if kept else vision.size_of("image_size", self.image_size))
        self.set_field(
            "add_aug",
            vision.parse_augmentations(
                self.add_aug, (*vision.STANDARD_AUGMENTATIONS, Rot90, ScaleCrop, Swap)
            ),
        )
        if any(isinstance(step, vision.UserCallable) for step in self.add_aug):
            raise ValueError(
                "A callable in add_aug could move the dates and the mask apart. "
                "Derive from unidata.vision.Augmentation, and define apply_to_mask."
            )
        if not 0 < self.favour_change < math.inf:
            raise ValueError(
                f"favour_change={self.favour_change} is not valid: give a weight above 0, such as 3."
            )
