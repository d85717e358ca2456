"""Commands that check a deployment's data, back it up and restore it."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rankwell.cli.output import AsJson, print_json, say
from rankwell.cli.watching import stages
from rankwell.core.errors import UserError

if TYPE_CHECKING:
    from rankwell.safekeeping.archive import Manifest
    from rankwell.safekeeping.progress import Progress

app = typer.Typer()

_OBJECTS_A_COLLECTION = 100_000  # more than a batch of rows, which the collector would otherwise walk again and again
_CONTENT = ("projects", "users", "judgments", "versions")
_UNUSED = (
    "This database has no users and no projects. See that RANKWELL_HOME, now %(home)s, and RANKWELL_DATABASE_URL "
    "are as they are for the app."
)


@app.command()
def backup(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", dir_okay=False, help="A new file, or an earlier backup to replace.")
    ],
    as_json: AsJson = False,
) -> None:
    """Write the database and the models to one file. The app may go on running."""
    from rankwell.core.deployment import Deployment
    from rankwell.core.settings import Settings
    from rankwell.safekeeping import backing_up

    deployment = Deployment(Settings.from_environment())
    with _working() as progress:
        made = backing_up.back_up(deployment, file, progress)
    summary = _summary(file, made.manifest)
    if as_json:
        print_json(summary | {"faults": made.faults})
    else:
        typer.echo(f"Wrote {_counted(summary, _CONTENT)} to {file} ({summary['bytes'] / 1e6:,.1f} MB).")
    if made.manifest.is_unused:
        say(_UNUSED % {"home": deployment.home})
    if (deployment.home / "endpoints.toml").exists():
        say("endpoints.toml is left out, since it may hold keys. Keep a copy of it yourself.")
    for fault in made.faults:
        say(f"The backup lacks a whole {fault}. `rankwell check` says what to do.")
    raise typer.Exit(bool(made.faults))


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False, help="From `rankwell backup`.")],
    as_json: AsJson = False,
) -> None:
    """Bring a backup into an empty SQLite or PostgreSQL database, and its models into the data folder."""
    from rankwell.core.deployment import Deployment
    from rankwell.core.settings import Settings
    from rankwell.safekeeping import restoring

    deployment = Deployment(Settings.from_environment())
    with _working() as progress:
        manifest = restoring.restore(deployment, file, progress)
    summary = _summary(file, manifest)
    if as_json:
        print_json(summary)
    else:
        typer.echo(f"Restored {_counted(summary, _CONTENT)}, as of {manifest.created_at}.")


@app.command()
def check(
    repair: Annotated[
        bool, typer.Option("--repair", help="Derive wrong preferences again, and advance id counters that are behind.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Verify that preferences match judgments, and files match versions. Exits with 1 if they do not."""
    from rankwell.core.deployment import Deployment
    from rankwell.safekeeping import checking

    deployment = Deployment.open()
    with _working() as progress:
        report = checking.check(deployment, progress, repair=repair)
    if report.ok and checking.is_unused(deployment):  # a mistyped folder must not pass for sound data
        raise UserError(_UNUSED, home=str(deployment.home))
    if as_json:
        print_json({"ok": report.ok, **vars(report), "findings": list(map(asdict, report.findings))})
    else:
        for finding in report.findings:
            typer.echo(f"{finding.place}\n  {finding.problem}\n  {finding.remedy}")
        if unlisted := report.found.total() - len(report.findings):
            typer.echo(f"And {unlisted:,} more of those kinds.")
        for folder in report.leftovers:
            say(f"Nothing in this database needs {folder}.")
        checked = f"Checked {_counted(report.checked, ('judgments', 'preferences', 'versions'))}."
        outcome = "All is well." if report.ok else f"Faults: {report.found.total():,}."
        typer.echo(f"{checked} {f'Repaired: {report.repaired:,}. ' * repair}{outcome}")
    raise typer.Exit(not report.ok)


def _counted(counts: Mapping[str, Any], plurals: tuple[str, ...]) -> str:
    *first, last = (f"{counts[name]:,} {name.removesuffix('s') if counts[name] == 1 else name}" for name in plurals)
    return f"{', '.join(first)} and {last}"


def _summary(file: Path, manifest: "Manifest") -> dict[str, Any]:
    counts = {name: manifest.tables[name].rows for name in _CONTENT}
    made = {"release": manifest.release, "revision": manifest.revision, "created_at": manifest.created_at}
    return {"file": str(file), "bytes": file.stat().st_size, **made, **counts}


@contextmanager
def _working() -> Iterator["Progress"]:
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    with stages() as show:
        yield show
