"""Commands that train a model, test it and report on it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rankwell.cli import describing
from rankwell.cli.opening import open_project
from rankwell.cli.output import AsJson, ProjectName, print_json, say, say_problem
from rankwell.cli.watching import watching
from rankwell.core.errors import UserError
from rankwell.training.recipe import MAX_VERSION, Method, Preset, Recipe

if TYPE_CHECKING:
    from rankwell.core.deployment import Deployment
    from rankwell.projects.projects import Project

app = typer.Typer()

_ADDED = "Added {pairs:,} pairs from {rows:,} rows; {rejected:,} rejected, {no_winner:,} with no winner."


@app.command()
def train(
    project: ProjectName,
    preset: Annotated[
        Preset | None, typer.Option(help="A backbone and a method that suit each other. It sets the saved ones aside.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="The backbone: a hub name, or a folder on the worker.")] = None,
    from_version: Annotated[
        int | None, typer.Option(min=1, max=MAX_VERSION, help="Start from this version, in the backbone's place.")
    ] = None,
    method: Annotated[
        Method | None, typer.Option(help="head fits one layer on a frozen model; lora and full fine-tune it.")
    ] = None,
    layers: Annotated[int | None, typer.Option(help="How many of a decoder's layers to keep.")] = None,
    epochs: Annotated[float | None, typer.Option(help="Passes over the training prompts; may be a fraction.")] = None,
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
    with watching() as watch:
        version = foreground.train(deployment, found, recipe, from_version, watch)
        foreground.score_sets(deployment, found, watch)
    with deployment.db.read() as db:
        _print(report(db, found, version), as_json)


@app.command("report")
def show_report(project: ProjectName, as_json: AsJson = False) -> None:
    """Report on the live version or, while none is live, the newest."""
    from rankwell.registry import versions
    from rankwell.reports.report import report

    deployment, found = open_project(project)
    with deployment.db.snapshot() as db:
        _print(report(db, found, versions.current(db, found.id)), as_json)


@app.command()
def evaluate(
    project: ProjectName,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A new evaluation set.", dir_okay=False)] = None,
    name: Annotated[str | None, typer.Option(help="Of the new set.  [default: the file's]")] = None,
    as_json: AsJson = False,
) -> None:
    """Have every retained version score the project's evaluation sets, which are never trained on."""
    from rankwell.projects import projects
    from rankwell.registry import sets, versions
    from rankwell.reports.report import set_results
    from rankwell.training import foreground

    deployment, found = open_project(project)
    if file:
        _add_set(deployment, found, file, name or file.name.partition(".")[0])
    with deployment.db.write() as db:
        for stored in sets.of_project(db, projects.lock(db, found.id).id):
            sets.retry(db, found, stored.id)
    with watching() as watch:
        foreground.score_sets(deployment, found, watch)
    with deployment.db.snapshot() as db:
        rows: list[dict[str, Any]] = [
            {"version": v.number, "sets": set_results(db, found, v)} for v in versions.retained(db, found.id)
        ]
    if as_json:
        print_json({"versions": rows})
        return
    lines = [
        f"Version {row['version']} on {describing.of_set(*result)}" for row in rows for result in row["sets"].items()
    ]
    typer.echo("\n".join(lines) or "Nothing was scored: that takes a version and an evaluation set.")


def _add_set(deployment: "Deployment", project: "Project", file: Path, name: str) -> None:
    from rankwell.projects import projects
    from rankwell.registry import set_files, sets
    from rankwell.transfer.preview import plain_problem

    with file.open("rb") as opened:
        made = set_files.read(opened)
    for problem in made.problems:
        say_problem(file, plain_problem(problem))
    if not made.prompts:
        raise UserError("No evaluation set was added.")
    content = made.content()
    with deployment.db.write() as db:
        sets.add(db, projects.lock(db, project.id), name, made, content)
    say(_ADDED.format_map(made.counts))


def _print(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        typer.echo("\n".join(describing.sentences(report)))
