"""Commands that train a model, report on it and export it."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from rankwell.cli.output import AsJson, ProjectName, print_json, progress_bar, say

app = typer.Typer()
model_app = typer.Typer(help="Work with a project's trained models.", no_args_is_help=True)

_DECISIONS = {
    "first": "went live: no version was live, and its validation loss is below a constant model's",
    "no_worse": "went live: its validation loss is no worse than that of the version it replaced",
    "live_unreadable": "went live: the files of the version it replaced could not be read",
    "worse": "did not go live: its validation loss is worse than the live version's",
    "no_better_than_chance": "did not go live: it does no better than chance on validation",
    "no_validation": "did not go live: there are no validation preferences to check it with yet",
}


@app.command()
def train(
    project: ProjectName,
    model: Annotated[
        str | None, typer.Option(help="A hub name or a local folder, for this run. [default: the project's]")
    ] = None,
    method: Annotated[Literal["auto", "head"], typer.Option(help="head fits one layer on a frozen model.")] = "auto",
    as_json: AsJson = False,
) -> None:
    """Train a new version here and now, after any active run, and report on it."""
    import signal

    from rankwell.core.deployment import Deployment
    from rankwell.projects import projects
    from rankwell.reports.report import report
    from rankwell.training import foreground

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    deployment = Deployment.open()
    with deployment.db.read() as db:
        found = projects.named(db, project)
    if model and Path(model).expanduser().is_dir():  # a worker that takes the run over has another working folder
        model = str(Path(model).expanduser().resolve())
    with progress_bar() as progress:
        task = progress.add_task("starting", total=None)

        def watch(event: dict[str, Any]) -> None:
            if event["event"] == "log":
                say(event["message"])
            else:
                progress.update(
                    task, description=event["stage"], completed=event["done"] or 0, total=event["total"] or 1
                )

        version = foreground.train(deployment, found, model, method, watch)
    with deployment.db.read() as db:
        _print(report(db, found, version), as_json)


@app.command("report")
def show_report(project: ProjectName, as_json: AsJson = False) -> None:
    """Report on the live version or, while none is live, the newest."""
    from rankwell.core.deployment import Deployment
    from rankwell.projects import projects
    from rankwell.registry import versions
    from rankwell.reports.report import report

    with Deployment.open().db.snapshot() as db:
        found = projects.named(db, project)
        _print(report(db, found, versions.current(db, found.id)), as_json)


@model_app.command("export")
def export_model(
    project: ProjectName,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
    number: Annotated[
        int | None, typer.Option("--version", min=1, max=2**31 - 1, help="[default: the live one, or else the newest]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a version as a plain transformers folder."""
    from rankwell.core.deployment import Deployment
    from rankwell.projects import projects
    from rankwell.registry import versions

    deployment = Deployment.open()
    with deployment.db.read() as db:
        version = versions.chosen(db, projects.named(db, project), number)
    versions.export(deployment.home, version, folder)
    if as_json:
        print_json({"version": version.number, "live": version.live, "folder": str(folder)})
    else:
        say(f"Wrote version {version.number} ({'live' if version.live else 'not live'}) to {folder}.")


def _print(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        typer.echo("\n".join(_describe(report)))


def _describe(report: dict[str, Any]) -> list[str]:
    lines = ["This is the sample project: its data is synthetic and model-labelled."] if report["synthetic"] else []
    test, data, agreement = report["test"], report["data"], report["agreement"]
    if report["version"] is None:
        lines.append("There is no model yet. `rankwell train` makes one.")
    else:
        lines.append(f"Version {report['version']} {_DECISIONS[report['decision']]}.")
        if missing := report["missing_test_prompts"]:
            lines.append(f"Too little test data to report accuracy: it needs {missing} more judged test prompts.")
        else:
            lines.append(
                "Test accuracy {accuracy:.1%} (95% interval {low:.1%} to {high:.1%}) on {pairs:,} pairs; "
                "the longer response wins {length_baseline:.1%}.".format_map(test)
                + (" This rests on model labels." if test["model_labelled"] else "")
            )
        parts = [f"{count:,} {split}" for split, count in data["used"].items()]
        parts += [f"{count:,} left out ({reason.replace('_', ' ')})" for reason, count in data["left_out"].items()]
        lines.append(f"{data['total']:,} preferences = {' + '.join(parts)}.")
    if agreement["alpha"] is not None:
        lines.append("Annotators' agreement: alpha {alpha:.3f} on {items:,} items.".format_map(agreement))
    return lines
