"""The published training recipe, and which of several values of an option of `preprocess` counts."""

from unidata.plugin import JsonObject, one_of, vision
from unidata_change.augment import PhotometricDistortion

_DEFAULTS: JsonObject = {"add_aug": None, "normalize": "auto", "random_crop": False}
_RECIPES: dict[str, JsonObject] = {
    # Li and others, "Open-CD: A Comprehensive Toolbox for Change Detection"
    "open-cd": {
        "add_aug": [vision.Rotate(degrees=180, p=0.5), "hflip", "vflip", PhotometricDistortion()],
        "normalize": "imagenet",
        "random_crop": "anywhere",
    },
}


def chosen_options(
    arguments: JsonObject, recipe: str | None, is_tiled: bool, dtype: str, channels: int
) -> JsonObject:
    """The value of each of the `arguments` of `preprocess`, of which those that are `...` follow the recipe."""
    given = {name: value for name, value in arguments.items() if value is not ...}
    is_8_bit = dtype == "uint8"
    chosen = _layered(given, recipe, is_tiled, is_8_bit_rgb=is_8_bit and channels == 3)
    if isinstance(chosen["normalize"], str) and chosen["normalize"] == "auto":
        chosen["normalize"] = (0.5, 0.5) if is_8_bit else "fit"
    if chosen["random_crop"] and not is_tiled:
        raise ValueError("random_crop= crops tiles from larger pairs. Give the dataset a tile_size.")
    return chosen


def _layered(given: JsonObject, recipe: str | None, is_tiled: bool, is_8_bit_rgb: bool) -> JsonObject:
    """The defaults, overridden by the recipe, and those by the `given` ones. Pairs that are not tiled stay whole."""
    one_of("recipe", recipe, (None, *_RECIPES))
    if recipe is None:
        return _DEFAULTS | given
    if not is_8_bit_rgb and not {"add_aug", "normalize"} <= given.keys():
        raise ValueError(
            f"The colours and the normalisation of recipe={recipe!r} are for three 8-bit bands. To keep the rest of "
            "it, add normalize='fit' and add_aug=[{'name': 'rotate', 'degrees': 180, 'p': 0.5}, 'hflip', 'vflip']."
        )
    whole_pairs = {} if is_tiled else {"random_crop": False}
    return _RECIPES[recipe] | whole_pairs | given
