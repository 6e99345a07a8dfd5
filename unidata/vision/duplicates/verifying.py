"""Whether a candidate is a copy. The limits come from photos, handwriting and generated shapes."""

from collections.abc import Callable

import cv2
import numpy as np

from unidata.support.types import Array
from unidata.vision.duplicates.descriptors import SIDE, WINDOWS, Box, grey, oriented, resized
from unidata.vision.duplicates.search import Candidate

LEAST_SIDE_TO_READ = 128
"""An image may be read in a smaller size than its own, down to this."""

_MOST_THUMBNAIL_GAP = 12  # grey levels on average, up to which two images may be equal
_EQUAL_SIDE = 16
_MOST_GAP_ANYWHERE = 0.08  # of the images' range
_MOST_MEAN_GAP = 0.012
_MOST_MEAN_GAP_OF_STD = 0.1

_ECC_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
_ECC_BLUR = 3
_LEAST_CORRELATION = 0.88
_MOST_SHEAR = 0.05  # a crop has none, and two drawings of one letter have some

_DETAIL_SIDE = 64
_LEAST_SIDE_WITH_DETAIL = 20
_FINE_BLUR, _COARSE_BLUR, _CONTRAST_BLUR = 0.8, 2, 3
_BORDER = 2  # pixels that a warp may have made up
_FEWEST_SPOTS = 28  # a handwritten digit has fewer
_MISMATCH_PER_SPOT = 0.001
_MOST_MISMATCH = 0.15
_LEAST_CORNERNESS = 6e-5  # of the mean squared gradient


def is_copy(candidate: Candidate, thumbnails: Array, read: Callable[[int], Array]) -> bool:
    """Simple images, such as a digit, resemble each other by chance. So those must be equal as they are."""
    outer, inner = thumbnails[candidate.outer], thumbnails[candidate.inner]
    may_be_equal = cv2.norm(outer, inner, cv2.NORM_L1) <= _MOST_THUMBNAIL_GAP * outer.size
    warp = _aligned(outer, oriented(inner, candidate.orientation), WINDOWS[candidate.window])
    if warp is None and not may_be_equal:
        return False
    outer, inner = read(candidate.outer), read(candidate.inner)
    if may_be_equal and _are_equal(outer, inner):
        return True
    return warp is not None and _share_their_detail(outer, inner, candidate.orientation, warp)


def _are_equal(one: Array, other: Array) -> bool:
    """Close everywhere and in each channel, and close for how much the image varies."""
    one, other = resized(one, _EQUAL_SIDE), resized(other, _EQUAL_SIDE)
    value_range = max(np.ptp(one), np.ptp(other))
    gaps = np.abs(one - other)
    most_mean_gap = min(_MOST_MEAN_GAP_OF_STD * one.std(), _MOST_MEAN_GAP * value_range)
    return bool(gaps.max() <= _MOST_GAP_ANYWHERE * value_range and gaps.mean() <= most_mean_gap)


def _aligned(outer: Array, inner: Array, window: Box) -> Array | None:
    """The matrix that takes a pixel of the inner thumbnail to its place in the outer, if they fit together."""
    (top, bottom), (left, right) = window
    across, down = right - left, bottom - top
    first_guess = np.array(
        [[across, 0, left * SIDE + (across - 1) / 2], [0, down, top * SIDE + (down - 1) / 2]], np.float32
    )
    template, image = np.ascontiguousarray(inner, np.float32), outer.astype(np.float32)
    try:
        correlation, warp = cv2.findTransformECC(
            template, image, first_guess, cv2.MOTION_AFFINE, _ECC_STOP, np.empty(0, np.uint8), _ECC_BLUR
        )
    except cv2.error:  # that is how it says that the images do not converge
        return None
    shear = max(abs(warp[0, 1]), abs(warp[1, 0]))
    return warp if correlation >= _LEAST_CORRELATION and shear <= _MOST_SHEAR else None


def _share_their_detail(outer: Array, inner: Array, orientation: int, warp: Array) -> bool:
    """Whether their fine structure agrees. The more of it there is, the less likely that is by chance."""
    shortest_side = min(*outer.shape[:2], *inner.shape[:2])
    if shortest_side < _LEAST_SIDE_WITH_DETAIL:
        return False
    side = min(max(shortest_side, SIDE), _DETAIL_SIDE)
    inner = np.ascontiguousarray(oriented(grey(resized(inner, side)), orientation))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(
        grey(resized(outer, side)),
        _scaled(warp, side / SIDE),
        (side, side),
        None,
        flags,
        cv2.BORDER_REPLICATE,
    )
    spots = min(_count_spots(window), _count_spots(inner))
    if spots < _FEWEST_SPOTS:
        return False
    correlation = cv2.matchTemplate(_even_detail(window), _even_detail(inner), cv2.TM_CCOEFF_NORMED).item()
    return bool(1 - correlation <= min(spots * _MISMATCH_PER_SPOT, _MOST_MISMATCH))


def _scaled(warp: Array, factor: float) -> Array:
    """The same warp between images that are `factor` times as large. Coordinates count the centres of pixels."""
    linear, shift = warp[:, :2], warp[:, 2]
    half_pixel = (1 - linear.sum(axis=1)) / 2
    return np.column_stack([linear, (shift + half_pixel) * factor - half_pixel])


def _detail(image: Array) -> Array:
    return cv2.GaussianBlur(image, (0, 0), _FINE_BLUR) - cv2.GaussianBlur(image, (0, 0), _COARSE_BLUR)


def _even_detail(image: Array) -> Array:
    """The detail at the same contrast everywhere, so that one strong outline does not decide alone."""
    detail = _detail(image)[_BORDER:-_BORDER, _BORDER:-_BORDER]
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), _CONTRAST_BLUR))
    return np.asarray(detail / (contrast + contrast.mean() / 10))


def _count_spots(image: Array) -> int:
    """The peaks and pits of the detail. Those on a straight edge or a plain area say nothing."""
    detail = _detail(image)
    neighbours = np.ones((3, 3), np.uint8)
    is_extreme = (detail == cv2.dilate(detail, neighbours)) | (detail == cv2.erode(detail, neighbours))
    squared_gradient = cv2.Sobel(image, cv2.CV_32F, 1, 0) ** 2 + cv2.Sobel(image, cv2.CV_32F, 0, 1) ** 2
    is_corner = cv2.cornerMinEigenVal(image, 3) > _LEAST_CORNERNESS * squared_gradient.mean()
    return int(np.count_nonzero(is_extreme & is_corner))
