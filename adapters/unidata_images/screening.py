"""`on_error="skip"`: finding the unreadable files when a dataset is opened."""

import errno
from contextlib import closing

import numpy as np

from unidata import Cache
from unidata.aliases import Array, Indices
from unidata.cache.records import Records
from unidata.errors import listed
from unidata.io.files import Paths
from unidata.parallel import thread_map
from unidata.vision import decode

_CHUNK = 64
_LASTING = (errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.ELOOP)


def unreadable(paths: Paths, cache: Cache | None, most: int | None) -> dict[int, str]:
    """Why each unreadable file is so, by its index. Verdicts are cached, each until its file changes."""
    most = max(10, len(paths) // 100) if most is None else most
    key = (str(paths.root), paths.digest(), decode.VERSIONS)
    verdicts = Records(cache, "verdicts", key, len(paths), np.uint8)

    def judge(index: int) -> Array:
        reason = ""
        try:
            decode.read_rgb(paths[index])
        except decode.UnreadableImageError as error:
            reason = error.reason
            # A failing disk or network says nothing of the file, so it must not become a verdict.
            if getattr(error.__cause__, "errno", None) not in (None, *_LASTING):
                raise
        return np.frombuffer(reason.encode(errors="replace"), np.uint8).reshape(1, 1, -1)

    def reasons(chunk: Indices) -> dict[int, str]:
        found = zip(chunk.tolist(), verdicts.fetch(chunk, paths.stamps, judge), strict=True)
        return {index: verdict.tobytes().decode() for index, verdict in found if verdict.size}

    bad: dict[int, str] = {}
    chunks = (np.arange(at, min(at + _CHUNK, len(paths))) for at in range(0, len(paths), _CHUNK))
    with closing(thread_map(reasons, chunks)) as results:
        for found in results:
            bad |= found
            if len(bad) > most or len(bad) == len(paths):
                first = next(iter(bad))
                raise ValueError(
                    f"At least {len(bad)} of {len(paths)} images are unreadable, with max_skipped={most}: "
                    f"{listed(paths[index] for index in bad)} (the first: {bad[first]}). Check the dataset, "
                    "or raise max_skipped."
                )
    return bad
