"""Every public name has a docstring."""

import inspect
from importlib import import_module

import pytest

MODULES = [
    *("unidata", "unidata.torch", "unidata.plugin", "unidata.testing", "unidata.vision"),
    *("unidata.io.tables", "unidata.vision.rasters", "unidata.vision.duplicates"),
    *("unidata_images", "unidata_traffic", "unidata_episodes", "unidata_change"),
]


def is_ours(thing):
    return (inspect.isclass(thing) or inspect.isfunction(thing)) and thing.__module__.startswith("unidata")


def undocumented_members(cls):
    """An override may leave its docstring to the method that it overrides."""
    for owner in filter(is_ours, cls.__mro__):
        for name, member in vars(owner).items():
            is_code = hasattr(member, "__get__") and not inspect.ismemberdescriptor(member)
            versions = [vars(base)[name] for base in owner.__mro__ if name in vars(base)]
            if is_code and not name.startswith("_") and not any(version.__doc__ for version in versions):
                yield f"{owner.__name__}.{name}"


@pytest.mark.parametrize("name", MODULES)
def test_public_names_have_docstrings(name):
    module = import_module(name)
    things = list(filter(is_ours, (getattr(module, public) for public in module.__all__)))
    lacking = [thing.__name__ for thing in things if not inspect.getdoc(thing)]
    lacking += [
        member for thing in things if inspect.isclass(thing) for member in undocumented_members(thing)
    ]
    assert things and not lacking
