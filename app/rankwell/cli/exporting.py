"""The command that takes data out."""

import json
import os
import sys
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from rankwell.cli.opening import open_project
from rankwell.cli.output import OutputFile, ProjectName, day_option, output_file, progress_bar, say
from rankwell.core.errors import UserError
from rankwell.formats.rows import Split
from rankwell.formats.writing import Container, Format, dataset_entry

app = typer.Typer()

_SUFFIXES: dict[str, Container] = {".jsonl": "jsonl", ".json": "jsonl", ".csv": "csv", ".parquet": "parquet"}
_FORMATS = (
    "trl, sharegpt, openai: a row for each preference. judgments: a row for each, in full. "
    "csv: a table of two responses and the winner. items: every prompt and response, without verdicts."
)


@app.command()
def export(
    project: ProjectName,
    form: Annotated[Format, typer.Option("--format", help=_FORMATS)] = "trl",
    container: Annotated[
        Container | None, typer.Option(help="[default: by the file's suffix, or else jsonl; csv for --format csv]")
    ] = None,
    split: Annotated[Split | None, typer.Option(help="Only this split. Every row names its own.")] = None,
    since: Annotated[datetime | None, day_option("Only judgments from this day on, in UTC.")] = None,
    until: Annotated[datetime | None, day_option("Only judgments up to the end of this day.")] = None,
    annotator: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this annotator's. Repeat it for several.")
    ] = None,
    origin: Annotated[
        Literal["human", "model", "annotated", "imported"] | None,
        typer.Option(help="Only these judgments. human is annotated here or imported."),
    ] = None,
    consensus: Annotated[bool, typer.Option("--consensus", help="A row for each pair, by its votes.")] = False,
    output: OutputFile = None,
    dataset_info: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="With --format sharegpt: LLaMA-Factory's dataset_info.json, to add it to."),
    ] = None,
) -> None:
    """Export a project's preferences, judgments or items as JSON Lines, CSV or Parquet."""
    from rankwell.transfer import exporting
    from rankwell.transfer.filters import Filter

    container = container or _named_by(output) or exporting.usual_container(form)
    if container == "parquet" and output is None and sys.stdout.isatty():
        raise UserError("Parquet cannot be shown on a terminal. Name a file with -o.")
    for_factory = form == "sharegpt" and output and output.suffix in (".jsonl", ".json", ".parquet")
    if dataset_info and not for_factory:
        raise UserError("--dataset-info needs --format sharegpt, and -o with a file that ends in .jsonl or .parquet.")
    entries = _entries_of(dataset_info) if dataset_info else {}
    deployment, found = open_project(project)
    only = Filter(since.date() if since else None, until.date() if until else None, annotator or (), origin)
    pieces = partial(
        exporting.export, deployment.db, found, form, split, container=container, only=only, by_consensus=consensus
    )
    if output is None:
        sys.stdout.buffer.writelines(pieces())
        return
    with progress_bar("{task.completed:,} rows") as progress, output_file(output) as file:
        task = progress.add_task(output.name, total=None)
        file.writelines(pieces(on_rows=partial(progress.advance, task)))
    say(f"Wrote {progress.tasks[0].completed:,} rows to {output}.")
    if dataset_info:
        entries[output.stem] = dataset_entry(os.path.relpath(output.resolve(), dataset_info.parent.resolve()))
        with output_file(dataset_info) as file:
            file.write(json.dumps(entries, ensure_ascii=False, indent=2).encode() + b"\n")
        say(f"{dataset_info} now has it as the dataset {output.stem}.")
    elif for_factory:
        entry = json.dumps({output.stem: dataset_entry(output.name)}, ensure_ascii=False)
        say(f"Its entry for LLaMA-Factory's dataset_info.json: {entry}")


def _named_by(output: Path | None) -> Container | None:
    suffix = Path(output.name.removesuffix(".gz")).suffix.lower() if output else ""
    if suffix in (".xlsx", ".xls", ".tsv"):
        raise UserError("%(suffix)s files are not written. Name a .csv file, which spreadsheets open.", suffix=suffix)
    return _SUFFIXES.get(suffix)


def _entries_of(dataset_info: Path) -> dict[str, Any]:
    try:
        entries = json.loads(dataset_info.read_bytes()) if dataset_info.exists() else {}
    except ValueError:
        entries = None
    if not isinstance(entries, dict):
        raise UserError("%(path)s does not hold a JSON object. Mend it, or name a new file.", path=str(dataset_info))
    return entries
