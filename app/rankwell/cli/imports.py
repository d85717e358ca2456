"""Commands that list a project's imports, and finish or undo one."""

from dataclasses import asdict
from typing import Annotated

import typer

from rankwell.cli.opening import open_project
from rankwell.cli.output import AsJson, ProjectName, print_json, say
from rankwell.cli.watching import watching

app = typer.Typer(help="List a project's imports, and finish or undo one.", no_args_is_help=True)

Number = Annotated[int, typer.Argument(metavar="NUMBER", min=1, help="As `rankwell imports list` shows it.")]
SUMMARY = (
    "Read {rows:,} rows: {items:,} new items, {judgments:,} judgments, {preferences:,} preferences; "
    "{duplicates:,} duplicates, {rejected:,} rejected."
)
_LISTED = 1000


@app.command("list")
def list_imports(project: ProjectName, as_json: AsJson = False) -> None:
    """List the imports, newest first."""
    from rankwell.transfer import imports

    deployment, found = open_project(project)
    with deployment.db.read() as db:
        listed = imports.newest(db, found.id, _LISTED)
    if as_json:
        rows = [{"id": one.id, "file": one.file_name, "state": one.state, **asdict(one.counts)} for one in listed]
        print_json({"imports": rows})
        return
    for one in listed:
        when = f"{one.created_at:%Y-%m-%d %H:%M}"
        typer.echo(f"{one.id:>5}  {when}  {one.state:<11}  {one.counts.rows:>9,} rows  {one.file_name}")
    if not listed:
        say("Nothing has been imported yet.")


@app.command()
def finish(project: ProjectName, number: Number, as_json: AsJson = False) -> None:
    """Store the rest of an import that was interrupted."""
    from rankwell.transfer import foreground

    with watching(f"Import {number}") as watch:
        outcome = foreground.finish(*open_project(project), number, watch)
    if outcome.stopped_by:
        say(str(outcome.stopped_by))
    if as_json:
        print_json(asdict(outcome.counts))
    else:
        typer.echo(SUMMARY.format_map(asdict(outcome.counts)))
    raise typer.Exit(bool(outcome.stopped_by))


@app.command()
def undo(project: ProjectName, number: Number) -> None:
    """Remove what an import added. Items that others have judged since then stay."""
    from rankwell.transfer import foreground

    with watching(f"Import {number}") as watch:
        foreground.undo(*open_project(project), number, watch)
    say(f"Import {number} is undone.")
