"""Commands that check a deployment's data, back it up and restore it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from rankwell.cli.output import AsJson, print_json, progress_bar, say

if TYPE_CHECKING:
    from rich.progress import TaskID

    from rankwell.safekeeping.progress import Progress

app = typer.Typer()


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
    with _shown() as progress:
        report = checking.check(deployment, progress, repair=repair)
    if as_json:
        print_json({"ok": report.ok, **vars(report), "findings": list(map(asdict, report.findings))})
    else:
        for finding in report.findings:
            typer.echo(f"{finding.place}\n  {finding.problem}\n  {finding.remedy}")
        if unlisted := report.found.total() - len(report.findings):
            typer.echo(f"And {unlisted:,} more of those kinds.")
        for folder in report.leftovers:
            say(f"Nothing in this database needs {folder}.")
        checked = "Checked {judgments:,} judgments, {preferences:,} preferences and the files of {versions:,} versions."
        outcome = "All is well." if report.ok else f"Faults: {report.found.total():,}."
        typer.echo(f"{checked.format_map(report.checked)} {f'Repaired: {report.repaired:,}. ' * repair}{outcome}")
    raise typer.Exit(not report.ok)


@contextmanager
def _shown() -> Iterator["Progress"]:
    with progress_bar() as bar:
        stages: dict[str, TaskID] = {}

        def show(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                for earlier in stages.values():
                    bar.update(earlier, visible=False)
                stages[stage] = bar.add_task(stage, total=total)
            bar.update(stages[stage], completed=done, total=total, visible=True)

        yield show
