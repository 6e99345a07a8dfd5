"""A dataset from the words of a command line, and the Python that does the same."""

import inspect
import json
from typing import Any

import unidata
from unidata.dataset import registry
from unidata.support.messages import listed


def _value(text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text.split(",") if "," in text else text


def _arguments(*values: Any, **named: Any) -> str:
    return ", ".join([*map(repr, values), *(f"{name}={value!r}" for name, value in named.items())])


class Opened:
    def __init__(self, source: str, kind: str | None, settings: list[str]) -> None:
        self.source, self.kind = source, kind or registry.recognise(source)
        cls: Any = registry.dataset_class(self.kind)
        own, later = (
            list(inspect.signature(method).parameters)[1:] for method in (cls.__init__, cls.preprocess)
        )
        self.options: dict[str, Any] = {}
        self.preprocessing: dict[str, Any] = {}
        for setting in settings:
            name, equals, text = setting.partition("=")
            name = name.replace("-", "_")
            if not equals or name not in (*own[1:], *later, "batch_size", "seed", "cache"):
                raise ValueError(
                    f"--set {setting} is not NAME=VALUE with one of {listed(own[1:] + later, 60)}."
                )
            (self.preprocessing if name in (*later, "batch_size") else self.options)[name] = _value(text)
        self.data = cls(source, **self.options)
        if self.preprocessing:
            self.data.preprocess(**self.preprocessing)

    def python(self) -> str:
        name = type(self.data).__name__
        opener, kind = (name, {}) if name in unidata.__all__ else ("load_dataset", {"kind": self.kind})
        lines = [
            f"from unidata.torch import {opener}",
            "",
            f"data = {opener}({_arguments(self.source, **kind, **self.options)})",
        ]
        if not self.data.is_split and len(self.data) > 3:
            lines.append("data.shuffle_split(0.8, 0.2)")
        lines.append(f"data.preprocess({_arguments(**self.data.suggested_options() | self.preprocessing)})")
        loader = "train_loader" if len(lines) > 4 or self.data.train_indices is not None else "data_loader"
        return "\n".join([*lines, f"batch = next(iter(data.{loader}))"])
