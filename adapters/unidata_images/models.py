"""The preprocessing that a pretrained model expects, as options of `preprocess`. No model library is imported."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from unidata.plugin import Array, JsonObject, one_of, to_numpy, vision
from unidata_images.options import ImageOptions

_RESIZE_BY_CROP_MODE = {"center": "crop", "squash": "squash", "border": "pad"}
_TIMM_CROP_FRACTION = 0.875  # where a configuration states none
_CONVNEXT_STRETCHES_FROM = 384
_PROBE_SIZES = ((300, 451), (520, 390), (263, 320))
_MOST_GREY_LEVELS = 1.5  # by which we may differ from a processor on the probes, in the mean
_BY_HAND = (
    "Leave model= out, and give image_size, resize, crop_fraction, interpolation and normalize yourself."
)


def model_options(model: Any) -> JsonObject:
    """From a timm model or its config, a Hugging Face image processor, or torchvision weights."""
    if model is None:
        return {}
    model = getattr(model, "module", model)  # inside DistributedDataParallel
    model = getattr(model, "image_processor", model)  # inside a processor of images and text
    if isinstance(model, Mapping):
        return _of_timm(model)
    if hasattr(model, "pretrained_cfg"):
        options = _of_timm(model.pretrained_cfg)
        options["channels"] = getattr(model, "in_chans", options["channels"])
        # Such a model may have been made for another size than its weights.
        if model.pretrained_cfg.get("fixed_input_size"):
            built_for = getattr(getattr(model, "patch_embed", None), "img_size", None)
            options["image_size"] = built_for or options["image_size"]
        return options
    if hasattr(model, "data_config"):  # Hugging Face's processor for a timm model
        return _of_timm(model.data_config)
    if hasattr(model, "input_size") and hasattr(model, "crop_pct"):
        return _of_timm(vars(model))
    if hasattr(model, "do_resize"):
        return _of_processor(model)
    preset = model.transforms() if callable(getattr(model, "transforms", None)) else model
    if type(preset).__name__ == "ImageClassification":
        return _of_torchvision(preset)
    raise ValueError(
        f"model= is a {type(model).__name__}, which does not state how to prepare images for classifying. Give a "
        "timm model or its config, a Hugging Face image processor, or torchvision weights such as "
        "ResNet50_Weights.DEFAULT."
    )


def _of_timm(config: Mapping[str, Any]) -> JsonObject:
    config = config.get("pretrained_cfg", config)  # as in the config.json of a published model
    if lacking := [key for key in ("input_size", "interpolation", "mean", "std") if not config.get(key)]:
        raise ValueError(f"model= has a timm configuration that lacks {lacking}. {_BY_HAND}")
    crop_mode = config.get("crop_mode") or "center"
    one_of("model's crop_mode", crop_mode, _RESIZE_BY_CROP_MODE)
    crop_fraction = config.get("crop_pct") or _TIMM_CROP_FRACTION
    if crop_fraction > 1:
        raise ValueError(
            f"model= has crop_pct={crop_fraction}, and a crop_fraction above 1 is not built in. {_BY_HAND}"
        )
    channels, height, width = config["input_size"]
    return {
        "image_size": (height, width),
        "channels": channels,
        "resize": _RESIZE_BY_CROP_MODE[crop_mode],
        "crop_fraction": crop_fraction,
        "interpolation": config["interpolation"],
        "normalize": (config["mean"], config["std"]),
    }


def _of_torchvision(preset: Any) -> JsonObject:
    (crop_side,), (resized_side,) = preset.crop_size, preset.resize_size
    return {
        "image_size": crop_side,
        "resize": "crop",
        "crop_fraction": crop_side / resized_side,
        "interpolation": preset.interpolation,
        "normalize": (preset.mean, preset.std),
    }


def _of_processor(processor: Any) -> JsonObject:
    """Some of these classes have rules in their code alone, so what their settings say is tried on probes."""
    normalizes = getattr(processor, "do_normalize", False)
    mean, std = np.array([processor.image_mean, processor.image_std] if normalizes else [0.0, 1.0])
    white = 255 * processor.rescale_factor if getattr(processor, "do_rescale", False) else 255
    options = _sizes_of_processor(processor)
    options["crop_rounding"] = "down"
    options["interpolation"] = getattr(processor, "resample", "bilinear")
    options["normalize"] = (mean / round(white, 6), std / round(white, 6))
    if not _agrees(processor, ImageOptions(**options)):
        raise ValueError(
            f"model= is a {type(processor).__name__}, which does more to an image than resize, crop and "
            f"normalise it as its settings say, so we would give other pixels. {_BY_HAND}"
        )
    return options


def _sizes_of_processor(processor: Any) -> JsonObject:
    size = dict(processor.size or {}) if processor.do_resize else {}
    crop = dict(processor.crop_size) if getattr(processor, "do_center_crop", False) else {}
    crop_size = (crop.get("height"), crop.get("width"))
    if height := size.get("height"):
        if not crop:
            return {"image_size": (height, size["width"]), "resize": "stretch"}
        return {"image_size": crop_size, "resize": "squash", "crop_fraction": min(crop["height"] / height, 1)}
    side = size.get("shortest_edge")
    crop_fraction = getattr(processor, "crop_pct", None)
    if side and crop_fraction and side >= _CONVNEXT_STRETCHES_FROM:
        return {"image_size": side, "resize": "stretch"}
    if side and crop_fraction:
        return {"image_size": side, "resize": "crop", "crop_fraction": crop_fraction}
    if side and crop:
        return {"image_size": crop_size, "resize": "crop", "crop_fraction": min(crop["height"] / side, 1)}
    raise ValueError(
        f"model= is a {type(processor).__name__}, which gives images of no fixed size. {_BY_HAND}"
    )


def _agrees(processor: Any, options: ImageOptions) -> bool:
    mean, std = np.array(options.normalize)
    for height, width in _PROBE_SIZES:
        probe = _waves(height, width)
        ours = options.resizing(training=False)(probe)
        normalised = to_numpy(processor(Image.fromarray(probe))["pixel_values"][0])
        if normalised.shape != (3, *ours.shape[:2]):
            return False
        theirs = (normalised.transpose(1, 2, 0) * std + mean) * 255
        if np.abs(theirs - ours).mean() > _MOST_GREY_LEVELS:
            return False
    return True


def _waves(height: int, width: int) -> Array:
    """Smooth enough to forgive half a pixel, and unlike itself under another crop or order of the channels."""
    rows, columns, channels = np.indices((height, width, 3))
    waves = np.sin(rows / 50 + 2 * channels) + np.sin(columns / 60 + channels)
    return vision.to_rgb(0.5 + waves / 4, channels_last=True)
