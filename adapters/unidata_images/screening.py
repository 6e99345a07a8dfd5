"""`on_error="skip"`: finding the unreadable files when a dataset is opened."""

from contextlib import closing

from unidata.plugin import Cache, Paths, listed, notes, vision


def _fault(path: str) -> str:
    try:
        vision.read_rgb(path)
    except vision.UnreadableImageError as error:
        if error.is_passing:
            raise
        return error.reason
    return ""


def unreadable(paths: Paths, cache: Cache | None, most: int | None) -> dict[int, str]:
    """Why each unreadable file is so, by its index."""
    most = max(10, len(paths) // 100) if most is None else most
    bad: dict[int, str] = {}
    with closing(
        notes(paths, _fault, cache, ("faults", vision.DECODER_VERSIONS), "Screening the images")
    ) as faults:
        for index, fault in enumerate(faults):
            if fault:
                bad[index] = fault
            if len(bad) > most or len(bad) == len(paths):
                raise ValueError(
                    f"At least {len(bad)} of {len(paths)} images are unreadable, with max_skipped={most}: "
                    f"{listed(paths[index] for index in bad)} (the last: {fault}). Check the dataset, "
                    "or raise max_skipped."
                )
    return bad
