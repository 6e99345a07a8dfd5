"""`BaseDataset`: the indices, the split and the preprocessing state of any kind of data."""

import copy
import html
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from unidata import frameworks, state
from unidata.aliases import Indices, PathLike
from unidata.cache import Cache
from unidata.context import Context
from unidata.derived import derived, without_derived
from unidata.errors import one_of, printable, whole_number
from unidata.findings import Finding, Report, report
from unidata.loadable import Loadable
from unidata.progress import tracked


@dataclass(frozen=True)
class Options:
    """The arguments of `preprocess`. A kind with more of them adds fields of the same names."""

    batch_size: int = 32

    def __post_init__(self) -> None:
        self.settle("batch_size", whole_number("batch_size", self.batch_size))

    def settle(self, field: str, value: Any) -> None:
        """Give a field its one spelling in `__post_init__`, so that equal options compare equal."""
        object.__setattr__(self, field, value)


class BaseDataset(Loadable):
    """Describes a dataset once, and makes loaders for any framework.

    A new kind defines `__len__` and `read`. The other methods under "For new kinds" are optional.

    Args:
        framework: "numpy", "torch" or "paddle"; the default follows where the class was imported from.
        seed: fixes splits, order and augmentation. Global random state is not used.
        cache: True for the user's cache folder, False for none, a folder, or a `Cache`.
    """

    kind: ClassVar[str] = "custom"
    dataset_dir: Path | None = None
    dataset_catalog: str = "custom"
    seed: int = 0
    cache: Cache | None = None
    _name: str | None = None
    _options: Options | None = None
    _fitted: dict[str, Any] | None = None

    def __init__(
        self,
        *,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        if framework is not None:
            one_of("framework", framework, frameworks.NAMES)
            self.framework = framework
        self.seed = whole_number("seed", seed, 0)
        self.cache = Cache.of(cache)
        self._name = dataset_name

    # For new kinds

    def read(self, indices: Indices, context: Context) -> Any:
        """The samples at `indices`: new NumPy arrays with a leading batch axis, usually in a NamedTuple.

        Several threads call this at once. Take any randomness from `context`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define read(indices, context).")

    def fit(self) -> dict[str, Any]:
        """Statistics of the samples at `self.fit_indices`, as JSON values. They become `self.fitted`."""
        return {}

    def describe(self) -> dict[str, Any]:
        """What `info` should add: whatever was inferred from the files."""
        return {}

    def findings(self) -> Iterable[Finding]:
        """What `check` should report beside overlaps. By default, whether everything can be read."""
        try:
            sum(1 for _ in tracked(self.loader(framework="numpy"), "Reading"))
        except Exception as error:
            yield Finding(
                "error", "unreadable", str(error), getattr(error, "__notes__", ()), "Mend that sample."
            )

    def draw(self, figure: Any, samples: Sequence[Any], ids: Indices) -> None:
        """Draw NumPy samples on a Matplotlib figure, for `show`."""
        from unidata.figures import draw_fields

        draw_fields(figure, samples)

    def suggested_options(self) -> dict[str, Any]:
        """What `preprocess` should be given for this data, for `unidata inspect` and a first `show`."""
        return {}

    def identity(self) -> dict[str, Any]:
        """JSON values that change when the data does. `load_state` compares them."""
        return {}

    def extra_state(self) -> dict[str, Any]:
        """JSON values for `save_state` that are neither options nor statistics, such as a class map."""
        return {}

    def restore(self, extra_state: Mapping[str, Any]) -> None:
        """Take back what `extra_state` returned."""

    @classmethod
    def recognise(cls, path: Path) -> int:
        """How well `path` fits this kind, for `load_dataset`: 0 not at all, 1 possibly, 2 surely."""
        return 0

    @classmethod
    def sample(cls, folder: Path) -> Self:
        """A small preprocessed dataset, generated in `folder`, for the demo and the shared tests."""
        raise NotImplementedError(f"{cls.__name__} has no sample data.")

    # Preprocessing

    def preprocess(self, *args: Any, **kwargs: Any) -> Self:
        """Set `batch_size` and the kind's own options. A kind overrides this and calls `configure`."""
        return self.configure(Options(*args, **kwargs))

    def configure(self, options: Options) -> Self:
        if self._options is None:
            self._options = options
            self._changed()
        elif options != self._options:
            changes = state.differences(state.to_json(self._options), state.to_json(options))
            raise ValueError(
                f"The data is already preprocessed with other options ({changes or 'another callable'}). "
                "Call reset_preprocessing() first."
            )
        return self

    def reset_preprocessing(self) -> Self:
        self._options = None
        self._changed()
        return self

    @derived
    def options(self) -> Any:
        """The options that `preprocess` was given, or its defaults."""
        return self._options or copy.copy(self).preprocess()._options

    @derived
    def fit_indices(self) -> Indices:
        """What statistics may be taken from: train, or everything while there is no split."""
        indices = self.indices("train" if self.is_split else "all")
        if indices is None:
            raise ValueError(
                "These options need statistics from train, but there is no train split. "
                "Take those of the training data with load_state(path, split=False)."
            )
        return indices

    @property
    def fitted(self) -> dict[str, Any]:
        """What `fit` found for the present split and options."""
        if self._fitted is None:
            self._fitted = state.to_json(self.fit())
        return self._fitted

    def _changed(self) -> None:
        self.__dict__ = without_derived(self)
        self._fitted = None

    def __getstate__(self) -> dict[str, Any]:
        return {**without_derived(self), "_served": copy.copy(self._served)}

    def save_state(self, path: PathLike) -> None:
        """Write the seed, split, class map, preprocessing and fitted statistics as JSON, atomically."""
        state.save(self, Path(path))

    def load_state(self, path: PathLike, *, split: bool = True) -> Self:
        """Restore what `save_state` wrote, or say how the data has changed and alter nothing.

        `split=False` takes all but the seed and the split, to treat new data as the saved data was.
        """
        self.__dict__ = vars(state.loaded(self, Path(path), split))
        return self

    # What this is

    @property
    def dataset_name(self) -> str:
        return self._name or (self.dataset_dir.name if self.dataset_dir else type(self).__name__)

    @property
    def info(self) -> dict[str, Any]:
        """What this is, how it is split and preprocessed, and what was inferred from the files."""
        return {
            "name": self.dataset_name,
            "kind": self.kind,
            "folder": self.dataset_dir and str(self.dataset_dir),
            "samples": len(self),
            "splits": self.split_sizes,
            "framework": self.framework,
            "seed": self.seed,
            "preprocessing": state.to_json(self._options),
            **self.describe(),
        }

    def summary(self) -> dict[str, str]:
        """`info` as short lines of plain text."""
        rows = {
            name: value for name, value in state.to_json(self.info).items() if value not in (None, {}, [])
        }
        return {
            printable(name): printable(textwrap.shorten(_phrase(value), 400)) for name, value in rows.items()
        }

    def check(self) -> Report:
        """Read everything, and report what is wrong: findings with a severity, the items and a remedy."""
        return report(self)

    def show(self, split: str | None = None, count: int = 12, **options: Any) -> Any:
        """A Matplotlib figure of `count` samples as the model will get them; by default from train, if any."""
        from unidata import figures

        split = split or ("all" if self.train_indices is None else "train")
        data = self if self._options else copy.copy(self).preprocess(**self.suggested_options())
        return figures.show(data, split, whole_number("count", count), **options)

    def _repr_html_(self) -> str:
        cell = '<td class="tex2jax_ignore mathjax_ignore" style="text-align: left">{}</td>'.format
        rows = (
            f"<tr>{''.join(cell(html.escape(text)) for text in row)}</tr>" for row in self.summary().items()
        )
        return f"<table>{''.join(rows)}</table>"

    def __repr__(self) -> str:
        sizes = "".join(f", {name}={size}" for name, size in self.split_sizes.items())
        return f"{type(self).__name__}({self.dataset_name!r}, {len(self)} samples{sizes}, {self.framework})"


def _phrase(value: Any, nested: bool = False) -> str:
    if not isinstance(value, dict):
        return str(value)
    text = ", ".join(f"{key}: {_phrase(item, True)}" for key, item in value.items())
    return f"({text})" if nested else text
