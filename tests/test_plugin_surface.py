"""The built-in kinds use nothing that the plug-in guide does not cover. `make lint` checks the imports."""

import ast
import re
from pathlib import Path
from types import ModuleType

import pytest

from unidata import BaseDataset, plugin

ROOT = Path(__file__).parent.parent
TOOLKITS = {name: value for name in plugin.__all__ if isinstance(value := getattr(plugin, name), ModuleType)}


def code_words(page):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs" / page).read_text()))))


def test_the_guide_names_everything_that_is_exported():
    exported = {*plugin.__all__, *(name for toolkit in TOOLKITS.values() for name in toolkit.__all__)}
    assert not exported - code_words("plugin.md")


def test_the_manual_names_every_public_member_of_the_base_class():
    documented = set().union(*(code_words(page.name) for page in ROOT.glob("docs/*.md")))
    assert not {name for name in vars(BaseDataset) if not name.startswith("_")} - documented


@pytest.mark.parametrize("adapter", sorted(path.name for path in ROOT.glob("adapters/unidata_*")))
def test_an_adapter_uses_only_exported_names(adapter):
    private = {name for name in [*vars(BaseDataset), *vars(BaseDataset())] if re.match("_[^_]", name)}
    for path in ROOT.glob(f"adapters/{adapter}/**/*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        imports = [
            node for node in nodes if isinstance(node, ast.ImportFrom) and node.module == "unidata.plugin"
        ]
        imported = {alias.name for node in imports for alias in node.names}
        assert imported <= set(plugin.__all__), path
        for node in nodes:
            if isinstance(node, ast.Attribute):
                assert node.attr not in private, (path, node.attr)
                owner = getattr(node.value, "id", None)
                if owner in imported and owner in TOOLKITS:
                    assert node.attr in TOOLKITS[owner].__all__, (path, node.attr)
