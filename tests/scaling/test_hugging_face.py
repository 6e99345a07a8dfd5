"""Hugging Face's Trainer on our subsets, with no collator."""

import numpy as np
import pytest
import torch
import transformers

from unidata.torch import ImageDataset

CLASSES = np.arange(48) % 2
IMAGES = (
    np.random.default_rng(0).integers(0, 60, (48, 16, 16, 3), np.uint8)
    + (190 * CLASSES).astype(np.uint8)[:, None, None, None]
)


def trained(data, outputs, folder, **more):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    config = transformers.ViTConfig(image_size=16, patch_size=8, num_labels=outputs, **sizes)
    arguments = transformers.TrainingArguments(
        folder,
        num_train_epochs=12,
        learning_rate=1e-2,
        save_strategy="no",
        report_to=[],
        use_cpu=True,
        disable_tqdm=True,
    )
    trainer = transformers.Trainer(
        transformers.ViTForImageClassification(config),
        arguments,
        train_dataset=data.train_subset,
        eval_dataset=data.validation_subset,
        **more,
    )
    trainer.train()
    return trainer


@pytest.mark.parametrize(
    ("given", "outputs"),
    [
        ({"labels": CLASSES}, 2),
        ({"labels": CLASSES, "fields": {"name": list(map(str, CLASSES))}}, 2),
        ({"labels": np.stack([CLASSES, 1 - CLASSES, CLASSES], axis=1)}, 3),
        ({"targets": CLASSES - 0.5}, 1),
    ],
    ids=["classes", "fields", "several labels", "targets"],
)
def test_it_trains_and_evaluates(tmp_path, given, outputs):
    data = ImageDataset(IMAGES, **given).shuffle_split().preprocess(add_aug=["hflip", "erase"])
    trainer = trained(data, outputs, tmp_path)
    assert trainer.evaluate()["eval_loss"] < 0.1
    assert np.array_equal(
        trainer.predict(data.validation_subset).label_ids, data.labels[data.validation_indices]
    )
    assert trainer.predict(ImageDataset(IMAGES[:5]).dataset).predictions.shape == (5, outputs)


def test_mixed_labels_with_the_manuals_loss(tmp_path):
    data = ImageDataset(IMAGES, CLASSES).shuffle_split().preprocess(16, recipe="torchvision")

    def loss(outputs, labels, num_items_in_batch=None):
        return torch.nn.functional.cross_entropy(outputs.logits, labels)

    trainer = trained(data, 2, tmp_path, compute_loss_func=loss)
    predicted = trainer.predict(data.validation_subset)
    assert np.array_equal(predicted.predictions.argmax(axis=1), predicted.label_ids)
