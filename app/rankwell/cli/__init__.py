"""The command line. Each command imports what it needs when it runs, so that `--help` answers at once."""

import sys
from typing import Annotated

import typer

from rankwell.cli import (
    audit,
    data,
    exporting,
    generating,
    imports,
    models,
    processes,
    quality,
    safekeeping,
    scoring,
    users,
    versions,
)
from rankwell.cli.output import explain_failure

app = typer.Typer(
    help="Rank a language model's responses in the browser, and train a reward model from the rankings.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (processes, data, exporting, generating, quality, models, scoring, safekeeping, audit):
    app.add_typer(commands.app)
app.add_typer(imports.app, name="imports")
app.add_typer(versions.app, name="model")
app.add_typer(users.app, name="user")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("rankwell"))
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="rankwell")
    except Exception as error:
        explain_failure(error, as_json="--json" in sys.argv)
        sys.exit(1)
