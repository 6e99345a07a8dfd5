"""`on_error="skip"`: finding the unreadable files when a dataset is opened."""

from contextlib import closing

from unidata.plugin import Cache, DataError, Paths, listed, notes, vision

_ALWAYS_ALLOWED = 10  # so that 1% of a small dataset is not none


def unreadable(paths: Paths, cache: Cache | None, max_skipped: int | None) -> dict[int, str]:
    """Why each unreadable file is so, by its index. More than `max_skipped` of them, or all, are an error."""
    if max_skipped is None:
        max_skipped = max(_ALWAYS_ALLOWED, len(paths) // 100)
    reasons: dict[int, str] = {}
    faults = notes(
        paths,
        lambda index: _fault(paths[index]),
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


def _fault(path: str) -> str:
    """Why the file cannot be read, or nothing if it can."""
    try:
        vision.read_rgb(path, keep_depth=True)
    except vision.UnreadableImageError as error:
        if error.is_passing:
            raise
        return error.reason
    return ""
