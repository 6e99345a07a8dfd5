"""`ChangeDataset`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    Array,
    Cache,
    Context,
    Finding,
    Indices,
    PathLike,
    derived,
    digest,
    files,
    may_return_unscaled,
    named_tuple,
    one_of,
    thread_map,
    to_numpy,
    tracked,
    vision,
)
from unidata_change import checking, layouts, opening, oscd, samples, scenes, tiles
from unidata_change import lists as list_files
from unidata_change.augment import Swap
from unidata_change.layers import Layer
from unidata_change.masks import IGNORE
from unidata_change.options import ChangeOptions
from unidata_change.pairs import IMAGE_ROLES, LABEL_ROLES


class ChangeDataset(vision.VisionDataset):
    """Pairs of pictures, or tiles of them, and what changed.

    A batch is `before` and `after`, float32 `[batch, bands, height, width]`, and `mask`, int64 `[batch,
    height, width]` with -100 for ignore. Semantic change adds `label_before` and `label_after`, as `mask`.

    Args:
        source: a dataset's folder as downloaded, or a list file.
        tile_size, stride: cut tiles of a side, or of (height, width); by default they do not overlap.
        folders: the names of before and after; then of the mask, of two label maps, or of all three.
        lists: the name or path of one list to load, a dict of them by split, or False for all files.
        missing: "skip" leaves out incomplete pairs.
        bands: positions or names of the bands to use.
        mask_encoding: a name, or a dict of classes by value or colour; by default it is worked out.
        ignore_value: the value or colour in the masks that means ignore.
        groups: each pair's scene: a function or dict of its name, a list, or False for a scene each.
    """

    kind = "change"
    options: ChangeOptions
    _mask_dtype: ClassVar[type] = np.int64

    def __init__(
        self,
        source: PathLike,
        tile_size: int | tuple[int, int] | None = None,
        stride: int | tuple[int, int] | None = None,
        *,
        folders: Sequence[str] | None = None,
        lists: PathLike | Mapping[str, PathLike] | Literal[False] | None = None,
        missing: Literal["raise", "skip"] = "raise",
        bands: Sequence[int | str] | None = None,
        mask_encoding: str | Mapping[Any, int] | None = None,
        ignore_value: Any = None,
        groups: Any = True,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        super().__init__(framework=framework, seed=seed, cache=cache, dataset_name=dataset_name)
        one_of("missing", missing, ("raise", "skip"))
        size, step = (
            None if v is None else vision.size_of(n, v)
            for n, v in (("tile_size", tile_size), ("stride", stride))
        )
        if step and not (size and step[0] <= size[0] and step[1] <= size[1]):
            raise ValueError(
                f"stride={stride} needs a tile_size at least as large, or tiles would leave gaps."
            )
        found = layouts.find(files.existing(source), folders, lists)
        self._contents = opening.open_pairs(
            found, missing == "skip", bands, mask_encoding, ignore_value, self.cache
        )
        scenes.require_apart(found.pairs, by_name=groups is True)
        self.dataset_dir, self._layout = found.root, found.layout
        self.skipped = found.problems
        """Why each pair was left out, by its name."""
        self.names = scenes.unique_names(found.pairs)
        """Each pair's name."""
        self.channels = len(self._contents.bands.chosen)
        self.full_scale = 255.0 if self._contents.bands.dtype == "uint8" else 1.0

        self._scenes, self._scenes_from = scenes.scenes_of(found.pairs, True if groups is None else groups)
        free = {scene for scene, pair in zip(self._scenes, found.pairs, strict=True) if pair.split != "test"}
        self._lone_scene = len(free) == 1 and self._scenes_from != "given"
        self.shuffles_by_default = not self._lone_scene
        self._tiles = tiles.Tiles(self._contents.sizes, size, step, lengthwise=self._lone_scene)
        if any(pair.split for pair in found.pairs):
            own = np.array([pair.split for pair in found.pairs])[self._tiles.table[:, 0]]
            self.adopt_split({name: own == name for name in SPLIT_NAMES})

    def __len__(self) -> int:
        return len(self._tiles.table)

    def preprocess(
        self,
        image_size: int | tuple[int, int] | None = None,
        batch_size: int = 8,
        add_aug: Any = None,
        *,
        interpolation: Literal["bilinear", "bicubic", "lanczos", "box", "nearest"] = "bilinear",
        normalize: Literal["auto", "fit", "imagenet"] | tuple[Any, Any] | None = "auto",
        random_crop: bool = False,
        favour_change: float = 1.0,
    ) -> Self:
        """Choose what a batch looks like.

        Args:
            image_size: resize each pair or tile to this.
            add_aug: for training only: names, or objects of `unidata.vision` and `unidata_change`.
            normalize: "auto" takes 8-bit input to -1..1, and standardises any other by train, as "fit" does.
            random_crop: move each training tile at random, so that any crop of train can be drawn.
            favour_change: how many times as often training draws a tile with change.
        """
        if isinstance(normalize, str) and normalize == "auto":
            normalize = (0.5, 0.5) if self.full_scale > 1 else "fit"
        if random_crop and self._tiles.size is None:
            raise ValueError("random_crop=True crops tiles from larger pairs. Give the dataset a tile_size.")
        options = ChangeOptions(
            batch_size,
            image_size=image_size,
            add_aug=add_aug,
            interpolation=interpolation,
            normalize=vision.normalize_option(normalize, self.channels),
            random_crop=bool(random_crop),
            favour_change=favour_change,
        )
        return self.configure(options)

    # Tiles

    @property
    def tiles(self) -> Indices:
        """`[samples, 5]`: each one's pair, as an index into `names`, and its top, left, height and width."""
        return self._tiles.table.copy()

    @property
    def num_classes(self) -> int:
        """Of the label maps if there are any, and otherwise of the mask."""
        return max((classes.encoding.classes for classes in self._contents.classes.values()), default=2)

    @cached_property
    def changed_shares(self) -> Array:
        """The share of each sample's pixels that changed. The first use reads every mask."""

        def shares(chunk: Indices) -> list[float]:
            masks = self._labels(self._tiles.table[chunk])["mask"]
            return [np.count_nonzero(mask > -IGNORE) / mask.size for mask in masks]

        chunks = np.split(np.arange(len(self)), range(32, len(self), 32))
        return np.concatenate(list(tracked(thread_map(shares, chunks), "Reading the masks", len(chunks))))

    def stitch(self, predictions: Any, split: str | Sequence[int] | Indices = "all") -> dict[str, Array]:
        """Each pair's NumPy `[..., height, width]`, by name, from its tiles' predictions.

        `predictions` is `[tiles, ..., height, width]` in any framework, or an iterable of such batches, in
        the order of `split`, which may also be the tiles' ids. Floats are blended where tiles overlap, and
        NaN where there is none; whole numbers come from the tile in which the pixel lies deepest.
        """
        indices = self.required_indices(split) if isinstance(split, str) else to_numpy(split)
        batches = [predictions] if hasattr(predictions, "shape") else predictions
        each = (tile for batch in batches for tile in to_numpy(batch))
        return {self.names[pair]: scene for pair, scene in self._tiles.stitch(indices, each).items()}

    def split_groups(self) -> Array | None:
        return None if self._lone_scene else np.array(self._scenes)[self._tiles.table[:, 0]]

    def split_classes(self) -> Array:
        return self.changed_shares > 0

    def overlapping(self, indices: Indices, held_out: Indices) -> Array:
        if self._tiles.size is None:
            return super().overlapping(indices, held_out)
        return self._tiles.touching(self._tiles.table[indices], held_out)

    def training_draws(self, indices: Indices) -> tuple[Array | None, int]:
        weight = self.options.favour_change
        return None if weight == 1 else np.where(self.changed_shares[indices] > 0, weight, 1.0), len(indices)

    # Reading

    @derived
    def _layers(self) -> dict[str, Layer]:
        contents = self._contents
        return {
            role: Layer(own, contents.decoder(role), self.cache) for role, own in contents.pictures.items()
        }

    def _dates(self, chosen: Indices) -> dict[str, list[Array]]:
        return {role: self._layers[role].read(*tiles.windows(chosen)) for role in IMAGE_ROLES}

    def _labels(self, chosen: Indices) -> dict[str, list[Array]]:
        """As they are stored, where 0 is ignore."""
        found = {r: self._layers[r].read(*tiles.windows(chosen)) for r in LABEL_ROLES if r in self._layers}
        if "mask" in found:
            return found
        if not found:
            return {"mask": [np.zeros((*size, 1), np.uint8) for size in chosen[:, 3:]]}
        masks = []
        for first, second in zip(*found.values(), strict=True):
            changed = (
                np.maximum(first, second) > -IGNORE if self._contents.zero_is_unchanged else first != second
            )
            masks.append((changed + np.uint8(-IGNORE)) * (np.minimum(first, second) > 0))
        return {"mask": masks, **found}

    def _both_dates(self, index: int) -> list[Array]:
        return [own[0] for own in self._dates(self._tiles.table[[index]]).values()]

    def fit(self) -> dict[str, Any]:
        # One by one, since whole scenes can be large.
        return self.fit_images(lambda chunk: (date for index in chunk for date in self._both_dates(index)))

    @derived
    def _held_out(self) -> Indices:
        """The tiles outside train that lie in a pair which train has too."""
        outside = np.concatenate(
            [self.required_indices(s) for s in self.split_sizes if s != "train"] or [np.arange(0)]
        )
        pairs = self._tiles.table[:, 0]
        return outside[np.isin(pairs[outside], pairs[self.fit_indices])]

    @derived
    def _pipelines(self) -> tuple[vision.Pipeline, vision.Pipeline]:
        steps, size = (
            [step for step in self.options.add_aug if not isinstance(step, Swap)],
            self.options.image_size,
        )
        return (
            vision.Pipeline(steps, size, self.options.interpolation, *self.scale_and_bias(), np.float32),
            vision.Pipeline(steps, size, "nearest", [1], [IGNORE], self._mask_dtype, masks=True),
        )

    @may_return_unscaled
    def read(self, indices: Indices, context: Context) -> Any:
        options, chosen = self.options, self._tiles.table[indices]
        if context.training and options.random_crop:
            chosen = self._tiles.jittered(indices, context.random("corner", 2), self._held_out)
        found = self._dates(chosen) | self._labels(chosen)
        for place, step in enumerate(options.add_aug if context.training else ()):
            for row in (
                np.flatnonzero(context.random(f"{place} swap") < step.p) if isinstance(step, Swap) else ()
            ):
                for one, other in (IMAGE_ROLES, LABEL_ROLES[1:])[: 1 + (len(found) > 3)]:
                    found[one][row], found[other][row] = found[other][row], found[one][row]
        fields = []
        for role, pictures in found.items():
            pipeline = self._pipelines[role in LABEL_ROLES]
            fit = vision.Resizing(
                None if pipeline.resizes(context) else pipeline.size, pipeline.interpolation
            )
            batch = pipeline([fit(self._completed(picture)) for picture in pictures], context, role)
            fields.append(batch[:, 0] if pipeline.masks else batch)
        return named_tuple("ChangeBatch", tuple(found))._make(fields)

    def _completed(self, picture: Array) -> Array:
        """Missing pixels become the mean. A pair smaller than a tile is padded with black, and ignore."""
        if picture.dtype.kind == "f" and (missing := np.isnan(picture)).any():
            picture = np.where(missing, np.array(self.mean, np.float32), picture)
        if (size := self._tiles.size) is None or picture.shape[:2] == size:
            return picture
        return np.pad(picture, ((0, size[0] - picture.shape[0]), (0, size[1] - picture.shape[1]), (0, 0)))

    # Description and saved state

    @property
    def _labelled(self) -> Array:
        labels = next((own for role, own in self._contents.pictures.items() if role in LABEL_ROLES), None)
        return np.array([bool(picture) for picture in labels or [None] * len(self.names)])

    def _settings(self) -> dict[str, Any]:
        bands = self._contents.bands
        encodings = {role: classes.encoding.describe() for role, classes in self._contents.classes.items()}
        tiling = {"tile size": self._tiles.size, "stride": self._tiles.stride}
        return {
            "pairs": len(self.names),
            "bands": list(bands.names or bands.chosen),
            "dtype": bands.dtype,
            **tiling,
            **encodings,
        }

    def describe(self) -> dict[str, Any]:
        return {
            "layout": self._layout,
            **self._settings(),
            "unlabelled pairs": int((~self._labelled).sum()),
            "scenes": len(set(self._scenes)),
            "scenes found": "a lone one, split into regions" if self._lone_scene else self._scenes_from,
            **({"skipped": self.skipped} if self.skipped else {}),
        }

    def findings(self) -> Iterator[Finding]:
        yield from checking.pairs(self, self._both_dates)
        yield from checking.masks(self, self._labelled[self._tiles.table[:, 0]])

    def draw(self, figure: Any, samples: Sequence[Any], ids: Indices, predict: Any = None) -> None:
        """`predict(before, after)`, such as a model, adds a row of predictions."""
        from unidata_change import plotting

        plotting.draw(self, figure, samples, ids, predict)

    def suggested_options(self) -> dict[str, Any]:
        return {"batch_size": 1} if self._tiles.size is None and len(set(self._contents.sizes)) > 1 else {}

    def identity(self) -> dict[str, Any]:
        pictures = (picture for own in self._contents.pictures.values() for picture in own if picture)
        sizes = np.array([files.size(path) for picture in pictures for path in picture.paths])
        return {
            **self._settings(),
            "names": digest(np.array(self.names)),
            "file sizes": digest(sizes),
        }

    @classmethod
    def recognise(cls, path: Path) -> int:
        if files.is_file(path):
            return 2 * (
                path.suffix.lower() == ".txt" and (path.parent.name == "list" or list_files.has_paths(path))
            )
        if located := layouts.locate(path):
            labelled = any(len(roles) > 2 for roles in located[2].values())
            return (
                2
                if labelled
                else int(len(files.children(next(iter(located[2].values()))["before"].parent)[0]) == 2)
            )
        return 2 * bool(oscd.locate(path) or layouts.path_lists(path))

    @classmethod
    def sample(cls, folder: Path) -> Self:
        data = cls(samples.write_towns(folder), tile_size=64, cache=folder / ".cache")
        return data.preprocess(
            add_aug=["hflip", "rot90", "scale_crop", "color_jitter", "swap"], random_crop=True
        )
