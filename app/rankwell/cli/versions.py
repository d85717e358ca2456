"""Commands on a project's versions: `rankwell model ...`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rankwell.cli.describing import NO_MODEL
from rankwell.cli.opening import open_project
from rankwell.cli.output import AsJson, ProjectName, print_json, say
from rankwell.training.recipe import MAX_VERSION

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from rankwell.projects.projects import Project
    from rankwell.registry.versions import Version

app = typer.Typer(help="Work with a project's trained models.", no_args_is_help=True)

Number = Annotated[int, typer.Argument(metavar="VERSION", min=1, max=MAX_VERSION)]

_BY = "rankwell model"  # where a page names who promoted a version


@app.command("list")
def list_versions(project: ProjectName, as_json: AsJson = False) -> None:
    """List the versions, oldest first."""
    from rankwell.registry import versions

    deployment, found = open_project(project)
    with deployment.db.read() as db:
        every = versions.of_project(db, found.id)
    if as_json:
        rows = [{"version": v.number, **_states(v), "decision": v.decision, "test": v.newest_test} for v in every]
        print_json({"versions": rows})
    elif every:
        typer.echo("\n".join(map(_line, every)))
    else:
        say(NO_MODEL)


@app.command("export")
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
    from rankwell.registry import exports, versions

    deployment, found = open_project(project)
    with deployment.db.read() as db:
        version = versions.with_weights(db, found, number)
    exports.copy(deployment, version, folder)
    if as_json:
        print_json({"version": version.number, "live": version.live, "folder": str(folder)})
    else:
        say(f"Wrote version {version.number} ({'live' if version.live else 'not live'}) to {folder}.")


@app.command()
def promote(project: ProjectName, number: Number) -> None:
    """Make a version the live one."""
    from rankwell.registry import promotion

    with _locked(project) as (db, found):
        promotion.promote(db, found, number, _BY)
    say(f"Version {number} is live.")


@app.command()
def rollback(project: ProjectName) -> None:
    """Go back to the version that the live one replaced, and pin it."""
    from rankwell.registry import promotion

    with _locked(project) as (db, found):
        earlier = promotion.roll_back(db, found, _BY)
    say(f"Version {earlier.number} is live and pinned: no run replaces it until you unpin it.")


@app.command()
def pin(project: ProjectName, number: Number) -> None:
    """Keep a version's weights and, while it is live, let no run replace it."""
    _set_pinned(project, number, True)


@app.command()
def unpin(project: ProjectName, number: Number) -> None:
    """Let a version be replaced and pruned again."""
    _set_pinned(project, number, False)


def _states(version: "Version") -> dict[str, bool]:
    return {"live": version.live, "pinned": version.pinned, "pruned": version.pruned_at is not None}


def _line(version: "Version") -> str:
    from rankwell.reports.report import missing_test_prompts

    figures = "too little test data"
    if (test := version.newest_test) and not missing_test_prompts(test):
        figures = "{accuracy:.1%} ({low:.1%} to {high:.1%}) on {pairs:,} pairs".format_map(test)
        figures += ", by model labels" * test["model_labelled"]
    columns = [f"{version.number:>4}", f"{version.created_at:%Y-%m-%d %H:%M}", version.recipe["method"], figures]
    return "  ".join([*columns, *(name for name, holds in _states(version).items() if holds)])


def _set_pinned(project: str, number: int, pinned: bool) -> None:
    from rankwell.registry import promotion

    with _locked(project) as (db, found):
        promotion.set_pinned(db, found, number, pinned)
    say(f"Version {number} is {'pinned' if pinned else 'not pinned'}.")


@contextmanager
def _locked(name: str) -> Iterator[tuple["Connection", "Project"]]:
    from rankwell.core.deployment import Deployment
    from rankwell.projects import projects

    with Deployment.open().db.write() as db:
        yield db, projects.lock(db, projects.named(db, name).id)
