"""The options of `ChangeDataset.preprocess`."""

import math
from dataclasses import dataclass
from typing import Literal

from unidata.plugin import Options, one_of, switch, vision
from unidata_change.augment import PhotometricDistortion, Rot90, ScaleCrop, Swap

_AUGMENTATIONS = (*vision.STANDARD_AUGMENTATIONS, PhotometricDistortion, Rot90, ScaleCrop, Swap)


@dataclass(frozen=True, kw_only=True)
class ChangeOptions(Options):
    """`preprocess` explains the fields. They may be given in any spelling, and then have the types below."""

    image_size: vision.Size | None
    add_aug: tuple[vision.Augmentation, ...]
    interpolation: str
    normalize: str | tuple[tuple[float, ...], tuple[float, ...]] | None
    random_crop: bool | Literal["anywhere"]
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
        if isinstance(self.random_crop, str):
            one_of("random_crop", self.random_crop, (False, True, "anywhere"))
        else:
            self.set_field("random_crop", switch("random_crop", self.random_crop))
        if self.random_crop == "anywhere" and self.favour_change != 1:
            raise ValueError(
                "favour_change picks tiles, and random_crop='anywhere' leaves them for crops of its own choice. "
                "Leave favour_change out, or pass random_crop=True."
            )

    @property
    def rotation_of_the_pair(self) -> vision.Rotate | None:
        """A free crop takes over a rotation that comes first, and turns the pair rather than the crop."""
        first = self.add_aug[0] if self.add_aug and self.random_crop == "anywhere" else None
        return first if type(first) is vision.Rotate else None


def _image_size(given: object) -> vision.Size | None:
    if given in (None, "variable"):  # the second is how images spell it
        return None
    return vision.size_of("image_size", given)
