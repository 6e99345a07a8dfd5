"""The `unidata` command."""

import typer

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def _root() -> None:
    """Describe a dataset once; get native PyTorch, Paddle or NumPy loaders."""


@app.command()
def demo() -> None:
    """Run each kind on generated data, through every installed framework."""
    from unidata.cli.demo import run

    raise typer.Exit(0 if run() else 1)


def main() -> None:
    app()
