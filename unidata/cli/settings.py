"""Options from the words of a command line."""

import inspect
import json
from collections.abc import Mapping
from typing import NamedTuple

from unidata.dataset.base import BaseDataset
from unidata.support.messages import listed
from unidata.support.types import JsonObject

_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


class Settings(NamedTuple):
    """The options of a kind's constructor, and those of its `preprocess`."""

    opening: JsonObject
    preprocessing: JsonObject

    @classmethod
    def of(cls, dataset_class: type[BaseDataset], words: list[str]) -> "Settings":
        """Read words such as "lag=6"."""
        _self, _source, *of_opening = inspect.signature(dataset_class.__init__).parameters.values()
        _self, *of_preprocessing = inspect.signature(dataset_class.preprocess).parameters.values()
        parameters = {parameter.name: parameter for parameter in (*of_opening, *of_preprocessing)}
        later = {"batch_size", *(parameter.name for parameter in of_preprocessing)}

        settings = cls({}, {})
        for word in words:
            name, equals, text = word.partition("=")
            name = name.replace("-", "_")
            if not equals or name not in (*parameters, *later, "seed", "cache"):
                raise ValueError(f"--set {word} is not NAME=VALUE with one of {listed(parameters, 60)}.")
            takes_only_text = name in parameters and parameters[name].annotation in (str, str | None)
            options = settings.preprocessing if name in later else settings.opening
            options[name] = text if takes_only_text else _value(text)
        return settings

    def with_choice(self, choice: Mapping[str, object]) -> "Settings":
        """These settings and those of one of an error's `choices`. Dicts, such as `list_widths`, add up."""
        opening = dict(self.opening)
        for name, value in choice.items():
            earlier = opening.get(name)
            if isinstance(earlier, dict) and isinstance(value, dict):
                opening[name] = earlier | value
            else:
                opening[name] = value
        return self._replace(opening=opening)


def _value(text: str) -> object:
    try:
        return json.loads(_PYTHON_WORDS.get(text, text))
    except ValueError:
        return text.split(",") if "," in text else text
