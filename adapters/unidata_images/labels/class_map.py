"""`Labels`: the class names, and each sample's classes."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unidata.plugin import Array, DataError, Indices, listed

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Labels:
    """The classes of all samples of a dataset."""

    names: list[str]
    """The class names, in the order of their ids."""
    ids: Indices
    """`[samples, most classes of one sample]`, padded with `UNLABELLED`."""
    multi: bool = False
    """Whether a sample can have several classes, or none."""
    numbered: bool = False
    """Whether the labels came as class ids, so that `names` only spells them."""
    missing: Array | None = None
    """If `multi`: which samples came with no label at all, which is not the same as being in no class."""

    names_given_ids: bool = False
    """Whether the labels came as class ids, which a class map has named since."""
    names_are_codes: bool = False
    """Whether the labels came as whole numbers that were too sparse to be class ids, and so became names."""

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, indices: Indices) -> "Labels":
        """The labels of these samples, under the same class map."""
        missing = None if self.missing is None else self.missing[indices]
        return replace(self, ids=self.ids[indices], missing=missing)

    def is_missing(self) -> Array:
        """Which samples have no label."""
        if not self.multi:
            return np.asarray(self.ids[:, 0] == UNLABELLED)
        return np.zeros(len(self), bool) if self.missing is None else self.missing

    def counts(self, indices: Indices | None = None) -> Array:
        """How many of these samples, or of all, each class has."""
        ids = self.ids if indices is None else self.ids[indices]
        return np.bincount(ids[ids != UNLABELLED], minlength=len(self.names))

    def batch(self, indices: Indices) -> Array:
        """int64 `[batch]`, or `[batch, classes]` of 0s and 1s when a sample can have several."""
        if not self.multi:
            return self.ids[:, 0][indices]
        flags = np.zeros((len(indices), len(self.names) + 1), np.int64)  # the padding marks the last column
        np.put_along_axis(flags, self.ids[indices], 1, axis=1)
        return flags[:, :-1].copy()

    def class_weights(self, train: Indices) -> Array:
        """float32 `[classes]`: the mean count in `train` over each class's own; 0 for an absent one."""
        counts = self.counts(train)
        is_present = counts > 0
        if not is_present.any():
            raise ValueError("Balancing weights need labels, and these images have none.")
        return np.where(is_present, counts[is_present].mean() / counts.clip(1), 0).astype(np.float32)

    def sample_weights(self, train: Indices) -> Array:
        """float32 `[samples]`: the weight of each sample's rarest class."""
        by_class = np.append(self.class_weights(train), np.float32(0))  # the padding picks the last entry
        weights: Array = by_class[self.ids].max(axis=1)
        if self.multi:  # being in no class is a label like any other
            weights[(weights == 0) & ~self.is_missing()] = 1
        return weights

    def as_multi(self) -> "Labels":
        """The same labels, in batches of 0s and 1s."""
        return self if self.multi else replace(self, multi=True, missing=self.is_missing())

    def with_classes(self, classes: Iterable[object]) -> "Labels":
        """The same labels under another class map. It names bare ids, and reorders names."""
        names = [class_name(name) for name in classes]
        if len(set(names)) < len(names):
            raise ValueError("classes= names a class twice. Name each once, in the order of their ids.")
        if unknown := self.classes_outside(names):
            raise DataError(f"The data has the classes {listed(unknown)}, which classes= lacks. Add them.")
        if self._ids_are_named_by(names):
            return self.with_named_ids(names)
        still_numbered = self.numbered and names == spelled_ids(len(names))
        return replace(
            self, names=names, ids=self._ids_under(names), numbered=still_numbered, names_are_codes=False
        )

    def with_named_ids(self, names: list[str]) -> "Labels":
        """The same ids, of which the first is called `names[0]`, and so on."""
        return replace(self, names=names, numbered=names == spelled_ids(len(names)), names_given_ids=True)

    def used_classes(self) -> list[str]:
        """The classes that some sample has."""
        return [self.names[class_id] for class_id in np.flatnonzero(self.counts())]

    def classes_outside(self, names: Sequence[str]) -> list[str]:
        """The classes that some sample has, and for which the class map `names` has no place."""
        return [] if self._ids_are_named_by(names) else self._used_outside(names)

    @classmethod
    def concatenated(cls, parts: Sequence["Labels"]) -> "Labels":
        """The parts end to end, with classes merged by name. The first keeps its ids, and new names follow."""
        numbered = [part for part in parts if part.names and part.numbered]
        named = [part for part in parts if part.names and not part.numbered]
        if numbered and named:
            raise ValueError(
                f"One dataset has the bare class ids {listed(numbered[0].names)}, and another the class names "
                f"{listed(named[0].names)}, so it is unclear which classes are the same. Name the ids with "
                "classes= when you open that dataset."
            )
        names = list(dict.fromkeys(name for part in parts for name in part.names))
        width = max(part.ids.shape[1] for part in parts)
        padded = [
            np.pad(
                part._ids_under(names), ((0, 0), (0, width - part.ids.shape[1])), constant_values=UNLABELLED
            )
            for part in parts
        ]
        # Samples with the same classes must have the same row, whichever order their part had them in.
        ids = np.sort(np.concatenate(padded), axis=1)[:, ::-1].copy()
        multi = any(part.multi for part in parts)
        missing = np.concatenate([part.is_missing() for part in parts]) if multi else None
        return cls(names, ids, multi, numbered=not named, missing=missing)

    def _used_outside(self, names: Sequence[str]) -> list[str]:
        known = set(names)
        return [name for name in self.used_classes() if name not in known]

    def _ids_are_named_by(self, names: Sequence[str]) -> bool:
        """Bare ids stay as they are, unless `names` holds the numbers themselves or is too short."""
        if not self.numbered or not self._used_outside(names):
            return False
        needed = len(self.names) if self.multi else int(self.ids.max()) + 1
        return needed <= len(names)

    def _ids_under(self, names: Sequence[str]) -> Indices:
        id_of = {name: class_id for class_id, name in enumerate(names)}
        new_ids = [id_of.get(name, UNLABELLED) for name in self.names]
        return np.array([*new_ids, UNLABELLED], np.int64)[self.ids]  # the padding picks the last entry


def class_name(value: object) -> str:
    """The one spelling of a label."""
    if isinstance(value, float) and not value.is_integer():
        raise DataError(
            f"The label {value} is not a class. To predict numbers, give them or their column as targets=."
        )
    if isinstance(value, bool | float):
        value = int(value)
    return unicodedata.normalize("NFC", str(value))  # macOS stores accents apart from their letters


def spelled_ids(count: int) -> list[str]:
    """The names of classes that only have ids."""
    return [str(class_id) for class_id in range(count)]
