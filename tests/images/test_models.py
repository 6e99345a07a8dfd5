"""`preprocess(model=...)`, against each library's own pipeline."""

import numpy as np
import pytest
import timm
import transformers
from PIL import Image
from torchvision import models

from helpers import photo, save
from unidata import ImageDataset


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Their margins are odd and even in turn, which the libraries round differently."""
    root = tmp_path_factory.mktemp("photos")
    for number, size in enumerate([(333, 500), (320, 263), (240, 322), (500, 375)]):
        save(root / "ab"[number % 2] / f"{number}.jpg", photo(*size, number))
    return root


def grey_levels_off(data, theirs, model):
    data.preprocess(model=model)
    gaps = []
    for images, _, ids in data.loader(with_ids=True):
        for ours, index in zip(images, ids, strict=True):
            expected = np.asarray(theirs(Image.open(data.paths[index]).convert("RGB")))
            gaps.append((np.abs(ours - expected).mean(axis=(1, 2)) * data.std).mean() * 255)
    return np.mean(gaps)


def through(processor):
    return lambda image: processor(image)["pixel_values"][0]


def test_every_kind_of_timm_configuration(photos):
    by_kind = {}
    for name in timm.list_pretrained():
        config = timm.get_pretrained_cfg(name)
        is_square = config.input_size[1] == config.input_size[2]
        if config.crop_pct <= 1:
            by_kind[config.crop_mode, config.crop_pct, config.interpolation, is_square, config.mean] = config
    assert {config.crop_mode for config in by_kind.values()} == {"center", "squash", "border"}
    for config in by_kind.values():
        theirs = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=config.to_dict()))
        assert grey_levels_off(ImageDataset(photos, cache=False), theirs, config) < 0.5, config.architecture


def test_a_timm_model_in_each_form(photos):
    model = timm.create_model("resnet18.a1_in1k")
    forms = (
        model,
        model.pretrained_cfg,
        timm.data.resolve_model_data_config(model),
        {"pretrained_cfg": model.pretrained_cfg},
    )
    first, *others = (ImageDataset(photos).preprocess(model=form).options for form in forms)
    assert first.crop_fraction == 0.95 and all(options == first for options in others)
    small = timm.create_model("vit_tiny_patch16_224", img_size=96)
    assert ImageDataset(photos).preprocess(model=small).options.image_size == (96, 96)
    grey = ImageDataset(photos).preprocess(model=timm.create_model("resnet18", in_chans=1))
    assert grey.get_batch().images.shape == (4, 1, 224, 224)


@pytest.mark.parametrize(
    "weights",
    [
        models.ResNet50_Weights.IMAGENET1K_V1,
        models.ResNet50_Weights.IMAGENET1K_V2,
        models.Inception_V3_Weights.DEFAULT,
        models.EfficientNet_V2_L_Weights.DEFAULT,
        models.Swin_V2_T_Weights.DEFAULT,
    ],
    ids=str,
)
def test_torchvision_weights(photos, weights):
    assert grey_levels_off(ImageDataset(photos), weights.transforms(), weights) < 0.5


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ViT", {}),
        ("ViT", {"do_normalize": False, "size": {"height": 96, "width": 128}}),
        ("DeiT", {}),
        ("CLIP", {}),
        ("Siglip", {}),
        ("MobileNetV2", {}),
        ("ConvNext", {}),
        ("ConvNext", {"size": {"shortest_edge": 224}}),
    ],
)
def test_hugging_face_processors(photos, name, settings):
    processor = getattr(transformers, f"{name}ImageProcessor")(**settings)
    assert grey_levels_off(ImageDataset(photos), through(processor), processor) < 0.5


@pytest.mark.parametrize("name", ["MobileViT", "Levit", "EfficientNet", "Detr"])
def test_a_processor_with_rules_of_its_own_is_refused(photos, name):
    with pytest.raises(ValueError, match="normalize yourself"):
        ImageDataset(photos).preprocess(model=getattr(transformers, f"{name}ImageProcessor")())


@pytest.mark.parametrize(
    "model", [models.resnet18(), "resnet18", models.segmentation.FCN_ResNet50_Weights.DEFAULT], ids=type
)
def test_what_states_no_preprocessing_is_refused(photos, model):
    with pytest.raises(ValueError, match="model= is a"):
        ImageDataset(photos).preprocess(model=model)


def test_given_options_come_before_the_model_and_that_before_the_recipe(photos):
    weights = models.EfficientNet_V2_L_Weights.DEFAULT
    options = (
        ImageDataset(photos).preprocess(recipe="torchvision", model=weights, interpolation="box").options
    )
    assert (options.size(True), options.size(False)) == ((480, 480), (480, 480))
    assert (options.normalize, options.interpolation, options.repeats) == (((0.5,) * 3,) * 2, "box", 4)
    assert ImageDataset(photos).preprocess(model=weights, dtype="uint8").get_batch().images.dtype == np.uint8


@pytest.mark.parametrize(
    "name",
    ["timm/resnet18.a1_in1k", "google/vit-base-patch16-224", "microsoft/resnet-50", "facebook/dinov2-small"],
)
def test_real_photos_get_the_published_models_own_inputs(real_data, name):
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(name)
    except OSError:
        pytest.skip("Hugging Face cannot be reached.")
    data = ImageDataset(real_data / "images/flower_photos")
    gap = grey_levels_off(data.select(range(0, len(data), 10)), through(processor), processor)
    print(f"{name}: {gap:.2f} grey levels")
    assert gap < 0.5
