"""Working out a dataset's mask encoding. One mask can be ambiguous, so all of them decide."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from unidata.plugin import DataError, Reading, ambiguity, files, listed, one_of, rasters
from unidata_change.opening.encodings import (
    BLACK,
    FIRST_COLOUR,
    IGNORE,
    MID_GREY,
    MOST_CLASSES,
    WHITE,
    Encoding,
    Value,
    channels_of,
    key_of,
    through_palette,
    value_of,
)

type StatedEncoding = str | Mapping[Any, int] | None
"""The argument `mask_encoding`. The keys of a dict are levels or colours."""

BINARY_TABLES = {
    "0/1": {0: 0, 1: 1},
    "boolean": {0: 0, 1: 1},
    "0/255": {BLACK: 0, WHITE: 1},
    "1/2": {1: 0, 2: 1},
    "threshold": dict.fromkeys(range(MID_GREY), 0) | dict.fromkeys(range(MID_GREY, WHITE + 1), 1),
    "inverted": dict.fromkeys(range(MID_GREY), 1) | dict.fromkeys(range(MID_GREY, WHITE + 1), 0),
}
"""The encodings whose name alone says what is unchanged and what has changed."""
NAMES_BY_COLOUR = ("0/255", "threshold", "inverted", "SECOND")
"""The encodings that are about how a mask looks, whatever indices its palette uses."""

_NAMES = (*BINARY_TABLES, "ids", "palette", "SECOND")
_SECOND_COLOURS = (
    (255, 255, 255),  # unchanged
    (0, 0, 255),  # water
    (128, 128, 128),  # ground
    (0, 128, 0),  # low vegetation
    (0, 255, 0),  # tree
    (128, 0, 0),  # building
    (255, 0, 0),  # sports field
)
_SECOND_TABLE = {key_of(colour): class_id for class_id, colour in enumerate(_SECOND_COLOURS)}
_BLACK_AND_WHITE = frozenset({BLACK, WHITE})
_USUAL_IGNORE_IDS = (255, -1, IGNORE)

_MOST_LEGEND_COLOURS = 32  # more are a photo, or a legend whose edges were blended
_VISIBLE_COLOURS_FROM = 48  # a legend is drawn to be seen
_MOST_DELIBERATE_GREYS = 8  # blending the edges of a black and white mask leaves more levels than these
_NEARLY_BLACK_BELOW = 16  # JPEG's ripples keep most black pixels below this
_NEARLY_WHITE_FROM = 240  # and most white ones from this on
_LIGHT_GREY_ABOVE = 200  # blended edges have light greys, and class ids beside 255 do not
_CLASS_IDS_BELOW = 100  # a level from here on was chosen to be seen, not counted up to
_MOST_STRAYS_PER_WHITE = 0.01  # more grey than this could be a class
_MOST_IGNORED_PER_MARKED = 50  # where 255 outnumbers the classes by more, it is likelier the change itself
_MOST_WHITE_SHARE = 0.6  # published data has up to 40% of change, and some of it is drawn in black
_FEWEST_MASKS_OF_A_FOLDER = 3  # fewer may well have no change
_FEWEST_MASKS_TO_DOUBT = 10  # fewer may well be mostly change


class Census(NamedTuple):
    """One mask, and how often each key occurs in it."""

    path: str
    header: rasters.Raster
    counts: dict[int, int]

    def coloured(self) -> "Census":
        """The census with a palette's indices counted as their colours."""
        if not self.header.palette:
            return self
        counts: Counter[int] = Counter()
        for key, count in self.counts.items():
            counts[through_palette(self.header.palette, key)] += count
        return self._replace(counts=counts)


def encoding_of(
    masks: Sequence[Census], stated: StatedEncoding, ignore_value: Value | None, semantic: bool = False
) -> Encoding:
    """The stated encoding, or else the one that all the masks suggest. Each mask must fit it."""
    ignored = {} if ignore_value is None else {key_of(ignore_value): IGNORE}
    by_colour = _goes_by_colour(masks, stated)
    if by_colour:
        masks = [mask.coloured() for mask in masks]
    if isinstance(stated, Mapping):
        name = "stated"
        table = _stated_table(stated)
    else:
        one_of("mask_encoding", stated, (None, *_NAMES))
        evidence = _Evidence(masks, ignored)
        name = stated or evidence.encoding_name(semantic)
        table = _named_table(name, sorted(evidence.keys))
    encoding = Encoding(name, table | ignored, by_colour)
    for mask in masks:
        encoding.require_known(mask.counts, mask.path)
    return encoding


def stated_class(stated: str | Mapping[Any, int], key: int) -> int:
    """The class that `mask_encoding=` gives a key, or ignore if it gives none."""
    table = _stated_table(stated) if isinstance(stated, Mapping) else _named_table(stated, [key])
    return table.get(key, IGNORE)


def mark_only_change(before: Sequence[Census], after: Sequence[Census], encoding: Encoding) -> bool:
    """Whether class 0 of the label maps means unchanged, as in SECOND. Both dates then have as much of it."""
    if encoding.name == "SECOND":
        return True
    zeros_before = [_pixels_of_class_0(mask, encoding) for mask in before]
    zeros_after = [_pixels_of_class_0(mask, encoding) for mask in after]
    return zeros_before == zeros_after and any(zeros_before)


def _pixels_of_class_0(mask: Census, encoding: Encoding) -> int:
    counts = mask.coloured().counts if encoding.by_colour else mask.counts
    return sum(count for key, count in counts.items() if encoding.table[key] == 0)


def _goes_by_colour(masks: Sequence[Census], stated: StatedEncoding) -> bool:
    if isinstance(stated, Mapping):
        return any(isinstance(value, Sequence) for value in stated)
    if stated is not None:
        return stated in NAMES_BY_COLOUR
    return all(_looks_black_and_white(mask) for mask in masks if mask.header.palette)


def _looks_black_and_white(mask: Census) -> bool:
    """Such a mask goes by its looks, whatever its indices are, unless two indices look alike."""
    colours = mask.coloured().counts.keys()
    return colours <= _BLACK_AND_WHITE and len(colours) == len(mask.counts)


def _stated_table(stated: Mapping[Value, int]) -> dict[int, int]:
    table = {key_of(value): int(class_id) for value, class_id in stated.items()}
    if not all(0 <= class_id < MOST_CLASSES or class_id == IGNORE for class_id in table.values()):
        raise ValueError(f"mask_encoding must map to classes from 0 to {MOST_CLASSES - 1}, or to {IGNORE}.")
    return table


def _named_table(name: str, keys: list[int]) -> dict[int, int]:
    if name in BINARY_TABLES:
        return BINARY_TABLES[name]
    if name == "SECOND":
        return _SECOND_TABLE
    if name in ("two values", "colours"):  # black is unchanged, or white if there is no black
        first = [key for key in (BLACK, WHITE) if key in keys]
        others = [key for key in keys if key not in first]
        return {key: class_id for class_id, key in enumerate(first + others)}
    ids = {key: key for key in (0, *keys) if 0 <= key < MOST_CLASSES}
    return ids | {key: IGNORE for key in keys if key in _USUAL_IGNORE_IDS}


class _Evidence:
    """What all the masks hold besides the ignore value, and which encoding that suggests."""

    def __init__(self, masks: Sequence[Census], ignored: Mapping[int, int]) -> None:
        self.masks = masks
        self.is_any_lossy = any(mask.header.lossy for mask in masks)
        self.has_ignore_value = bool(ignored)
        self.pixels: Counter[int] = Counter()
        for mask in masks:
            self.pixels.update(mask.counts)
        for key in ignored:
            del self.pixels[key]
        self.keys = set(self.pixels)
        self.highest = max(self.keys, default=0)

    def encoding_name(self, semantic: bool) -> str:
        """The name of the one encoding that fits. A doubt is a ValueError."""
        if self.highest >= FIRST_COLOUR:
            return self._name_for_colours(semantic)
        if self.keys <= _BLACK_AND_WHITE:
            return self._unless_mostly_white("0/255")
        if self.is_any_lossy or self._has_blended_edges() or self._has_stray_greys():
            return self._name_for_blurred_levels()
        return self._name_for_exact_levels()

    def _name_for_colours(self, semantic: bool) -> str:
        if semantic and self.keys <= _SECOND_TABLE.keys():
            return "SECOND"
        brightest = max(max(channels_of(key)) for key in self.keys if key >= FIRST_COLOUR)
        if brightest < _VISIBLE_COLOURS_FROM:
            raise self._doubt("these are too dark for a legend, as if each channel held ids of its own")
        has_background = bool(self.keys & _BLACK_AND_WHITE)
        if len(self.keys) > _MOST_LEGEND_COLOURS or not has_background:
            raise self._doubt("their colours fit no known legend")
        if 0 < self.pixels[BLACK] < self.pixels[WHITE]:
            raise self._doubt("white is more common than black", *self._readings_of_black())
        return "colours"

    def _readings_of_black(self) -> list[Reading]:
        table = {
            value_of(key): class_id for key, class_id in _named_table("colours", sorted(self.keys)).items()
        }
        return [
            Reading("unchanged where it is white, and ignored where it is black", {"ignore_value": BLACK}),
            Reading("unchanged where it is black", {"mask_encoding": table}),
        ]

    def _name_for_blurred_levels(self) -> str:
        has_no_white = self.highest < MID_GREY
        if has_no_white or self._has_grey_areas() or self._has_a_mask_of_small_ids():
            raise self._doubt("they are not all black and white", *self._other_readings())
        return self._unless_mostly_white("threshold")

    def _unless_mostly_white(self, name: str) -> str:
        white = sum(count for key, count in self.pixels.items() if key >= MID_GREY)
        if len(self.masks) < _FEWEST_MASKS_TO_DOUBT or white <= _MOST_WHITE_SHARE * self.pixels.total():
            return name
        as_usual = Reading("changed where it is white", {"mask_encoding": name})
        inverted = Reading("changed where it is black", {"mask_encoding": "inverted"})
        raise self._doubt(f"{white / self.pixels.total():.0%} of their pixels are white", inverted, as_usual)

    def _name_for_exact_levels(self) -> str:
        if self.keys == {1}:
            all_changed = Reading("all changed", {"mask_encoding": "0/1"})
            none_changed = Reading("all unchanged", {"mask_encoding": "1/2"})
            raise self._doubt("that could mean all changed or none", all_changed, none_changed)
        if self.keys == {0, 1}:
            return "0/1"
        if self.keys <= {1, 2}:
            return "1/2"
        if self.keys == {BLACK, self.highest} and self.highest >= _CLASS_IDS_BELOW:
            return "two values"
        if any(key >= _CLASS_IDS_BELOW for key in self.keys - {WHITE}):
            raise self._doubt("these are neither class ids nor black and white", *self._other_readings())
        if WHITE in self.keys and not self.has_ignore_value and self._white_could_be_change():
            as_ignore = Reading("ignore at 255", {"ignore_value": WHITE})
            reason = (
                "255 could mean change or ignore (if the folders differ in that, open each and concat them)"
            )
            raise self._doubt(reason, as_ignore, self._all_marks_as_change())
        return "0/1, 255 ignored" if self.keys <= {0, 1, WHITE} else "ids"

    def _has_blended_edges(self) -> bool:
        """Resizing a black and white mask leaves many levels, which reach up to white."""
        reaches_white = _NEARLY_WHITE_FROM <= self.highest <= WHITE
        has_light_greys = any(_LIGHT_GREY_ABOVE < key < WHITE for key in self.keys)
        return len(self.keys) > _MOST_DELIBERATE_GREYS and reaches_white and has_light_greys

    def _has_stray_greys(self) -> bool:
        """A few pixels between black and white, as in LEVIR-CD. Nobody numbers a class just short of white."""
        strays = self.keys - _BLACK_AND_WHITE
        has_nearly_white = any(_NEARLY_WHITE_FROM <= key < WHITE for key in strays)
        are_few = sum(self.pixels[key] for key in strays) <= _MOST_STRAYS_PER_WHITE * self.pixels[WHITE]
        return has_nearly_white and are_few and self.highest == WHITE

    def _has_grey_areas(self) -> bool:
        """Whether there is more grey than the edges of white areas would explain."""
        grey = sum(self.pixels[key] for key in range(_NEARLY_BLACK_BELOW, _NEARLY_WHITE_FROM))
        if grey > self.pixels.total() / 2:
            return True
        if self.is_any_lossy:  # JPEG may turn most of a thin line grey
            return False
        white = sum(count for key, count in self.pixels.items() if key >= _NEARLY_WHITE_FROM)
        return grey > white

    def _has_a_mask_of_small_ids(self) -> bool:
        """A threshold would wipe out a lossless mask of 0 and 1 that lies among black and white ones."""
        lossless = (mask for mask in self.masks if not mask.header.lossy)
        return any(0 < max(mask.counts, default=0) < _NEARLY_BLACK_BELOW for mask in lossless)

    def _white_could_be_change(self) -> bool:
        """As ignore, 255 lies beside a class in some mask, and does not dwarf the classes."""
        lies_beside_a_class = any(WHITE in mask.counts and _has_other_keys(mask) for mask in self.masks)
        marked = self.pixels.total() - self.pixels[BLACK] - self.pixels[WHITE]
        dwarfs_the_classes = self.pixels[WHITE] > _MOST_IGNORED_PER_MARKED * marked
        return not lies_beside_a_class or dwarfs_the_classes or self._has_a_black_and_white_folder()

    def _has_a_black_and_white_folder(self) -> bool:
        """Some downloads have 0/255 in one split, and 0/1 with 255 as ignore in another."""
        with_classes = {files.parent(mask.path) for mask in self.masks if _has_other_keys(mask)}
        with_white = Counter(files.parent(mask.path) for mask in self.masks if WHITE in mask.counts)
        return any(
            count >= _FEWEST_MASKS_OF_A_FOLDER
            for folder, count in with_white.items()
            if folder not in with_classes
        )

    def _all_marks_as_change(self) -> Reading:
        table = {key: 0 if key == BLACK else 1 for key in sorted(self.keys)}
        return Reading("changed wherever it is not 0", {"mask_encoding": table})

    def _other_readings(self) -> list[Reading]:
        """What levels may be that fit no encoding by themselves."""
        readings = []
        if self.highest >= MID_GREY:
            readings.append(Reading(f"changed from {MID_GREY} on", {"mask_encoding": "threshold"}))
        if len(self.keys) <= _MOST_DELIBERATE_GREYS:
            table = {key: class_id for class_id, key in enumerate(sorted(self.keys))}
            readings += [
                Reading("a class for each level", {"mask_encoding": table}),
                self._all_marks_as_change(),
            ]
        return readings

    def _doubt(self, reason: str, *readings: Reading) -> DataError:
        example = next(filter(_has_other_keys, self.masks), self.masks[0])
        values = listed(map(value_of, sorted(self.keys)), 8)
        facts = f"The masks hold {values}, and {reason}; see {example.path!r}."
        if len(readings) > 1:
            return ambiguity(f"{facts} Each mask", readings)
        return DataError(
            f"{facts} State mask_encoding= ({', '.join(_NAMES)}, or a dict of classes by value) and ignore_value=.",
            [reading.options for reading in readings],
        )


def _has_other_keys(mask: Census) -> bool:
    """Whether it holds more than black and white."""
    return not mask.counts.keys() <= _BLACK_AND_WHITE
