"""Commands that train a model, report on it and export it."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from rankwell.cli.output import AsJson, ProjectName, print_json, progress_bar, say
from rankwell.core.errors import UserError
from rankwell.training.recipe import MAX_VERSION, Method, Preset, Recipe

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
    preset: Annotated[
        Preset | None, typer.Option(help="Also sets aside the saved model, method, layers and optimizer settings.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="A hub name or a local folder.")] = None,
    from_version: Annotated[
        int | None, typer.Option(min=1, max=MAX_VERSION, help="Start from this version of the project.")
    ] = None,
    method: Annotated[
        Method | None, typer.Option(help="head fits one layer on a frozen model; lora and full fine-tune it.")
    ] = None,
    layers: Annotated[int | None, typer.Option(help="How many of a decoder's layers to keep.")] = None,
    epochs: Annotated[float | None, typer.Option(help="Passes over the training prompts.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="The peak learning rate.")] = None,
    prompts_per_step: Annotated[int | None, typer.Option(help="Prompts in one optimizer step.")] = None,
    micro_batch_tokens: Annotated[int | None, typer.Option(help="Tokens in one pass; fewer need less memory.")] = None,
    lora_rank: Annotated[int | None, typer.Option(help="The rank of LoRA's adapters.")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the order of the prompts and new weights.")] = None,
    strength: Annotated[bool | None, typer.Option(help="Scale the loss by how much better a response is.")] = None,
    ties: Annotated[bool | None, typer.Option(help="Train on ties, as even odds.")] = None,
    vote_share: Annotated[
        bool | None, typer.Option(help="Count several verdicts on a pair by their share, and not by the majority.")
    ] = None,
    save: Annotated[bool, typer.Option("--save", help="Also make this the project's recipe.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train a new version here and now, after any active run, and report on it.

    What is not given comes from the project's saved recipe.
    """
    import signal

    from rankwell.core.deployment import Deployment
    from rankwell.projects import projects
    from rankwell.reports.report import report
    from rankwell.training import foreground

    if model and from_version:
        raise UserError("Give --model or --from-version, and not both.")
    if model and Path(model).expanduser().is_dir():  # a worker that takes the run over has another working folder
        model = str(Path(model).expanduser().resolve())
    options = {
        "preset": preset, "model": model, "method": method, "layers": layers, "epochs": epochs,
        "learning_rate": learning_rate, "prompts_per_step": prompts_per_step, "micro_batch_tokens": micro_batch_tokens,
        "lora_rank": lora_rank, "seed": seed, "strength": strength, "ties": ties, "vote_share": vote_share,
    }  # fmt: skip
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    deployment = Deployment.open()
    with deployment.db.write() as db:
        found = projects.named(db, project)
        recipe = Recipe.of(found.recipe).changed({name: value for name, value in options.items() if value is not None})
        if save:
            projects.update(db, found, recipe=recipe.stated())
    with progress_bar("{task.fields[left]}") as progress:
        task = progress.add_task("starting", total=None, left="")

        def watch(event: dict[str, Any]) -> None:
            if event["event"] == "log":
                say(event["message"])
                return
            seconds, done, total = event["seconds_left"], event["done"] or 0, event["total"] or 1
            left = "" if seconds is None else f"(about {timedelta(seconds=round(seconds))} left)"
            progress.update(task, description=event["stage"], completed=done, total=total, left=left)

        version = foreground.train(deployment, found, recipe, from_version, watch)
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
        int | None,
        typer.Option("--version", min=1, max=MAX_VERSION, help="[default: the live one, or else the newest]"),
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
