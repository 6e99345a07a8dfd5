"""`Members`: the samples of each class of a labelled dataset."""

from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, BaseDataset, DataError, Indices, linked, split_of_each_sample

_LABEL_FIELDS = ("labels", "label", "y", "targets", "target", "classes")


class Members(NamedTuple):
    """The samples of the class `n` are `samples[starts[n] : starts[n + 1]]`."""

    names: Array
    samples: Indices
    starts: Indices
    label_field: str | None
    unlabelled: int

    @classmethod
    def of(cls, data: BaseDataset) -> "Members":
        classes = data.sample_classes()
        if classes is None:
            raise DataError(
                f"Few-shot episodes need one class for each sample, and {data.dataset_name!r} has none. Give it "
                "labels that are names or whole numbers; a kind of your own defines split_classes()."
            )
        labelled = np.flatnonzero(classes.codes >= 0)
        codes = classes.codes[labelled]
        starts = np.append(0, np.cumsum(np.bincount(codes, minlength=len(classes.names))))
        samples = labelled[np.argsort(codes, kind="stable")]
        return cls(np.array(classes.names), samples, starts, classes.field, len(data) - len(labelled))

    @property
    def sizes(self) -> Indices:
        return np.diff(self.starts)

    @property
    def class_of_each(self) -> Indices:
        """The class of each of `samples`."""
        return np.arange(len(self.names)).repeat(self.sizes)

    def samples_of(self, classes: Indices) -> Indices:
        """All the samples of some classes, sorted."""
        is_chosen = np.isin(np.arange(len(self.names)), classes)
        return np.sort(self.samples[is_chosen.repeat(self.sizes)])

    def linked_by(self, groups: Indices) -> Indices:
        """For each class, the first one that it is joined to by groups with samples in both."""
        own_groups = groups[self.samples]
        _, first_rows, group_of_row = np.unique(own_groups, return_index=True, return_inverse=True)
        classes = self.class_of_each
        links = np.unique(np.column_stack([classes[first_rows][group_of_row], classes]), axis=0)
        return linked(len(self.names), map(tuple, links.tolist()))

    def given_splits(self, data: BaseDataset) -> dict[str, Indices] | None:
        """The classes of each of the dataset's own splits, or None if those share a class."""
        classes_of_samples = self.class_of_each
        split_of_sample = np.array(split_of_each_sample(data))[self.samples]
        splits = {name: np.unique(classes_of_samples[split_of_sample == name]) for name in data.split_sizes}
        splits = {name: classes for name, classes in splits.items() if len(classes)}
        every = [number for classes in splits.values() for number in classes.tolist()]
        return splits if len(set(every)) == len(every) else None

    def label_among(self, fields: list[str]) -> str:
        """The field of a batch that holds the label: the one that the kind names, a usual name, or the last."""
        return self.label_field or next((name for name in _LABEL_FIELDS if name in fields), fields[-1])
