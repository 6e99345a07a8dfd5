"""The options of `ChangeDataset.preprocess`."""

import math
from dataclasses import dataclass

from unidata.plugin import Options, one_of, vision
from unidata_change.augment import Rot90, ScaleCrop, Swap

_AUGMENTATIONS = (*vision.STANDARD_AUGMENTATIONS, Rot90, ScaleCrop, Swap)


@dataclass(frozen=True, kw_only=True)
class ChangeOptions(Options):
    """`preprocess` explains the fields. They may be given in any spelling, and then have the types below."""

    image_size: vision.Size | None
    add_aug: tuple[vision.Augmentation, ...]
    interpolation: str
    normalize: str | tuple[tuple[float, ...], tuple[float, ...]] | None
    random_crop: bool
    favour_change: float

    statistics_depend_on = ("normalize",)  # they are of the stored pixels, before any resizing

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("interpolation", self.interpolation, vision.INTERPOLATIONS)
        self.set_field("image_size", _image_size(self.image_size))
        self.set_field("add_aug", vision.parse_augmentations(self.add_aug, _AUGMENTATIONS))
        if any(isinstance(step, vision.UserCallable) for step in self.add_aug):
            raise ValueError(
                "A callable in add_aug could move the dates and the mask apart. "
                "Derive from unidata.vision.Augmentation, and define apply_to_mask."
            )
        if not 0 < self.favour_change < math.inf:
            raise ValueError(
                f"favour_change={self.favour_change} is not valid: give a weight above 0, such as 3."
            )


def _image_size(given: object) -> vision.Size | None:
    if given in (None, "variable"):  # the second is how images spell it
        return None
    return vision.size_of("image_size", given)
