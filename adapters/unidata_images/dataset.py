"""`ImageDataset`: a source of pixels, each sample's labels, and the options that make batches of them."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from pathlib import Path
from types import EllipsisType as Unset
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from unidata.plugin import (
    Array,
    Arrays,
    Cache,
    Classes,
    Context,
    DataError,
    Finding,
    Indices,
    Inferences,
    JsonObject,
    Location,
    Order,
    OrderName,
    PathLike,
    Paths,
    Repeated,
    TableOptions,
    Tensor,
    derived,
    files,
    listed,
    may_return_unscaled,
    one_of,
    split_of_each_sample,
    to_tensor,
    vision,
    whole_number,
)
from unidata_images import sample_data
from unidata_images.batch import ImageBatch, image_batch
from unidata_images.inspection import drawing
from unidata_images.inspection.classes import of_classes, unlabelled_train
from unidata_images.inspection.images import of_images, of_skipped
from unidata_images.labels import schema, soft
from unidata_images.labels.class_map import UNLABELLED, Labels
from unidata_images.labels.values import Values
from unidata_images.opening import recognising
from unidata_images.opening.labelling import GivenLabels
from unidata_images.opening.opened import open_files, open_in_memory
from unidata_images.opening.options import OpeningOptions
from unidata_images.opening.sources import names_files
from unidata_images.opening.valuing import GivenFields, Wanted
from unidata_images.options import ImageOptions
from unidata_images.reading.picked import Picked
from unidata_images.reading.pixel_range import WHITE, PixelRange
from unidata_images.reading.rendering import Renderer
from unidata_images.reading.sources import Reader
from unidata_images.recipes import layered_options
from unidata_images.serving import ImageTransform

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_SIDE = 256


class ImageDataset(vision.VisionDataset[ImageBatch]):
    """Images and their classes, or their targets.

    Args:
        source: a folder (flat, by class, by split and class, or with tables of labels); a manifest (a table
            or a DataFrame); a `path label` list; a list of files; WebDataset or Parquet shards; a Hugging Face
            dataset; an array of images; a map-style dataset of (image, label); or a dict of those by split.
        labels: one for each image of an array or a list; for any files, a dict by path or a function of it.
        classes: the class names, in the order of their ids.
        targets: numbers to predict, in place of classes: a table's column, a list of columns, or values as `labels`.
        fields: further columns for the batch to have; or a dict of values, each given as `labels` is, by name.
        root: the folder that a manifest's paths start from; by default the manifest's own, or one beside it.
        exclude: folders, files or patterns such as "*.heic" to leave out of a folder.
        path_column, label_column, split_column, group_column: a table's columns, if they are not called path,
            label, split and group and are not found. A list for `label_column` names one column of 0s and 1s
            for each class.
        label_separator: what parts several labels in a cell, or "" if each cell is one name.
        header, separator, decimal, encoding, time_format, key: how a table is spelled, as in every kind.
        pixel_range: the values of black and white in images of more than 8 bits, such as (0, 4095).
        on_error: "skip" decodes each file once now, and leaves out the unreadable ones.
        max_skipped: how many may be left out; by default 1%, and at least 10.
    """

    kind = "images"
    options: ImageOptions
    inferred_since_version_1 = ("groups", "some images")  # patients gave no groups, and a `Dataset` no bytes

    def __init__(
        self,
        source: Any,
        labels: GivenLabels = None,
        *,
        classes: Sequence[object] | None = None,
        targets: str | GivenLabels = None,
        fields: GivenFields = None,
        root: PathLike | None = None,
        exclude: str | Sequence[str] | None = None,
        path_column: str | None = None,
        label_column: str | Sequence[str] | None = None,
        split_column: str | None = None,
        group_column: str | None = None,
        label_separator: str | None = None,
        header: bool | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        time_format: str | None = None,
        key: str | None = None,
        pixel_range: tuple[float, float] | None = None,
        on_error: Literal["raise", "skip"] = "raise",
        max_skipped: int | None = None,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        super().__init__(framework=framework, seed=seed, cache=cache, dataset_name=dataset_name)
        one_of("on_error", on_error, ("raise", "skip"))
        if targets is not None and any(other is not None for other in (labels, classes, label_column)):
            raise ValueError(
                "targets= takes the place of the labels. To have both, give the numbers as fields=."
            )
        wanted = Wanted(targets, fields)
        options = OpeningOptions(
            root=_folder(root) if root else None,
            exclude=exclude,
            path_column=path_column,
            label_column=label_column,
            split_column=split_column,
            group_column=group_column,
            label_separator=label_separator,
            targets=wanted.target_columns,
            fields=wanted.field_columns,
            table=TableOptions(header, separator, decimal, encoding, time_format, key).checked(),
        )
        if max_skipped is not None:
            max_skipped = whole_number("max_skipped", max_skipped, 0)
            if on_error != "skip":
                raise ValueError("max_skipped= applies only with on_error='skip'. Pass both, or neither.")
        if names_files(source):
            opened = open_files(
                source, labels, wanted, classes, options, on_error == "skip", max_skipped, self.cache
            )
        elif on_error == "skip":
            raise ValueError("on_error='skip' screens files. Pass their folder or a list of them as source.")
        else:
            opened = open_in_memory(source, labels, wanted, classes, options)

        self.dataset_dir = opened.root
        self.dataset_catalog = opened.catalog
        self.skipped = opened.skipped
        """Why each file was left out, by its path."""
        self._source = opened.source
        if pixel_range is not None:
            self._source = self._source.with_given_range(PixelRange.of_option(pixel_range))
        self._values = opened.values
        self._groups = opened.groups
        self._inferences = opened.inferences
        self._known_labels = opened.labels
        """None while those of a wrapped dataset's items serve as they come. Read them through `_labels`."""
        if opened.split:
            self.adopt_split(opened.split)
            self._require_labels(self)

    def __len__(self) -> int:
        return len(self._source)

    def preprocess(
        self,
        image_size: int | tuple[int, int] | Literal["variable"] | Unset = ...,
        batch_size: int = 32,
        add_aug: vision.AddAug | Unset = ...,
        *,
        recipe: Literal["deit", "torchvision"] | None = None,
        model: object = None,
        eval_size: int | tuple[int, int] | Unset | None = ...,
        resize: Literal["stretch", "crop", "squash", "pad"] | Unset = ...,
        crop_fraction: float | Unset = ...,
        crop_rounding: Literal["even", "down"] | Unset = ...,
        interpolation: Literal["bilinear", "bicubic", "lanczos", "box", "nearest"] | Enum | Unset = ...,
        normalize: Literal["imagenet", "fit"] | tuple[ArrayLike, ArrayLike] | Unset | None = ...,
        channels: Literal[1, 3] | Unset = ...,
        label_smoothing: float | Unset | None = ...,
        repeats: int | Unset | None = ...,
        views: int | Sequence[vision.AddAug] | None = None,
        channels_last: bool = False,
        dtype: Literal["float32", "uint8"] = "float32",
    ) -> Self:
        """Choose what a batch looks like. An option that is left at `...` follows `model`, or else `recipe`.

        Args:
            image_size: a side, (height, width), or by default "variable" to keep each image's own.
            add_aug: for training only: names, objects of `unidata.vision`, or callables.
            recipe: a published set of sizes, augmentations, smoothing and repeats.
            model: a timm model or its config, a Hugging Face image processor, or torchvision weights.
            eval_size: the size outside training; by default `image_size`.
            resize: "stretch" by default. "crop" keeps the proportions and takes the centre, and "pad" keeps the
                whole image. "squash" stretches, and then crops.
            crop_fraction: the share of the shorter side that the crop keeps; 0.875 is 224 of 256.
            crop_rounding: where an odd margin is cut: "even" as in torchvision and timm, or "down".
            normalize: "imagenet" by default, "fit" (on train), (mean, std) on a scale of 0 to 1, or None.
            label_smoothing: the share of a training label that is spread over all classes.
            repeats: how often an image comes in a training epoch, which keeps its length.
            views: how many augmented copies of each image a training batch has; or each one's further `add_aug`.
            dtype: "uint8" gives pixels from 0 to 255, and rounds deeper ones.
        """
        given = {
            "image_size": image_size,
            "add_aug": add_aug,
            "eval_size": eval_size,
            "resize": resize,
            "crop_fraction": crop_fraction,
            "crop_rounding": crop_rounding,
            "interpolation": interpolation,
            "normalize": normalize,
            "channels": channels,
            "label_smoothing": label_smoothing,
            "repeats": repeats,
            "views": views,
            "channels_last": channels_last,
            "dtype": dtype,
        }
        options = layered_options(
            {name: value for name, value in given.items() if value is not ...},
            model,
            recipe,
            has_classes=lambda: bool(self._labels.names),
        )
        return self.configure(ImageOptions(batch_size, **options))

    @property
    def channels(self) -> int:  # type: ignore[override]
        return self.options.channels

    @property
    def channels_last(self) -> bool:  # type: ignore[override]
        return self.options.channels_last

    # Reading

    @may_return_unscaled
    def read(self, indices: Indices, context: Context) -> ImageBatch:
        if context.training and self.options.mixes:
            pairs = context.pairs(indices)
            pixels, labels = self._pixels_and_labels(pairs.indices, training=True)
            images, partner_shares = self._renderer.mixed(pixels, pairs)
            labels = soft.mixed(labels, pairs.partners, partner_shares)
        else:
            pixels, labels = self._pixels_and_labels(indices, context.training)
            images = self._renderer(pixels, context)
        return image_batch(images, labels, self._values.fields_of(indices))

    def _pixels_and_labels(self, indices: Indices, training: bool) -> tuple[Arrays, Array]:
        reader = self._training_reader if training else self._evaluation_reader
        pixels, labels = reader(indices)
        if self._values.targets is not None:
            return pixels, self._values.targets[indices]
        if labels is None or self._known_labels is not None:
            labels = self._labels.batch(indices)
        smoothing = self.options.label_smoothing
        if training and (smoothing or self.options.mixes) and self._labels.names:
            labels = soft.smoothed(labels, len(self._labels.names), smoothing)
        return pixels, labels

    @derived
    def _evaluation_reader(self) -> Reader:
        return self._source.reader(self.options.resizing(training=False), self.cache)

    @derived
    def _training_reader(self) -> Reader:
        resizing = self.options.resizing(training=True)
        if resizing == self.options.resizing(training=False):
            return self._evaluation_reader
        return self._source.reader(resizing, self.cache)

    @derived
    def _renderer(self) -> Renderer:
        return Renderer(self.options, *self.scale_and_bias())

    def training_order(self, indices: Indices, seed: int, weights: Array | None) -> Order:
        order = super().training_order(indices, seed, weights)
        return order if self.options.repeats == 1 else Repeated(order, self.options.repeats)

    def sample_shards(self) -> Indices | None:
        return self._source.shards()

    @property
    def default_order(self) -> OrderName:
        return "local" if self._source.has_remote_shards else "global"

    @property
    def mixes_pairs(self) -> bool:
        return self.options.mixes

    def fit(self) -> JsonObject:
        return self.fit_images(lambda chunk: self._evaluation_reader(chunk).pixels)

    def served(self, indices: Indices) -> Indices:
        self._require_labels(self)  # a split made after opening is first seen here
        return indices

    @property
    def paths(self) -> Paths | None:
        """Each sample's file, as `paths[index]`; None unless all the images are files."""
        return self._source.paths

    # Serving

    def transform(self, image: object) -> Tensor:
        """A path, a file's bytes, a Pillow image or an array as validation would have it; or a list as a batch."""
        return self._transform(image)

    @derived
    def _transform(self) -> ImageTransform:
        resizing = self.options.resizing(training=False)
        target_names = list(self._values.target_names)
        return ImageTransform(
            self.class_names, target_names, self.framework, resizing, self._renderer, self._source.pixel_range
        )

    @classmethod
    def saved_transform(cls, path: PathLike, framework: str) -> ImageTransform:
        one_blank_image = np.zeros((1, 1, 1, 3), np.uint8)
        data = ImageDataset(one_blank_image, framework=framework, cache=False)
        return data.load_state(path, split=False)._transform

    # Classes

    @property
    def class_names(self) -> list[str]:
        """The names, in the order of their ids. One map serves every split."""
        return list(self._labels.names)

    @property
    def labels(self) -> Array:
        """Every sample's label or targets, as in a validation batch."""
        targets = self._values.targets
        return self._labels.batch(np.arange(len(self))) if targets is None else targets.copy()

    def class_counts(self, split: str = "all") -> dict[str, int]:
        """How many images of a split each class has."""
        counts = self._labels.counts(self.required_indices(split))
        return dict(zip(self._labels.names, counts.tolist(), strict=True))

    @property
    def class_weights(self) -> Tensor:
        """A float32 tensor `[classes]` for a loss: train's mean count over each class's own; 0 for an absent one."""
        return to_tensor(self._labels.class_weights(self.fit_indices), self.framework)

    @property
    def sample_weights(self) -> Array:
        """`[samples]` for `loader(weights=)`, which then picks each class equally often."""
        return self._labels.sample_weights(self.fit_indices)

    def split_classes(self) -> Array | None:
        labels = self._labels
        if labels.ids.max() == UNLABELLED:
            return None
        return labels.ids if labels.multi else labels.ids[:, 0] - UNLABELLED  # so that none is negative

    def sample_classes(self) -> Classes | None:
        labels = self._labels
        if labels.multi or not labels.names:
            return None
        return Classes(labels.ids[:, 0], labels.names, "labels")

    def split_groups(self) -> Array | None:
        return self._groups

    @property
    def _labels(self) -> Labels:
        return self._source.labels if self._known_labels is None else self._known_labels

    def _require_labels(self, part: Self, start: int = 0) -> None:
        """In labelled data, only test may lack labels. The samples of `part` begin at `start` here."""
        if self._known_labels is None:
            return
        lacks_target = self._values.lacks_target()
        is_missing = self._known_labels.is_missing() if lacks_target is None else lacks_target
        if is_missing.all() or not is_missing.any():
            return
        for split in ("train", "validation"):
            indices = part.indices(split)
            unlabelled = [] if indices is None else indices[is_missing[start + indices]].tolist()
            if unlabelled:
                names = listed(self._source.name_of(start + index) for index in unlabelled)
                lacking = "label" if lacks_target is None else "finite target"
                raise DataError(
                    f"{split} has images with no {lacking}: {names}. Label them, or keep them in test."
                )

    # `select` and `concat`

    def keep_samples(self, indices: Indices) -> None:
        self._source = Picked.selection(self._source, indices)
        if self._known_labels is not None:
            self._known_labels = self._known_labels.take(indices)
        self._values = self._values.take(indices)
        if self._groups is not None:
            self._groups = self._groups[indices]

    def append_samples(self, others: Sequence[Self]) -> None:
        parts = [self, *others]
        starts = np.cumsum([0, *map(len, parts[:-1])]).tolist()
        self._known_labels = Labels.concatenated([part._labels for part in parts])
        self._source = Picked.concatenation([part._source for part in parts])
        self._values = Values.concatenated([part._values for part in parts])
        self._groups = None  # `concat` joins them by name
        self._inferences = Inferences.merged(part._inferences for part in parts)
        self.skipped = {path: reason for part in parts for path, reason in part.skipped.items()}
        if any(other.dataset_dir != self.dataset_dir for other in others):
            self.dataset_dir = None
        if any(other.dataset_catalog != self.dataset_catalog for other in others):
            self.dataset_catalog = "custom"
        for part, start in zip(parts, starts, strict=True):
            self._require_labels(part, start)

    def sample_sources(self) -> Array | None:
        if not self._source.folders:
            return None
        return np.array(self._source.origins(np.arange(len(self))))

    # Saved state

    def identity(self) -> JsonObject:
        return self._source.identity() | self._values.identity()

    def extra_state(self) -> JsonObject:
        pixel_range = self._source.pixel_range
        of_pixels = {"pixel range": pixel_range._asdict()} if pixel_range else {}
        return schema.of(self._labels) | self._values.schema() | of_pixels

    def schema_from_version_1(
        self, extra_state: JsonObject, identity: JsonObject, fitted: JsonObject
    ) -> JsonObject:
        return schema.from_version_1(extra_state, identity)

    def restore(self, extra_state: Mapping[str, Any]) -> None:
        self._values = self._values.under(dict(extra_state), len(self))
        labels = schema.applied(extra_state, self._labels)
        if labels is not self._labels:
            self._known_labels = labels
        if extra_state.get("pixel range") is not None:
            self._source = self._source.with_range(PixelRange.of_saved(extra_state["pixel range"]))
            _ = self._source.pixel_range  # raises if the images do not fit it

    # Inspection and the command line

    def describe(self) -> JsonObject:
        facts = {"classes": self.class_counts(), "multi-label": self._labels.multi, **self._values.schema()}
        return {**facts, "skipped": self.skipped} if self.skipped else facts

    def inferences(self) -> Inferences:
        return Inferences.merged(
            [self._inferences, Inferences({"pixel range": self._source.range_in_words()})]
        )

    def findings(self) -> Iterator[Finding]:
        indices_by_split = {split: self.required_indices(split) for split in self.split_sizes}
        yield from of_skipped(self.skipped)
        yield from of_images(self._source, self._labels, split_of_each_sample(self))
        yield from of_classes(self._labels, indices_by_split)
        if "train" in indices_by_split and not self._labels.names and self._values.targets is None:
            yield unlabelled_train()

    def sample_image(self, index: int) -> Array:
        return self._source.previewer(_SHOWN_SIDE)(index).pixels / WHITE

    def draw(self, figure: "Figure", samples: Sequence[ImageBatch], ids: Indices) -> None:
        images, titles = [], []
        for sample in samples:
            for view in sample.images if isinstance(sample.images, tuple) else [sample.images]:
                image = self.denormalize(view)
                images.append(image if self.channels_last else image.transpose(1, 2, 0))
                titles.append(drawing.title_of(sample.labels, self.class_names))
        drawing.draw_grid(figure, images, titles)

    def suggested_options(self) -> JsonObject:
        return {"image_size": 224}

    @classmethod
    def recognise(cls, path: Location) -> int:
        return recognising.score(path)

    @classmethod
    def sample(cls, folder: Path) -> Self:
        data = cls(sample_data.write_shapes(folder), cache=folder / ".cache")
        return data.preprocess(64, 16, ["random_resized_crop", "hflip", "color_jitter"], normalize="fit")


def _folder(root: PathLike) -> Location:
    """A store may refuse to say whether it has a folder, so there only the files in it can tell."""
    folder = files.absolute(root)
    return folder if files.requests_at_once(folder) else files.existing(folder)
