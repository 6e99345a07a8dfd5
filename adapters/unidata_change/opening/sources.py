"""`Source`: the complete pairs of one folder or list, and how each role of them is decoded."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from unidata.plugin import Cache, DataError, Inferences, JsonObject, Location, digest, files, vision
from unidata_change.opening import leftovers, mask_nodata, masks, scenes
from unidata_change.opening.encodings import Encoding, key_of
from unidata_change.opening.faults import gathered_in, raise_together
from unidata_change.opening.frames import Frame, Framed, frame_pairs
from unidata_change.opening.images import Bands, Image
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_MAP_ROLES, LABEL_ROLES, Found
from unidata_change.opening.request import Nodata, Request
from unidata_change.opening.survey import Survey

_MOST_PROBLEMS_SHOWN = 5


@dataclass(frozen=True)
class Decoding:
    """How a source's files become bands and classes. Saved state or `concat` may put another in its place."""

    bands: Bands
    encodings: Mapping[str, Encoding]
    """By role; only of the label roles that some pair has."""
    marks_only_change: bool
    """Whether the label maps mark only what changed, as SECOND's do, rather than all the land."""
    nodata: Nodata
    """The argument of that name, or what a saved state has of it."""


@dataclass(frozen=True)
class Source:
    """What one call of `ChangeDataset` opened. It never changes, and each list has an item for each pair."""

    root: Location
    owns_root: bool
    inferences: Inferences = field(compare=False)
    """How the pairs were found, and what was left out."""
    names: list[str]
    splits: list[str | None]
    frames: list[Frame]
    images: Mapping[str, list[Image | None]]
    """By role; only of the roles that some pair has."""
    scenes: scenes.Scenes
    skipped: Mapping[str, str]
    tile_size: vision.Size | None
    stride: vision.Size | None
    decoding: Decoding
    """As it was stated or inferred."""
    stated_roles: frozenset[str]
    """The label roles whose encoding was not inferred."""
    ignore_key: int | None

    def images_of(self, role: str, rows: Iterable[int] | None = None) -> list[Image]:
        """The images of that role which the pairs at `rows` have, or by default all the pairs."""
        if role not in self.images:
            return []
        images = self.images[role] if rows is None else [self.images[role][row] for row in rows]
        return [image for image in images if image]

    def dates(self, rows: Sequence[int] | None = None) -> list[Image]:
        """The first date of each of those pairs, and then the second of each."""
        return self.images_of("before", rows) + self.images_of("after", rows)

    def labels_encoded_as(self, role: str, rows: Sequence[int]) -> list[Image]:
        """The masks that the encoding of a role reads. The label maps of both dates share one."""
        roles = LABEL_MAP_ROLES if role in LABEL_MAP_ROLES else (role,)
        return [image for one in roles for image in self.images_of(one, rows)]

    def paths(self) -> list[str]:
        """The files of all the dates and labels, role by role."""
        return [path for role in self.images for image in self.images_of(role) for path in image.paths]

    def date_files(self, row: int) -> tuple[str, ...]:
        """The files of both dates of a pair."""
        return tuple(path for date in self.dates([row]) for path in date.paths)

    def is_labelled(self, row: int) -> bool:
        """Whether a pair has a mask or label maps."""
        return any(self.images[role][row] for role in self.decoding.encodings)

    def identity(self) -> JsonObject:
        """What tells it from other data. Saved state holds these keys and values, so they must stay."""
        file_sizes = np.array([files.size(path) for path in self.paths()])
        return {
            "pairs": len(self.names),
            "bands": self.decoding.bands.describe(),
            "dtype": self.decoding.bands.dtype,
            "tile size": self.tile_size,
            "stride": self.stride,
            **{role: encoding.describe() for role, encoding in self.decoding.encodings.items()},
            "names": digest(np.array(self.names)),
            "file sizes": digest(file_sizes),
        }


def open_source(found: Found, request: Request, cache: Cache | None) -> Source:
    """Look at every file, and work out how to decode them. The incomplete pairs are dropped from `found`."""
    survey = Survey(found.pairs, cache)
    survey.sift(found)
    framed = frame_pairs(found, survey.headers, request.align, request.missing == "skip")
    _record_sidecars(found, survey.sidecars_used)
    faults = list(found.faults)
    with gathered_in(faults):
        _require_complete(found, request.missing == "skip")
    if not found.pairs:
        raise_together(faults)

    frames = [one.frame for one in framed]
    stated = _stated_encodings(found, request)
    faults_so_far = len(faults)
    with gathered_in(faults):
        _settle_nodata_of_masks(found, survey, stated, request)
    masks_are_clear = len(faults) == faults_so_far
    images = _images_by_role(found, framed, survey)
    with gathered_in(faults):
        bands = Bands.of([date for role in IMAGE_ROLES for date in images[role] if date], request.bands)
    with gathered_in(faults):
        _require_usable_labels(found, images)
        if masks_are_clear:
            encodings, marks_only_change = _encodings(images, survey, stated, request)
    with gathered_in(faults):
        scenes.require_apart(found.pairs, by_name=scenes.are_inferred(request.groups))
        found_scenes = scenes.scenes_of(found.pairs, request.groups)
        scenes.require_whole_scenes(found.pairs, found_scenes)
        found_scenes = scenes.joined_by_files(found.pairs, found_scenes, request.groups)
        found_scenes = scenes.joined_on_the_ground(found.pairs, frames, found_scenes, request.groups)
    raise_together(faults)
    _require_labels_for_their_options(found, encodings, request)
    return Source(
        root=found.root,
        owns_root=found.owns_root,
        inferences=found.inferences,
        names=scenes.unique_names(found.pairs),
        splits=[pair.split for pair in found.pairs],
        frames=frames,
        images=images,
        scenes=found_scenes,
        skipped=found.problems,
        tile_size=request.tile_size,
        stride=request.stride,
        decoding=Decoding(bands, encodings, marks_only_change, request.nodata),
        stated_roles=frozenset(stated),
        ignore_key=None if request.ignore_value is None else key_of(request.ignore_value),
    )


def _require_complete(found: Found, skips_incomplete: bool) -> None:
    if not found.problems:
        if not found.pairs:
            raise DataError(f"{found.root} holds no pair. Check the path and the lists.")
        return
    shown = [f"{name!r}: {problem}" for name, problem in found.problems.items()]
    if len(shown) > _MOST_PROBLEMS_SHOWN:
        shown[_MOST_PROBLEMS_SHOWN:] = ["..."]
    message = f"Incomplete pairs in {found.root}: {len(found.problems)}. {'; '.join(shown)}."
    if not found.pairs:
        raise DataError(
            f"{message} Each pair needs all its files, in one size. If they have different names, open a text "
            "file that has a line of `before after mask` paths for each pair."
        )
    if not skips_incomplete:
        raise DataError(f"{message} Complete them, or pass missing='skip'.", [{"missing": "skip"}])
    warnings.warn(f"{message} They are left out; `skipped` has them all.", stacklevel=4)


def _record_sidecars(found: Found, paths: list[str]) -> None:
    if not paths:
        return
    found.inferences.choose(
        "files beside the images", sorted({os.path.splitext(path)[1].lower() for path in paths})
    )
    if leftovers.NO_IMAGES in found.inferences.left_out:
        found.inferences.take_back(leftovers.NO_IMAGES, {files.relative(path, found.root) for path in paths})


def _settle_nodata_of_masks(
    found: Found, survey: Survey, stated: Mapping[str, masks.StatedEncoding], request: Request
) -> None:
    for roles in (("mask",), LABEL_MAP_ROLES):
        paths = dict.fromkeys(
            pair.files[role][0] for pair in found.pairs for role in roles if role in pair.files
        )
        censuses = [survey.censuses[path] for path in paths]
        for census in mask_nodata.settled(censuses, stated.get(roles[0]), request.ignore_value):
            survey.censuses[census.path] = census


def _images_by_role(found: Found, framed: list[Framed], survey: Survey) -> dict[str, list[Image | None]]:
    images = {}
    for role in IMAGE_ROLES + LABEL_ROLES:
        if any(role in pair.files for pair in found.pairs):
            images[role] = [
                survey.image(pair.files[role], own) if role in pair.files else None
                for pair, own in zip(found.pairs, framed, strict=True)
            ]
    return images


def _require_usable_labels(found: Found, images: Mapping[str, list[Image | None]]) -> None:
    if ("label_before" in images) != ("label_after" in images):
        raise DataError(
            f"{found.root} has the label maps of one date only. Add the other, or name the folders=."
        )
    labelled_splits = {pair.split for pair in found.pairs if len(pair.files) > len(IMAGE_ROLES)}
    has_train = any(pair.split == "train" for pair in found.pairs)
    if labelled_splits and has_train and "train" not in labelled_splits:
        raise DataError(
            f"{found.root} has masks, but none in train. Complete the download, or name the folders=."
        )


def _require_labels_for_their_options(
    found: Found, encodings: Mapping[str, Encoding], request: Request
) -> None:
    for name, value in {"mask_encoding": request.mask_encoding, "ignore_value": request.ignore_value}.items():
        if value is not None and not encodings:
            raise ValueError(f"{name}= does not apply to {found.root}, which has no masks. Leave it out.")


def _stated_encodings(found: Found, request: Request) -> dict[str, masks.StatedEncoding]:
    """The encodings that need no inferring, by role. Beside label maps, `mask_encoding=` is theirs."""
    if any("label_before" in pair.files for pair in found.pairs):
        return {} if request.mask_encoding is None else dict.fromkeys(LABEL_MAP_ROLES, request.mask_encoding)
    if request.mask_encoding is not None:
        return {"mask": request.mask_encoding}
    suffixes = {
        os.path.splitext(path)[1].lower() for pair in found.pairs for path in pair.files.get("mask", ())
    }
    declared = [found.mask_encodings[suffix] for suffix in suffixes if suffix in found.mask_encodings]
    return {"mask": declared[0]} if declared else {}


def _encodings(
    images: Mapping[str, list[Image | None]],
    survey: Survey,
    stated: Mapping[str, masks.StatedEncoding],
    request: Request,
) -> tuple[dict[str, Encoding], bool]:
    """The encoding of each label role, and whether the label maps mark only change."""

    def censuses(role: str) -> list[masks.Census]:
        return [survey.censuses[image.paths[0]] for image in images[role] if image]

    encodings = {}
    marks_only_change = False
    if "mask" in images:
        encodings["mask"] = masks.encoding_of(censuses("mask"), stated.get("mask"), request.ignore_value)
    if "label_before" in images:
        before, after = map(censuses, LABEL_MAP_ROLES)
        of_maps = masks.encoding_of(
            before + after, stated.get("label_before"), request.ignore_value, semantic=True
        )
        encodings |= dict.fromkeys(LABEL_MAP_ROLES, of_maps)
        marks_only_change = masks.mark_only_change(before, after, of_maps)
    return encodings, marks_only_change
