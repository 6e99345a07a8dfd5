"""`ChangeDataset`. `opening` makes its index and schema, and `reading` makes its batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast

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
    Predictions,
    Samples,
    Tensor,
    derived,
    may_return_unscaled,
    predicted,
    split_of_each_sample,
    vision,
    whole_number,
)
from unidata_change import sample_data
from unidata_change.inspection import description, findings, limits
from unidata_change.opening import finding, joining, recognising, restoring, sources
from unidata_change.opening.encodings import Value
from unidata_change.opening.index import Index
from unidata_change.opening.masks import StatedEncoding
from unidata_change.opening.request import Lists, Request, checked_tiling
from unidata_change.opening.scenes import Groups
from unidata_change.opening.schema import Schema
from unidata_change.options import ChangeOptions
from unidata_change.reading.batches import BatchMaker, ChangeBatch, Normalization
from unidata_change.reading.cropping import RandomCrop
from unidata_change.reading.pixels import PixelReader
from unidata_change.reading.stitching import stitched

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ChangeDataset(vision.VisionDataset[ChangeBatch]):
    """Pairs of images, or tiles of them, and what changed.

    A batch is `before` and `after`, float32 `[batch, bands, height, width]`, and `mask`, int64 `[batch,
    height, width]` with -100 for ignore. Semantic change adds `label_before` and `label_after`, as `mask`.

    Args:
        source: a dataset's folder as downloaded, a list file, or a dict of those by split.
        tile_size, stride: cut tiles of a side, or of (height, width); by default they do not overlap.
        folders: the names of before and after; then of the mask, of two label maps, or of all three.
            A name may be a pattern, such as "images/*_pre", where `*` is the name of the pair.
        lists: the name or path of one list to load, a dict of them by split, or False for all files.
        encoding: that of the list files, if it is not UTF-8.
        missing: "skip" leaves out incomplete pairs.
        bands: positions or names of the bands to use.
        mask_encoding: a name, or a dict of classes by value or colour; by default it is worked out.
        ignore_value: the value or colour in the masks that means ignore.
        groups: each pair's scene: a function or dict of its name, a list, or False for a scene each.
    """

    kind = "change"
    inferred_since_version_1 = ("groups",)  # loading warns if the saved split cuts a scene
    options: ChangeOptions
    names: list[str]
    """Each pair's name."""
    skipped: dict[str, str]
    """Why each incomplete pair was left out, by its name."""

    _mask_dtype: ClassVar[type] = np.int64

    def __init__(
        self,
        source: PathLike | Mapping[str, PathLike],
        tile_size: int | tuple[int, int] | None = None,
        stride: int | tuple[int, int] | None = None,
        *,
        folders: Sequence[str] | None = None,
        lists: Lists = None,
        encoding: str | None = None,
        missing: Literal["raise", "skip"] = "raise",
        bands: Sequence[int | str] | None = None,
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
        add_aug: object = None,
        *,
        interpolation: Literal["bilinear", "bicubic", "lanczos", "box", "nearest"] = "bilinear",
        normalize: Literal["auto", "fit", "imagenet"] | tuple[ArrayLike, ArrayLike] | None = "auto",
        random_crop: bool = False,
        favour_change: float = 1.0,
    ) -> Self:
        """Choose what a batch looks like.

        Args:
            image_size: resize each pair or tile to this.
            add_aug: for training only: names, or objects of `unidata.vision` and `unidata_change`.
            normalize: "auto" takes 8-bit input to -1..1, and standardises any other by train, as "fit" does.
            random_crop: move each training tile at random, so that any crop of train can be picked.
            favour_change: how many times as often training picks a tile with change.
        """
        if isinstance(normalize, str) and normalize == "auto":
            normalize = (0.5, 0.5) if self._schema.bands.dtype == "uint8" else "fit"
        if random_crop and self._index.tile_size is None:
            raise ValueError("random_crop=True crops tiles from larger pairs. Give the dataset a tile_size.")
        options = ChangeOptions(
            batch_size,
            image_size=cast(vision.Size, image_size),
            add_aug=cast(tuple[vision.Augmentation, ...], add_aug),
            interpolation=interpolation,
            normalize=vision.normalize_option(normalize, self.channels),
            random_crop=random_crop,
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

    def stitch(self, predictions: Predictions, split: Samples = "all") -> dict[str, Array]:
        """Each pair's NumPy `[..., height, width]`, by name, from its tiles' predictions.

        `predictions` is `[tiles, ..., height, width]` in any framework, or an iterable of such batches, in
        the order of `split`, which may also be the tiles' ids. Floats are blended where tiles overlap, and
        NaN where there is none; whole numbers come from the tile in which the pixel lies deepest.
        """
        return stitched(self._index, predicted(self, predictions, split))

    # Reading

    @may_return_unscaled
    def read(self, indices: Indices, context: Context) -> ChangeBatch:
        """The batch of the tiles at `indices`."""
        tiles = self._index.tiles.take(indices)
        if context.training and self.options.random_crop:
            tiles = self._random_crop(tiles, context)
        return self._batch_maker(self._pixels.read(tiles), context)

    def fit(self) -> JsonObject:
        """Each band's mean and standard deviation over both dates of train, if `normalize` needs them."""
        return self.fit_images(lambda indices: self._pixels.dates(indices))  # opens the cache only if needed

    def training_draws(self, indices: Indices) -> tuple[Array | None, int]:
        """A tile with change is picked `favour_change` times as often as one without."""
        if self.options.favour_change == 1:
            return None, len(indices)
        return np.where(self.changed_shares[indices] > 0, self.options.favour_change, 1.0), len(indices)

    @derived
    def _pixels(self) -> PixelReader:
        return PixelReader(self._index, self.cache)

    @derived
    def _random_crop(self) -> RandomCrop:
        return RandomCrop(self._index, {name: self.required_indices(name) for name in self.split_sizes})

    @derived
    def _batch_maker(self) -> BatchMaker:
        normalization = Normalization(self.mean, *self.scale_and_bias())
        return BatchMaker(self.options, self._index.tile_size, normalization, self._mask_dtype)

    # Splitting

    def split_groups(self) -> Array | None:
        """Each tile's scene. A lone scene has regions instead, and `concat` joins its parts' groups itself."""
        if self._index.has_lone_scene or self._index.is_concatenated:
            return None
        return np.array(self._index.pair_scenes())[self._index.tiles.pairs]

    def split_classes(self) -> Array:
        """Whether each tile has change."""
        return self.changed_shares > 0

    def overlapping(self, indices: Indices, held_out: Indices) -> Array:
        """Which tiles share a pixel with a held-out one."""
        if self._index.tile_size is None:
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
        yield from findings.of_masks(self._index, self.changed_shares, self.num_classes, splits)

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
