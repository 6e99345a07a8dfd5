"""`ImageDataset`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from unidata.plugin import (
    Array,
    Cache,
    Context,
    Finding,
    Indices,
    PathLike,
    Paths,
    derived,
    digest,
    files,
    listed,
    may_return_unscaled,
    one_of,
    vision,
    whole_number,
)
from unidata_images import checking, opening, plotting, recognising, samples, sources
from unidata_images.labels import UNLABELLED, Labels
from unidata_images.manifests import Columns
from unidata_images.options import ImageOptions


class ImageBatch(NamedTuple):
    images: Any
    """float32 or uint8 `[batch, 3, height, width]`."""
    labels: Any
    """int64 `[batch]`, -1 where there is none; `[batch, classes]` of 0s and 1s for several labels."""


class ImageDataset(vision.VisionDataset):
    """Images and their classes.

    Args:
        source: a folder (flat, by class, or by split and class); a manifest (CSV, Parquet, DataFrame); a
            `path label` list; a dict of those by split; a list of files; an array of images; or a
            map-style dataset of (image, label).
        labels: one for each image of an array or a list.
        classes: the class names, in the order of their ids.
        root: the folder that a manifest's paths start from; by default the manifest's own.
        path_column, label_column, split_column, group_column: a manifest's columns, if they are not
            called path, label, split and group. A list for `label_column` names one
            column of 0s and 1s for each class.
        label_separator: what parts several labels in a cell; ";" and "|" are recognised.
        on_error: "skip" decodes each file once now, and leaves out the unreadable ones.
        max_skipped: how many may be left out; by default 1%, and at least 10.
    """

    kind = "images"
    options: ImageOptions

    def __init__(
        self,
        source: Any,
        labels: Any = None,
        *,
        classes: Sequence[Any] | None = None,
        root: PathLike | None = None,
        path_column: str = "path",
        label_column: str | Sequence[str] | None = None,
        split_column: str | None = None,
        group_column: str | None = None,
        label_separator: str | None = None,
        on_error: Literal["raise", "skip"] = "raise",
        max_skipped: int | None = None,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        super().__init__(framework=framework, seed=seed, cache=cache, dataset_name=dataset_name)
        one_of("on_error", on_error, ("raise", "skip"))
        if opening.names_files(source):
            columns = Columns(
                files.existing(root) if root else None,
                path_column,
                label_column,
                split_column,
                group_column,
                label_separator,
            )
            most = None if max_skipped is None else whole_number("max_skipped", max_skipped, 0)
            opened = opening.open_files(source, labels, columns, on_error == "skip", most, self.cache)
        elif on_error == "skip":
            raise ValueError("on_error='skip' screens files. Pass their folder or a list of them as source.")
        else:
            opened = opening.open_in_memory(source, labels)
            library = type(source).__module__.partition(".")[0]
            self.dataset_catalog = library if library in ("torchvision", "paddle") else "custom"
        self._source, self._own_labels = opened.source, opened.labels
        self._groups, self._notes = opened.groups, opened.notes
        self.dataset_dir = opened.root
        self.skipped = opened.skipped
        """Why each file was left out, by its path."""
        self._opened_labels = opened.labels
        if classes is not None:
            self._own_labels = self._labels.with_classes(classes)
        if opened.split:
            self.adopt_split(opened.split)
            self._require_labels()

    def __len__(self) -> int:
        return len(self._source)

    def preprocess(
        self,
        image_size: int | tuple[int, int] | Literal["variable"] = "variable",
        batch_size: int = 32,
        add_aug: Any = None,
        *,
        resize: Literal["stretch", "crop"] = "stretch",
        crop_fraction: float = 1.0,
        interpolation: Literal["bilinear", "bicubic", "lanczos", "box", "nearest"] = "bilinear",
        normalize: Literal["imagenet", "fit"] | tuple[Any, Any] | None = "imagenet",
        dtype: Literal["float32", "uint8"] = "float32",
    ) -> Self:
        """Choose what a batch looks like.

        Args:
            image_size: a side, (height, width), or "variable" to keep each image's own.
            add_aug: for training only: names, objects of `unidata.vision`, or callables.
            resize: "crop" keeps the proportions and takes the centre.
            crop_fraction: the share of the shorter side that the crop keeps; 0.875 is 224 of 256.
            normalize: "imagenet", "fit" (on train), (mean, std) on a scale of 0 to 1, or None for 0 to 1.
            dtype: "uint8" gives raw pixels.
        """
        return self.configure(
            ImageOptions(
                batch_size,
                image_size=image_size,
                add_aug=add_aug,
                resize=resize,
                crop_fraction=crop_fraction,
                interpolation=interpolation,
                normalize=normalize,
                dtype=dtype,
            )
        )

    # Reading

    @may_return_unscaled
    def read(self, indices: Indices, context: Context) -> ImageBatch:
        pictures, labels = (self._read_training if context.training else self._read_plain)(indices)
        if labels is None or self._own_labels is not None:
            labels = self._labels.batch(indices)
        return ImageBatch(self._pipeline(pictures, context), labels)

    @derived
    def _read_plain(self) -> sources.Reader:
        return self._source.reader(self.options.fit(training=False), self.cache)

    @derived
    def _read_training(self) -> sources.Reader:
        fit = self.options.fit(training=True)
        return (
            self._read_plain
            if fit == self.options.fit(training=False)
            else self._source.reader(fit, self.cache)
        )

    @derived
    def _pipeline(self) -> vision.Pipeline:
        options = self.options
        scale, bias = self.scale_and_bias() if options.dtype == "float32" else ([1.0] * 3, [0.0] * 3)
        return vision.Pipeline(
            options.add_aug, options.size, options.interpolation, scale, bias, options.dtype
        )

    def fit(self) -> dict[str, Any]:
        self._require_labels()
        return self.fit_images(lambda chunk: self._read_plain(chunk)[0])

    # Classes

    @property
    def _source_labels(self) -> Labels:
        return self._opened_labels or self._source.labels  # type: ignore[attr-defined]

    @property
    def _labels(self) -> Labels:
        return self._own_labels or self._source_labels

    def _require_labels(self) -> None:
        """In labelled data, only test may lack labels."""
        labels = self._own_labels
        if labels is None or labels.multi or labels.ids.max() == UNLABELLED:
            return
        for name in ("train", "validation"):
            indices = self.indices(name)
            if indices is not None and len(bare := indices[labels.ids[indices, 0] == UNLABELLED]):
                which = listed(self.paths.relative(bare) if self.paths else bare)
                raise ValueError(
                    f"{name} has images with no label: {which}. Label them, or keep them in test."
                )

    @property
    def paths(self) -> Paths | None:
        """Each sample's file, as `paths[index]`; None unless the images are files."""
        return self._source.paths if isinstance(self._source, sources.Files) else None

    @property
    def class_names(self) -> list[str]:
        """The names, in the order of their ids. One map serves every split."""
        return list(self._labels.names)

    @property
    def labels(self) -> Array:
        """Every sample's label, as in a batch."""
        return self._labels.batch(np.arange(len(self)))

    def class_counts(self, split: str = "all") -> dict[str, int]:
        counts = self._labels.counts(self.required_indices(split))
        return dict(zip(self._labels.names, counts.tolist(), strict=True))

    @property
    def class_weights(self) -> Array:
        """float32 `[classes]` for a loss: train's mean count over each class's own; 0 for an absent one."""
        counts = self._labels.counts(self.fit_indices)
        if not counts.any():
            raise ValueError("Balancing weights need labels, and these images have none.")
        return np.where(counts > 0, counts[counts > 0].mean() / counts.clip(1), 0).astype(np.float32)

    @property
    def sample_weights(self) -> Array:
        """`[samples]` for `loader(weights=)`, which then draws each class equally often."""
        weights = np.append(self.class_weights, np.float32(0))[self._labels.ids].max(axis=1)
        return np.where(self._labels.multi & (weights == 0), 1, weights)

    def split_classes(self) -> Array | None:
        ids = self._labels.ids
        return None if ids.max() == UNLABELLED else ids if self._labels.multi else ids[:, 0] + 1

    def split_groups(self) -> Array | None:
        return self._groups

    # Description and saved state

    def describe(self) -> dict[str, Any]:
        facts = {**self._notes, "classes": self.class_counts(), "multi-label": self._labels.multi}
        return {**facts, "skipped": self.skipped} if self.skipped else facts

    def findings(self) -> Iterator[Finding]:
        yield from checking.pictures(self, self._source, self._labels)
        yield from checking.classes(self)

    def draw(self, figure: Any, samples: Sequence[Any], ids: Indices) -> None:
        plotting.draw(self, figure, samples)

    def suggested_options(self) -> dict[str, Any]:
        return {"image_size": 224}

    def identity(self) -> dict[str, Any]:
        labels = self._source_labels  # so that the same labels under another class map are the same data
        counts = {
            name: count for name, count in zip(labels.names, labels.counts().tolist(), strict=True) if count
        }
        return {"classes": counts, **self._source.identity(), "labels": digest(labels.ids)}

    def extra_state(self) -> dict[str, Any]:
        return {"classes": self.class_names}

    def restore(self, extra_state: Mapping[str, Any]) -> None:
        if extra_state["classes"] != self.class_names:
            self._own_labels = self._labels.with_classes(extra_state["classes"])

    @classmethod
    def recognise(cls, path: Path) -> int:
        return recognising.score(path)

    @classmethod
    def sample(cls, folder: Path) -> Self:
        data = cls(samples.write_shapes(folder), cache=folder / ".cache")
        return data.preprocess(64, 16, ["random_resized_crop", "hflip", "color_jitter"], normalize="fit")
