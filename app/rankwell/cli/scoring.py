"""Commands that score. Each checks what it can at once, and then becomes the process that may import torch."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from rankwell.cli.opening import open_project
from rankwell.cli.output import OutputFile, ProjectName
from rankwell.core.errors import UserError
from rankwell.training.recipe import MAX_VERSION

app = typer.Typer()

_NICENESS = 5  # behind annotation, and ahead of training


@app.command()
def score(
    project: ProjectName,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False, help="JSON Lines, gzipped or not.")
    ],
    number: Annotated[
        int | None,
        typer.Option("--version", min=1, max=MAX_VERSION, help="The version that scores. [default: the live one]"),
    ] = None,
    output: OutputFile = None,
) -> None:
    """Add "scores" to each row of a prompt and its responses."""
    from rankwell.serving import asking

    if not file.is_file():
        raise UserError("%(path)s is a pipe or a device. Save the rows to a file, and score that.", path=str(file))
    if output and output.exists() and output.samefile(file):
        raise UserError("The output would overwrite %(path)s before it is read. Name another file.", path=str(file))
    deployment, found = open_project(project)
    number = asking.version_for(deployment.db, found, number).number
    deployment.db.engine.dispose()
    _become("score", project=project, number=number, file=file, output=output)


@app.command()
def scorer(
    host: Annotated[str, typer.Option(help="The address to listen on, which the web app must reach.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 is any that is free.")] = 0,
    backbones: Annotated[
        int,
        typer.Option(
            min=1, envvar="RANKWELL_SCORER_BACKBONES", help="Backbones to hold in memory, at 4 bytes a weight."
        ),
    ] = 3,
) -> None:
    """Start the scorer alone."""
    os.nice(_NICENESS)
    _become("scorer", host=host, port=port, backbones=backbones)


def _become(command: str, **options: object) -> None:
    arguments = ["-P", "-m", "rankwell_worker.scorer", command, json.dumps(options, default=str)]
    os.execv(sys.executable, [sys.executable, *arguments])
