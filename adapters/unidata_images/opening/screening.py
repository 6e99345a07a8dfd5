"""`on_error="skip"`: finding the unreadable files when a dataset is opened."""

from contextlib import closing
from functools import partial

from unidata.plugin import Cache, DataError, listed, notes, vision
from unidata_images.reading.contents import Contents, Fetcher

_ALWAYS_ALLOWED = 10  # so that 1% of a small dataset is not none


def unreadable(contents: Contents, cache: Cache | None, max_skipped: int | None) -> dict[int, str]:
    """Why each unreadable file is so, by its index. More than `max_skipped` of them, or all, are an error."""
    paths = contents.names
    if max_skipped is None:
        max_skipped = max(_ALWAYS_ALLOWED, len(paths) // 100)
    reasons: dict[int, str] = {}
    faults = notes(
        paths,
        partial(_fault, contents, contents.fetcher(cache)),
        cache,
        ("faults at full depth", vision.DECODER_VERSIONS),
        "Screening the images",
    )
    with closing(faults):
        for index, fault in enumerate(faults):
            if fault:
                reasons[index] = fault
            if len(reasons) > max_skipped or len(reasons) == len(paths):
                raise DataError(
                    f"At least {len(reasons)} of {len(paths)} images are unreadable, with "
                    f"max_skipped={max_skipped}: {listed(paths[index] for index in reasons)} (the last: {fault}). "
                    "Check the dataset, or raise max_skipped."
                )
    return reasons


def _fault(contents: Contents, fetcher: Fetcher, index: int) -> str:
    """Why the file cannot be read, or nothing if it can."""
    try:
        contents.decoded(fetcher, index)
    except vision.UnreadableImageError as error:
        if error.is_passing:
            raise
        return error.reason
    return ""
