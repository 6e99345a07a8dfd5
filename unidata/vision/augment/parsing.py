"""The `add_aug` option: from what a user writes, or a state file holds, to augmentations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from unidata.support.arguments import one_of, whole_number
from unidata.support.types import JsonObject
from unidata.vision.augment.base import Augmentation
from unidata.vision.augment.callables import UserCallable
from unidata.vision.augment.colour import Blur, ColorJitter, Grayscale, Solarize
from unidata.vision.augment.erasing import Erase
from unidata.vision.augment.geometry import Crop, HFlip, RandomResizedCrop, Rotate, VFlip
from unidata.vision.augment.mixing import CutMix, MixUp
from unidata.vision.augment.policies import RandAugment, TrivialAugment

STANDARD_AUGMENTATIONS: tuple[type[Augmentation], ...] = (
    HFlip,
    VFlip,
    Rotate,
    RandomResizedCrop,
    Crop,
    ColorJitter,
    Blur,
)
"""Those that every kind knows by name."""

PHOTO_AUGMENTATIONS: tuple[type[Augmentation], ...] = (
    RandAugment,
    TrivialAugment,
    Erase,
    Grayscale,
    Solarize,
    MixUp,
    CutMix,
)
"""Those for single grey or colour images. Masks cannot follow them, so a kind has them only if it says so."""

type _Item = str | Augmentation | Mapping[str, object] | Callable[..., Any]
type AddAug = _Item | Sequence[_Item] | None
"""What `add_aug` may be: one or several names, objects, dicts with a name and parameters, or callables."""


@dataclass(frozen=True)
class SavedAugmentation(Augmentation):
    """An entry of `add_aug` in a state file. The parser replaces it if it is a built-in one.

    Otherwise it stands in for the user's own code, which no file holds. It is saved again as it was, and
    only training needs the real one.
    """

    name = "saved"
    entry: JsonObject

    def to_json(self) -> JsonObject:
        return self.entry

    def refuse_training(self) -> NoReturn:
        """Raise the error that tells the user how to bring the real one back."""
        raise ValueError(
            f"The loaded add_aug holds your own {self.entry!r:.300}, and a state file keeps no code. To train, "
            "call preprocess() with it, and with the other saved options, before load_state(); or call "
            "reset_preprocessing() and preprocess() now. Evaluation and prediction work without it."
        )


def parse_augmentations(
    add_aug: object, known: Sequence[type[Augmentation]] = STANDARD_AUGMENTATIONS
) -> tuple[Augmentation, ...]:
    """The augmentations of an `add_aug` option. `known` are the classes that can be asked for by name."""
    if add_aug is None:
        return ()
    items = add_aug if isinstance(add_aug, list | tuple) else [add_aug]
    by_name = {cls.name: cls for cls in known}
    parsed = tuple(_parse_one(item, by_name) for item in items)
    for single in (RandomResizedCrop, Erase):
        if len([step for step in parsed if isinstance(step, single)]) > 1:
            raise ValueError(f"add_aug holds {single.name} more than once. Keep one.")
    return parsed


def _parse_one(item: object, known: Mapping[str, type[Augmentation]]) -> Augmentation:
    if isinstance(item, SavedAugmentation):
        return _built_in(item.entry, known) if item.entry["name"] in known else item
    if isinstance(item, type) and issubclass(item, Augmentation):
        return _checked(item(), known)
    if isinstance(item, Augmentation):
        return _checked(item, known)
    if callable(item):
        return UserCallable(item)
    if isinstance(item, Mapping):
        return _built_in(item, known)
    return _built_in({"name": item}, known)


def _built_in(entry: Mapping[str, Any], known: Mapping[str, type[Augmentation]]) -> Augmentation:
    parameters = dict(entry)
    name = parameters.pop("name", None)
    one_of("add_aug", name, known)
    return known[name](**parameters)


def _checked(step: Augmentation, known: Mapping[str, type[Augmentation]]) -> Augmentation:
    """A user's class may have an `__init__` that checks nothing."""
    if isinstance(step, PHOTO_AUGMENTATIONS) and not isinstance(step, tuple(known.values())):
        raise ValueError(
            f"{step.name} is for single images, and does not suit this kind. Leave it out of add_aug."
        )
    step.require_number("p", 0, 1)
    whole_number(f"{step.name}.draws", step.draws, 0)
    saved_name = step.to_json()["name"]
    if saved_name in known and known[saved_name] is not type(step):
        raise ValueError(
            f"{type(step).__name__} in add_aug has the name {saved_name!r}, so saved state would take it for the "
            "built-in one. Give it another name, or none."
        )
    return step
