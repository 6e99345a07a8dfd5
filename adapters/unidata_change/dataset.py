"""`ChangeDataset`. `opening` makes its index and schema, and `reading` makes its batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import EllipsisType as Unset
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from unidata.plugin import (
    SPLIT_NAMES,
    Array,
    Cache,
    Context,
    Finding,
    Indices,
    Inferences,
    JsonObject,
    Location,
    PathLike,
    Predicted,
    Predictions,
    Samples,
    Tensor,
    derived,
    indices_of,
    may_return_unscaled,
    one_of,
    predicted,
    split_of_each_sample,
    vision,
    whole_number,
)
from unidata_change import sample_data
from unidata_change.inspection import copies, description, findings, limits
from unidata_change.opening import finding, joining, recognising, restoring, sources, splitting
from unidata_change.opening.encodings import Value
from unidata_change.opening.index import Index
from unidata_change.opening.masks import StatedEncoding
from unidata_change.opening.request import Lists, Nodata, Origin, Request, checked_tiling
from unidata_change.opening.scenes import Groups
from unidata_change.opening.schema import Schema
from unidata_change.options import ChangeOptions
from unidata_change.predictions import maps, stitching
from unidata_change.predictions.scores import ChangeScores, scores_of
from unidata_change.reading.batches import BatchMaker, ChangeBatch, Normalization
from unidata_change.reading.fill_values import FillValues
from unidata_change.reading.pixels import PixelReader
from unidata_change.reading.samples import Emptiness, SampleReader
from unidata_change.recipes import chosen_options

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ChangeDataset(vision.VisionDataset[ChangeBatch]):
    """Pairs of images, or tiles of them, and what changed.

    A batch is `before` and `after`, float32 `[batch, bands, height, width]`, and `mask`, int64 `[batch,
    height, width]` with -100 for ignore. Semantic change adds `label_before` and `label_after`, as `mask`.

    Args:
        source: a dataset's folder as downloaded, a list file, the files of one pair as in
            `("before.tif", "after.tif", "mask.tif")`, or a dict of those by split.
        tile_size, stride: cut tiles of a side, or of (height, width); by default they do not overlap.
        folders: the names of before and after; then of the mask, of two label maps, or of all three.
            A name may be a pattern, such as "images/*_pre", where `*` is the name of the pair.
        lists: the name or path of one list to load, a dict of them by split, or False for all files.
        encoding: that of the list files, if it is not UTF-8.
        missing: "skip" leaves out incomplete pairs.
        bands: positions or names of the bands to use.
        nodata: the value of the dates' empty pixels, or False if every pixel counts; by default the files say.
        align: for files whose grids differ. True warps them onto the first date's, and False pairs their pixels.
        mask_encoding: a name, or a dict of classes by value or colour; by default it is worked out.
        ignore_value: the value or colour in the masks that means ignore.
        groups: each pair's scene: a function or dict of its name, a list, or False for a scene each.
    """

    kind = "change"
    options: ChangeOptions
    names: list[str]
    """Each pair's name."""
    skipped: dict[str, str]
    """Why each incomplete pair was left out, by its name."""

    _mask_dtype: ClassVar[type] = np.int64

    def __init__(
        self,
        source: Origin | Mapping[str, Origin],
        tile_size: int | tuple[int, int] | None = None,
        stride: int | tuple[int, int] | None = None,
        *,
        folders: Sequence[str] | None = None,
        lists: Lists = None,
        encoding: str | None = None,
        missing: Literal["raise", "skip"] = "raise",
        bands: Sequence[int | str] | None = None,
        nodata: Nodata = None,
        align: bool | None = None,
        mask_encoding: StatedEncoding = None,
        ignore_value: Value | None = None,
        groups: Groups = True,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        super().__init__(framework=framework, seed=seed, cache=cache, dataset_name=dataset_name)
        tile_size, stride = checked_tiling(tile_size, stride)
        request = Request(
            tile_size=tile_size,
            stride=stride,
            folders=folders,
            lists=lists,
            encoding=encoding,
            missing=missing,
            bands=bands,
            mask_encoding=mask_encoding,
            ignore_value=ignore_value,
            groups=groups,
            nodata=nodata,
            align=align,
        ).checked()
        opened = sources.open_source(finding.find(source, request), request, self.cache)
        self._hold(Index.of(opened), Schema.of(opened.decoding))
        if any(opened.splits):
            split_of_tile = np.array(opened.splits)[self._index.tiles.pairs]
            self.adopt_split({name: split_of_tile == name for name in SPLIT_NAMES})

    def _hold(self, index: Index, schema: Schema) -> None:
        """Take these tiles and this schema, and set everything that follows from them."""
        self._index = index
        self._schema = schema
        self._changed_shares: Array | None = None
        self._emptiness = Emptiness(index.tiles)
        self.names = list(index.names)
        self.skipped = description.skipped(index)
        self.channels = len(schema.bands.positions)
        self.full_scale = 255.0 if schema.bands.dtype == "uint8" else 1.0
        self.shuffles_by_default = not index.has_lone_scene  # a run of its tiles is a region
        roots = {part.source.root for part in index.parts}
        self.dataset_dir = roots.pop() if len(roots) == 1 else None

    def __len__(self) -> int:
        return len(self._index.tiles)

    def preprocess(
        self,
        image_size: int | tuple[int, int] | None = None,
        batch_size: int = 8,
        add_aug: object = ...,
        *,
        recipe: Literal["open-cd"] | None = None,
        interpolation: Literal["bilinear", "bicubic", "lanczos", "box", "nearest"] = "bilinear",
        normalize: Literal["auto", "fit", "imagenet"] | tuple[ArrayLike, ArrayLike] | Unset | None = ...,
        random_crop: bool | Literal["anywhere"] | Unset = ...,
        favour_change: float = 1.0,
    ) -> Self:
        """Choose what a batch looks like. An option that is left at `...` follows `recipe`.

        Args:
            image_size: resize each pair or tile to this.
            add_aug: for training only: names, or objects of `unidata.vision` and `unidata_change`.
            recipe: a published set of augmentations, cropping and normalisation.
            normalize: "auto", the default, takes 8-bit input to -1..1, and standardises any other as "fit" does.
            random_crop: True moves each training tile a little, and "anywhere" crops its pair at a random place.
            favour_change: how many times as often training picks a tile with change.
        """
        arguments = {"add_aug": add_aug, "normalize": normalize, "random_crop": random_crop}
        is_tiled = self._index.tile_size is not None
        chosen = chosen_options(arguments, recipe, is_tiled, self._schema.bands.dtype, self.channels)
        options = ChangeOptions(
            batch_size,
            image_size=cast(vision.Size, image_size),
            add_aug=chosen["add_aug"],
            interpolation=interpolation,
            normalize=vision.normalize_option(chosen["normalize"], self.channels),
            random_crop=chosen["random_crop"],
            favour_change=favour_change,
        )
        return self.configure(options)

    # Tiles

    @property
    def tiles(self) -> Indices:
        """`[samples, 5]`: each one's pair, as an index into `names`, and its top, left, height and width."""
        return self._index.tiles.table()

    @property
    def num_classes(self) -> int:
        """The number of classes in the label maps if there are any, and otherwise in the mask."""
        return self._schema.num_classes

    @property
    def changed_shares(self) -> Array:
        """The share of each sample's pixels that changed. The first use reads every mask."""
        if self._changed_shares is None:  # not `derived`, which each new split would forget
            self._changed_shares = self._pixels.changed_shares()
        return self._changed_shares

    # Predictions

    @overload
    def stitch(self, predictions: Predictions, split: Samples = "all") -> dict[str, Array]: ...
    @overload
    def stitch(
        self, predictions: Predictions, split: Samples = "all", *, out: PathLike
    ) -> dict[str, Path]: ...
    def stitch(
        self, predictions: Predictions, split: Samples = "all", *, out: PathLike | None = None
    ) -> dict[str, Array] | dict[str, Path]:
        """Each pair's NumPy `[..., height, width]`, by name, from its tiles' predictions.

        Floats are blended where tiles overlap, and whole numbers come from the tile in which the pixel lies deepest.

        Args:
            predictions: `[tiles, ..., height, width]` in any framework, or an iterable of such batches, in the
                order of `split`. A batch may be `(predictions, ids)` instead, in any order.
            split: the name of a split, or the tiles' ids.
            out: a folder. Each pair is then streamed into a GeoTIFF there, and the result has the paths.
        """
        awaited = indices_of(self, split)
        batches = self._predicted(predictions, split)
        if out is None:
            blocks = stitching.stitched_blocks(self._index, awaited, batches)
            return stitching.as_arrays(self._index, stitching.without_gaps(blocks, self._pixels))
        return maps.write(self._index, self._pixels, awaited, batches, out)

    def score(self, predictions: Predictions, split: Samples = "all", *, field: str = "mask") -> ChangeScores:
        """F1, IoU, precision, recall, accuracy and kappa of the stitched `predictions`, in all and `by_class`.

        They are as for `stitch`: classes, a score for each class, or the probability of change. `field` is the
        batch's field that holds the truth, which may also be "label_before" or "label_after".
        """
        class_counts = self._schema.class_counts()
        one_of("field", field, class_counts)
        awaited = indices_of(self, split)
        if not self._index.labelled_pairs()[self._index.tiles.pairs[awaited]].any():
            raise ValueError("These tiles have no masks to score against. Open the pairs with theirs.")
        blocks = stitching.stitched_blocks(self._index, awaited, self._predicted(predictions, split))
        return scores_of(blocks, self._pixels, field, class_counts[field], self.names)

    def _predicted(self, predictions: Predictions, split: Samples) -> Iterator[Predicted]:
        for batch in predicted(self, predictions, split, ids_suffice=False):
            stitching.require_whole_tiles(self._index, batch, self.options.image_size)
            yield batch

    # Reading

    @may_return_unscaled
    def read(self, indices: Indices, context: Context) -> ChangeBatch:
        """The batch of the tiles at `indices`."""
        images, turns = self._samples(indices, context)
        return self._batch_maker(images, turns, context)

    def fit(self) -> JsonObject:
        """Each band's mean and standard deviation over both dates of train, if `normalize` needs them."""

        def dates_of(indices: Indices) -> Iterable[Array]:
            return self._pixels.dates(self._index.tiles.take(indices))

        is_nodata_stated = any(part.decoding.nodata is not None for part in self._index.parts)
        if is_nodata_stated or self._schema.bands.dtype == "uint8":  # in a photo, 0 is black
            return self.fit_images(dates_of)
        fill_values = FillValues()
        statistics = self.fit_images(lambda indices: map(fill_values.counted, dates_of(indices)))
        fill_values.require_none(dates_of, self.fit_indices)
        return statistics

    def trained_on(self, indices: Indices) -> Indices:
        """The tiles that have a valid pixel. If the files may have nodata, the first call reads them."""
        return self._emptiness.others(indices, self._pixels) if self._pixels.may_have_gaps else indices

    def training_draws(self, indices: Indices) -> tuple[Array | None, int]:
        """A tile with change is picked `favour_change` times as often as one without."""
        if self.options.favour_change == 1:
            return None, len(indices)
        return np.where(self.changed_shares[indices] > 0, self.options.favour_change, 1.0), len(indices)

    @derived
    def _pixels(self) -> PixelReader:
        return PixelReader(self._index, self.cache)

    @derived
    def _samples(self) -> SampleReader:
        splits = {name: self.required_indices(name) for name in self.split_sizes}
        return SampleReader(self._index, self._pixels, self.options, splits, has_cache=self.cache is not None)

    @derived
    def _batch_maker(self) -> BatchMaker:
        normalization = Normalization(*self.scale_and_bias())
        return BatchMaker(self.options, self._index.tile_size, normalization, self._mask_dtype)

    # Splitting

    def split_groups(self) -> Array | None:
        """Each tile's scene. A lone scene has regions instead, and `concat` joins its parts' groups itself."""
        return splitting.groups(self._index)

    def split_sequence(self) -> Indices | None:
        """Pairs that overlap and form a lone scene are cut into regions together."""
        return splitting.sequence(self._index)

    def split_classes(self) -> Array:
        """Whether each tile has change."""
        return self.changed_shares > 0

    def overlapping(self, indices: Indices, held_out: Indices) -> Array:
        """Which tiles share ground with a held-out one."""
        if self._index.tile_size is None and not self._index.sites.any_is_shared:
            return super().overlapping(indices, held_out)
        return self._index.overlapping(indices, held_out)

    # `select` and `concat`

    def keep_samples(self, indices: Indices) -> None:
        """Hold only these tiles, and the pairs in which they lie."""
        known_shares = self._changed_shares
        self._hold(self._index.selected(indices), self._schema)
        if known_shares is not None:
            self._changed_shares = known_shares[indices]

    def append_samples(self, others: Sequence[Self]) -> None:
        """Hold the tiles of `others` too. They must agree in bands, dtype, tile size and kind of labels."""
        members = [joining.Member(data.dataset_name, data._index, data._schema) for data in (self, *others)]
        self._hold(*joining.joined(members))

    def sample_sources(self) -> Array:
        """Each tile's files and corner."""
        return self._index.tile_sources()

    # Saved state

    def identity(self) -> JsonObject:
        """The pairs, their files' sizes and their tiles, as they were opened."""
        return self._index.identity()

    def extra_state(self) -> JsonObject:
        """The bands, their dtype, and the table of each kind of label."""
        return self._schema.to_json()

    def restore(self, extra_state: Mapping[str, Any]) -> None:
        """Read the saved bands in their order, and decode the masks with the saved tables."""
        self._hold(*restoring.restored(self._index, self._schema, Schema.from_json(extra_state)))

    @property
    def inferred_since_version_1(self) -> tuple[str, ...]:
        """Loading warns if the saved split cuts a scene. Alpha in TIFFs was a band, and masks' nodata a value."""
        return ("groups", *restoring.read_otherwise_by_version_1(self._index))

    def schema_from_version_1(
        self, extra_state: JsonObject, identity: JsonObject, fitted: JsonObject
    ) -> JsonObject:
        """Version 1 had the bands, the dtype and the tables in its identity."""
        return Schema.from_version_1(identity, self._schema).to_json()

    # Inspection and the command line

    def describe(self) -> JsonObject:
        """The bands, the tiles, the masks' classes and the number of scenes."""
        return description.describe(self._index)

    def inferences(self) -> Inferences:
        """The layout, the folders, the bands, the masks' encoding and the scenes, and what was left out."""
        return description.inferences(self._index)

    def show(self, split: str | None = None, count: int = 12, **options: Any) -> "Figure":
        """A figure of up to `count` samples. Of large pairs it has only as many as fit into memory."""
        count = min(whole_number("count", count), limits.samples_at_once(self._index, "show()"))
        return super().show(split, count, **options)

    def findings(self) -> Iterator[Finding]:
        """What is wrong with the images and with the masks."""
        limits.samples_at_once(self._index, "check()")
        splits = split_of_each_sample(self)
        yield from findings.of_images(self._index, self._pixels, splits)
        yield from findings.of_masks(self._index, self._pixels, self.changed_shares, self.num_classes, splits)

    def sample_image(self, index: int) -> Array:
        """Both dates side by side."""
        return copies.image_of(self._pixels, self._index.tiles, index)

    def draw(
        self,
        figure: "Figure",
        samples: Sequence[ChangeBatch],
        ids: Indices,
        predict: Callable[[Tensor, Tensor], Tensor] | None = None,
    ) -> None:
        """Draw both dates and the mask. `predict(before, after)`, such as a model, adds a row of predictions."""
        from unidata_change.inspection import drawing

        names = [self.names[pair] for pair in self._index.tiles.pairs[ids]]
        viewing = drawing.Viewing(self._schema.bands, self.denormalize, self.framework, predict)
        drawing.draw(figure, samples, names, viewing)

    def suggested_options(self) -> JsonObject:
        """Whole pairs of several sizes cannot share a batch."""
        if self._index.tile_size is None and len(set(self._index.pair_sizes())) > 1:
            return {"batch_size": 1}
        return {}

    @classmethod
    def recognise(cls, path: Location) -> int:
        """How well `path` fits a known layout or list."""
        return recognising.score(path)

    @classmethod
    def sample(cls, folder: Path) -> Self:
        """Tiles of generated towns, with most of the augmentations."""
        data = cls(sample_data.write_towns(folder), tile_size=64, cache=folder / ".cache")
        return data.preprocess(
            add_aug=["hflip", "rot90", "scale_crop", "color_jitter", "swap"], random_crop=True
        )
