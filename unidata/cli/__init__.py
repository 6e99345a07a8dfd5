"""The `unidata` command. Each command imports what it needs, so that help is quick."""

import json
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import unidata
from unidata.cli import opening
from unidata.cli.contents import contents_of
from unidata.inspection import summaries
from unidata.support.json_values import to_json
from unidata.support.messages import arguments, printable
from unidata.support.types import JsonObject

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
cache_app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(cache_app, name="cache", help="List or clear the cache.")

Source = Annotated[str, typer.Argument(metavar="PATH", help="A dataset's file, folder or URL.")]
Kind = Annotated[str | None, typer.Option(help="Its kind, if that is not recognised.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        "-s",
        metavar="NAME=VALUE",
        help="An option of the dataset or of preprocess, as text or JSON.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _print_json(value: object) -> None:
    print(json.dumps(to_json(value), indent=2))


def _version(asked: bool) -> None:
    if asked:
        print(f"unidata {unidata.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Describe a dataset once; get native PyTorch, Paddle, JAX or NumPy loaders."""


@app.command()
def inspect(source: Source, kind: Kind = None, settings: Settings = None, as_json: AsJson = False) -> None:
    """Say what a dataset is, what is wrong with it, and how to load it. Exits with 1 if nothing opens it."""
    faults, ways = opening.survey(source, kind, settings or [])
    programs = [way.program for way in ways]
    faults += dict.fromkeys(program.fault for program in programs if program.fault)
    info = ways[0].data.info if ways else contents_of(source)
    texts = [program.text for program in programs]
    if as_json:
        _print_json({**info, "faults": faults, "python": next(iter(texts), None), "other ways": texts[1:]})
    else:
        _print_description(info, faults, texts)
    raise typer.Exit(0 if ways else 1)


def _print_description(info: JsonObject, faults: list[str], programs: list[str]) -> None:
    rows = summaries.as_rows(info)
    width = max(len(row.name) for row in rows)
    for row in rows:
        print(f"{row.name:{width}}  {row.text}")
    for fault in faults:
        print(f"\nfault: {printable(fault)}")
    if len(programs) > 1:
        print(
            f"\nIt opens in {len(programs)} ways, of which the first is described above. Take the right one."
        )
    for program in programs:
        print(f"\n{program}")


@app.command()
def check(source: Source, kind: Kind = None, settings: Settings = None, as_json: AsJson = False) -> None:
    """Read everything, and report what is wrong. Exits with 1 on errors."""
    faults, ways = opening.survey(source, kind, settings or [])
    findings = [unidata.Finding("error", "cannot open", fault) for fault in faults]
    if ways and faults:
        options = arguments({"kind": ways[0].kind, **ways[0].settings.opening})
        findings.append(unidata.Finding("note", "opened otherwise", f"The rest was checked with {options}."))
    report = unidata.Report([*findings, *(ways[0].data.check() if ways else ())])
    if as_json:
        _print_json(report)
    else:
        print(report)
    raise typer.Exit(1 if report.errors else 0)


@app.command()
def show(
    source: Source,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .png, .pdf or .svg file.")],
    split: Annotated[str | None, typer.Option(help="By default train, if there is one.")] = None,
    kind: Kind = None,
    settings: Settings = None,
) -> None:
    """Draw a batch as the model will get it."""
    opening.opened(source, kind, settings or []).show(split).savefig(output)


@app.command()
def demo() -> None:
    """Run each kind on generated data, through every installed framework."""
    from unidata.cli.demo import run

    raise typer.Exit(0 if run() else 1)


@cache_app.command("list")
def list_cache(as_json: AsJson = False) -> None:
    """Show the entries and their sizes."""
    cache = unidata.Cache()
    sizes = {path.name: status.st_size for path, status in sorted(cache.entries().items())}
    if as_json:
        _print_json({"folder": str(cache.folder), "bytes": sizes})
        return
    for name, size in [*sizes.items(), (f"in all, in {cache.folder}", sum(sizes.values()))]:
        print(f"{size / 1e6:10,.1f} MB  {printable(name)}")


@cache_app.command("clear")
def clear_cache() -> None:
    """Delete the entries, and nothing else. Running jobs go on."""
    print(f"Deleted {unidata.Cache().clear() / 1e6:,.1f} MB.")


def main() -> None:
    warnings.formatwarning = lambda message, *place, **line: f"warning: {printable(message)}\n"
    try:
        app()
    except (ValueError, TypeError, OSError, ImportError, RuntimeError) as error:
        sys.exit(f"error: {printable(error)}")
