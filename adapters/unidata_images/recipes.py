"""The published training recipes, as options of `preprocess`, and which of several values of an option counts."""

from collections.abc import Callable, Mapping

from unidata.plugin import JsonObject, one_of, vision
from unidata_images.models import model_options

RECIPES: Mapping[str, JsonObject] = {
    # Touvron and others, "Training data-efficient image transformers & distillation through attention"
    "deit": {
        "image_size": 224,
        "add_aug": [
            "random_resized_crop",
            "hflip",
            vision.RandAugment(magnitude=9, magnitude_std=0.5),
            vision.Erase(p=0.25, value="random"),
            vision.MixUp(alpha=0.8),
            vision.CutMix(alpha=1.0),
        ],
        "label_smoothing": 0.1,
        "repeats": 3,
        "resize": "crop",
        "crop_fraction": 224 / 256,
        "interpolation": "bicubic",
    },
    # That of torchvision's IMAGENET1K_V2 weights
    "torchvision": {
        "image_size": 176,
        "eval_size": 224,
        "add_aug": [
            "random_resized_crop",
            "hflip",
            vision.TrivialAugment(),
            vision.Erase(p=0.1, scale=(0.02, 0.33), ratio=(0.3, 3.3), value=0),
            vision.MixUp(alpha=0.2),
            vision.CutMix(alpha=1.0),
        ],
        "label_smoothing": 0.1,
        "repeats": 4,
        "resize": "crop",
        "crop_fraction": 224 / 232,
        "interpolation": "bilinear",
    },
}


def layered_options(
    given: JsonObject, model: object, recipe: str | None, has_classes: Callable[[], bool]
) -> JsonObject:
    """The recipe's options, overridden by the model's, and those by the `given` ones.

    Bytes go without the model's normalising, and data that has no classes without the recipe's smoothing.
    """
    one_of("recipe", recipe, (None, *RECIPES))
    options = _overridden(RECIPES[recipe] if recipe else {}, by=model_options(model))
    options = _overridden(options, by=given)
    if "uint8" in str(given["dtype"]) and "normalize" not in given:
        options.pop("normalize", None)
    if options.get("label_smoothing") and not has_classes():
        if "label_smoothing" in given:
            raise ValueError("label_smoothing= applies to classes, and these images have none. Leave it out.")
        options["label_smoothing"] = 0.0
    return options


def _overridden(options: JsonObject, by: JsonObject) -> JsonObject:
    """`options` with the values of `by`. Those that only suited a replaced one go too."""
    kept = dict(options)
    if "image_size" in by:
        kept.pop("eval_size", None)
    if by.get("resize", kept.get("resize")) != kept.get("resize"):
        kept.pop("crop_fraction", None)
    return kept | by
