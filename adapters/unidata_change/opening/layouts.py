"""The layouts in which the public datasets are downloaded. `patterns` explains how their paths are written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from unidata_change.opening.words import MASK_WORDS

MASK_FOLDERS = (*MASK_WORDS, *(f"{word}/*_{{mask}}" for word in MASK_WORDS))


@dataclass(frozen=True)
class Layout:
    """Where the images of each role lie, at the top of a dataset or in each split's folder."""

    name: str
    before: str
    after: str
    masks: Sequence[str] = MASK_FOLDERS
    """The places where the masks may be. It is a doubt if several of them hold masks."""
    label_maps: Sequence[str] = ()
    unused: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The download's other images, by what they are."""
    splits: Mapping[str, str] = field(default_factory=dict)
    """The split of each folder whose name does not say it."""
    mask_encodings: Mapping[str, str] = field(default_factory=dict)
    """By the masks' suffix, where a part of the dataset might suggest another one."""
    labels_come_apart: bool = False
    """Whether the masks of each listed split are a download of their own, and so may be absent."""
    folders_within: Sequence[str] = ()
    """What stands in front of the paths that `folders=` gives for before, after and the mask."""


PUBLISHED = (
    Layout("BIT, LEVIR-CD or CDD", "A", "B"),
    Layout(
        "CDD",
        before="Real/subset/*/A/*",
        after="Real/subset/*/B/*",
        masks=["Real/subset/*/OUT/*|Real/subset/*/label/*"],
        unused={"synthetic pairs": ["Model"], "the scenes that the tiles were cut from": ["Real/original"]},
    ),
    Layout("DSIFN", "t1", "t2"),
    Layout("SYSU-CD or CLCD", "time1", "time2"),
    Layout("S2Looking", "Image1", "Image2", unused={"further labels beside the mask": ["label1", "label2"]}),
    Layout("SECOND", "im1", "im2", label_maps=["label1", "label2"]),
    Layout(
        "WHU-CD",
        before="before/before",
        after="after/after",
        masks=["change label/change_label"],
        unused={"the buildings of one date": ["before/before_label", "after/after_label"]},
    ),
    Layout(
        "WHU-CD",
        before="2012/whole_image/*/image/2012_{any}",
        after="2016/whole_image/*/image/2016_{any}",
        masks=["change_label/*/change_label"],
        unused={
            "the buildings of one date": ["2012/whole_image/*/label/*", "2016/whole_image/*/label/*"],
            "tiles of the same scenes": ["2012/splited_images", "2016/splited_images"],
        },
    ),
    Layout("WHU-CD", "before", "after"),
    Layout(
        "xView2",
        before="images/*_pre_disaster",
        after="images/*_post_disaster",
        masks=["targets/*_post_disaster_target|masks/*_post_disaster"],
        unused={"the buildings of one date": ["targets/*_pre_disaster_target", "masks/*_pre_disaster"]},
        splits={"tier1": "train", "tier3": "train", "hold": "validation"},
        mask_encodings={".png": "ids"},
    ),
    Layout("GVLM", before="*/im1", after="*/im2", masks=["*/ref"]),
    Layout(
        "OSCD",
        before="*/imgs_1_rect|*/imgs_1|*/pair/img1",
        after="*/imgs_2_rect|*/imgs_2|*/pair/img2",
        masks=[  # the PNG is only a preview
            "../{any}Labels/*/cm/{any}-cm.tif|../{any}Labels/*/cm/cm.png",
            "*/cm/{any}-cm.tif|*/cm/cm.png",
        ],
        mask_encodings={".tif": "1/2"},
        labels_come_apart=True,
        folders_within=["*/", "*/", "../{any}Labels/*/"],
    ),
)


def named(folders: Sequence[str]) -> Layout:
    """The layout that `folders=` gives. With a published layout's dates, it keeps the rest of that."""
    before, after, *labels = folders
    has_mask = len(labels) in (1, 3)
    masks = labels[:1] if has_mask else []
    label_maps = labels[1:] if has_mask else labels
    of_change = [name for name in labels if "change" in name.lower()]
    if has_mask and len(of_change) == 1 and of_change != masks:
        raise ValueError(
            f"folders={tuple(folders)} seems to have the mask too late. Put it before the two label maps."
        )
    for layout in PUBLISHED:
        if (layout.before, layout.after) == (before, after):
            is_its_mask = set(masks) <= set(layout.masks)
            encodings = layout.mask_encodings if is_its_mask else {}
            return replace(layout, masks=masks, label_maps=label_maps, mask_encodings=encodings)
    return Layout("as named", before, after, masks, label_maps)


def named_within(layout: Layout, folders: Sequence[str]) -> Layout:
    """A published layout, with the paths that `folders=` gives inside the folder of each site."""
    before, after, *masks = map(str.__add__, layout.folders_within, folders)
    return replace(layout, before=before, after=after, masks=masks or layout.masks)
