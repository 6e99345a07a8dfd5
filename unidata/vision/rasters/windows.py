"""Rectangles of an image's pixels."""

from typing import NamedTuple

from unidata.support.types import Array
from unidata.vision.resizing import Size


class Window(NamedTuple):
    """A rectangle of an image's pixels."""

    top: int
    left: int
    height: int
    width: int

    @property
    def size(self) -> Size:
        """The height and the width."""
        return self.height, self.width

    @property
    def rows(self) -> slice:
        """Its rows, as a slice of the image."""
        return slice(self.top, self.top + self.height)

    @property
    def columns(self) -> slice:
        """Its columns, as a slice of the image."""
        return slice(self.left, self.left + self.width)

    def within(self, other: "Window") -> "Window":
        """The part that lies inside `other`. It has no height or no width if there is none."""
        top = max(self.top, other.top)
        left = max(self.left, other.left)
        bottom = min(self.top + self.height, other.top + other.height)
        right = min(self.left + self.width, other.left + other.width)
        return Window(top, left, max(bottom - top, 0), max(right - left, 0))

    def counted_from(self, other: "Window") -> "Window":
        """The same pixels, with the corner of `other` as their origin."""
        return Window(self.top - other.top, self.left - other.left, self.height, self.width)

    def grown(self, margin: int) -> "Window":
        """With so many more pixels on each side."""
        return Window(
            self.top - margin, self.left - margin, self.height + 2 * margin, self.width + 2 * margin
        )


def paste(piece: Array, top: int, left: int, out: Array) -> None:
    """Copy what falls inside `out` of a piece whose corner is at (top, left)."""
    place = Window(top, left, piece.shape[0], piece.shape[1])
    target = place.within(Window(0, 0, out.shape[0], out.shape[1]))
    source = target.counted_from(place)
    out[target.rows, target.columns] = piece[source.rows, source.columns]
