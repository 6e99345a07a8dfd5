"""What a kind may define, with the default of each. `BaseDataset` calls these, and adds what users call."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from unidata.dataset.classes import Classes
from unidata.dataset.likeness import Likeness
from unidata.dataset.planning import OrderName
from unidata.io.files import Location
from unidata.loading.context import Context
from unidata.support.errors import DataError
from unidata.support.inference import Inferences
from unidata.support.json_values import to_json
from unidata.support.messages import differences
from unidata.support.types import Array, Indices, JsonObject, PathLike, Tensor

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Hooks[Batch]:
    """A kind must define `__len__` and `read`. Nothing here knows of a dataset's state."""

    # Reading

    kind: ClassVar[str] = "custom"

    random_evaluation: ClassVar[bool] = False
    """Whether held-out samples are meant to follow the seed, as episodes do. The shared checks ask."""

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__.")

    def read(self, indices: Indices, context: Context) -> Batch:
        """The samples at `indices`: new NumPy arrays with a leading batch axis, usually in a NamedTuple.

        Several threads call this at once. Take any randomness from `context`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define read(indices, context).")

    def fit(self) -> JsonObject:
        """Statistics of the samples at `self.fit_indices`, as JSON values. They become `self.fitted`."""
        return {}

    def served(self, indices: Indices) -> Indices:
        """Those of a split's samples that loaders deliver, if the options leave some out."""
        return indices

    def trained_on(self, indices: Indices) -> Indices:
        """Those of the served samples that training loaders deliver, if some have nothing to learn from."""
        return indices

    def sample_parts(self, indices: Indices) -> Indices | None:
        """How often loaders deliver each of these samples outside training, if not once. See `Context.parts`."""
        return None

    def training_draws(self, indices: Indices) -> tuple[Array | None, int]:
        """The weights by which a shuffled training epoch picks from `indices`, if any, and its length."""
        return None, len(indices)

    def sample_shards(self) -> Indices | None:
        """A number for each sample, equal for those that are fetched together. The local order keeps them together."""
        return None

    @property
    def samples_per_read(self) -> int:
        """If this is several batches, loaders may `read` so many samples in one call, and cut the result.

        It does not hold for a subclass that defines a `read` of its own, which may rely on getting one batch.
        """
        return 1

    @property
    def default_order(self) -> OrderName:
        """That of shuffled loaders, unless the user names one."""
        return "global"

    @property
    def mixes_pairs(self) -> bool:
        """Whether `read` uses `context.pairs` in training. The local order then takes both of a pair from one lane."""
        return False

    # Splitting

    keep_order_because: ClassVar[str | None] = None
    """Why this kind must be split in order, if it must. Shuffled splits and k-fold are then refused."""

    shuffles_by_default = True

    def split_classes(self) -> Array | None:
        """Each sample's class, for `stratify=True`."""
        return None

    def sample_classes(self) -> Classes | None:
        """Each sample's class by name, for few-shot episodes. By default it follows `split_classes`."""
        return Classes.of(self.split_classes())

    def split_groups(self) -> Array | None:
        """Each sample's group, if some samples must stay in one split."""
        return None

    def split_sequence(self) -> Indices | None:
        """All samples in the order in which an unshuffled split cuts them, if that is not their own."""
        return None

    def overlapping(self, indices: Indices, held_out: Indices) -> Array:
        """Which of `indices` share data with `held_out`, as neighbouring windows do. Splits drop them."""
        return np.zeros(len(indices), bool)

    # `select` and `concat`. Each is called on a copy, whose attributes it replaces.

    def keep_samples(self, indices: Indices) -> None:
        """Hold only the samples at `indices`, in that order."""
        raise TypeError(
            f"{type(self).__name__} cannot select samples, because it does not define keep_samples(indices). "
            "Leave samples out with set_split() instead."
        )

    def append_samples(self, others: Sequence[Self]) -> None:
        """Hold the samples of `others` too, after the present ones."""
        raise TypeError(
            f"{type(self).__name__} cannot be concatenated, because it does not define append_samples(others)."
        )

    def sample_sources(self) -> Array | None:
        """Text that says where each sample comes from, such as its file. `concat` keeps equal ones together."""
        return None

    # Saved state

    def identity(self) -> JsonObject:
        """JSON values that change when the data does, but not with `restore`. `load_state` compares them."""
        return {}

    def extra_state(self) -> JsonObject:
        """The schema, as JSON values: what was inferred from the data and a model relies on, by name."""
        return {}

    def restore(self, extra_state: Mapping[str, Any]) -> None:
        """Read this data with a saved schema from now on, or raise DataError. It is called on a copy."""
        if changes := differences(extra_state, to_json(self.extra_state())):
            raise DataError(
                f"This data's schema differs from the saved one: {changes}. {type(self).__name__} does not "
                "define restore(extra_state), so open data with the same schema."
            )

    @property
    def inferred_since_version_1(self) -> tuple[str, ...]:
        """The keys of `identity`, and "groups", that are inferred otherwise by now. Such a file's are not compared."""
        return ()

    def schema_from_version_1(
        self, extra_state: JsonObject, identity: JsonObject, fitted: JsonObject
    ) -> JsonObject:
        """What `restore` gets from a file of version 1, which had these three."""
        return extra_state

    @classmethod
    def saved_transform(cls, path: PathLike, framework: str) -> Callable[..., Tensor]:
        """What `load_transform` returns: a callable that prepares new inputs as the state in `path` says."""
        raise TypeError(
            f"{path} holds the state of {cls.kind!r} data, which has no transform of single inputs. Open the new "
            "data, and call load_state(path, split=False)."
        )

    # Inspection and the command line

    def describe(self) -> JsonObject:
        """What `info` should add, such as the classes or the shape."""
        return {}

    def inferences(self) -> Inferences:
        """What opening chose and what it left out, for `info`."""
        return Inferences()

    def draw(self, figure: "Figure", samples: Sequence[Any], ids: Indices) -> None:
        """Draw NumPy samples on a Matplotlib figure, for `show`."""
        from unidata.inspection.figures import draw_fields

        draw_fields(figure, samples)

    def sample_image(self, index: int) -> Array:
        """A sample as `[height, width, 1 or 3]` from 0 to 1, for the figure of the copies that `findings` reports."""
        raise TypeError(
            f"{type(self).__name__} cannot show copies, because it does not define sample_image(index)."
        )

    def suggested_options(self) -> JsonObject:
        """What `preprocess` should be given for this data, for `unidata inspect` and a first `show`."""
        return {}

    @classmethod
    def recognise(cls, path: Location) -> int:
        """How well `path` fits this kind, for `load_dataset`: a `Likeness`, or its number."""
        return Likeness.NOT_AT_ALL

    @classmethod
    def sample(cls, folder: Path) -> Self:
        """A small preprocessed dataset, generated in `folder`, for the demo and the shared tests."""
        raise NotImplementedError(f"{cls.__name__} has no sample data.")
