"""Reads and runs the Python blocks of a page of the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def blocks_of(page, changes=None):
    """The page's blocks in order. `changes` replaces some of their text, all of which must be there."""
    text = page.read_text()
    blocks = []
    for found in re.finditer(r"```python\n(.*?)```", text, re.DOTALL):
        # Empty lines in front make a traceback show the right line of the page.
        lines_above = text.count("\n", 0, found.start(1))
        blocks.append("\n" * lines_above + found[1])
    for old, new in (changes or {}).items():
        assert any(old in block for block in blocks), f"{page.name} has no {old!r}."
        blocks = [block.replace(old, new) for block in blocks]
    return blocks


def run_blocks(page, changes=None):
    """Runs the blocks as one program, and returns its global names."""
    names = {"__name__": "page"}
    for block in blocks_of(page, changes):
        exec(compile(block, str(page), "exec"), names)
    return names


def write_script(page, path, changes=None):
    """Saves the blocks as a file, for a program that starts other processes or is started by a launcher."""
    path.write_text("\n\n".join(block.lstrip() for block in blocks_of(page, changes)))
    return path
