"""`rankwell quality`: agreement, a row for each annotator, and leaving someone out."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from rankwell.cli.opening import open_project
from rankwell.cli.output import AsJson, ProjectName, print_json, say
from rankwell.core.errors import NotFoundError
from rankwell.core.text import printable

if TYPE_CHECKING:
    from rankwell.core.database import Database
    from rankwell.reports.quality import Quality, Row
    from rankwell.stats.screening import Measure

app = typer.Typer()

_MEASURES: dict["Measure", str] = {
    "consensus": "with the others",
    "gold": "right on gold",
    "earlier": "picks the first",
    "longer": "picks the longer",
    "ties": "ties",
}
_FLAGS = {
    "guessing": "may be guessing",
    "earlier": "favours the first shown",
    "later": "favours the last shown",
    "longer": "favours the longer",
    "shorter": "favours the shorter",
    "ties": "mostly ties",
}


@app.command()
def quality(
    project: ProjectName,
    leave_out: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Stop counting their judgments. Repeatable.")
    ] = None,
    take_back: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Count them again. Repeatable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show how far annotators agree and how each works, or leave one out."""
    from rankwell.reports.quality import exact

    deployment, named = open_project(project)
    if changes := dict.fromkeys(leave_out or (), True) | dict.fromkeys(take_back or (), False):
        _change(deployment.db, named.id, changes)
        if not as_json:
            return
    with deployment.db.snapshot() as db:
        found = exact(db, named.id)
    if as_json:
        between = [dict(zip(("first", "second", "pairs", "same", "kappa"), one, strict=True)) for one in found.couples]
        print_json({"agreement": found.agreement, "annotators": list(found.rows.values()), "between": between})
    elif found.rows or found.agreement["items"]:
        typer.echo("\n".join(_lines(found)))
    else:
        say("No person has judged anything here under a name yet.")


def _change(database: "Database", project_id: int, changes: dict[str, bool]) -> None:
    from rankwell.annotation import exclusion
    from rankwell.judgments import annotators
    from rankwell.projects import projects

    with database.write(project_id) as db:
        project = projects.lock(db, project_id)
        for name, left_out in changes.items():
            if (annotator := annotators.find(db, project_id, name)) is None:
                raise NotFoundError("This project has no annotator named “%(name)s”.", name=name[:80])
            exclusion.set_left_out(db, project, annotator.id, left_out)
    for name, left_out in changes.items():
        say(f"{name} is left out, and their items are back in the queue." if left_out else f"{name} counts again.")


def _lines(found: "Quality") -> Iterator[str]:
    agreement = found.agreement
    if agreement["alpha"] is not None:
        yield "Krippendorff's alpha is {alpha:.3f} on {items:,} items.".format_map(agreement)
    if agreement["rate"] is not None:
        yield "Two who each prefer a response agree {rate:.1%} of the time, on {pairs:,} pairs.".format_map(agreement)
    table = [["", "judgments", "median time", *_MEASURES.values(), ""], *map(_cells, found.rows.values())]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *cells, note in table:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), note]).rstrip()
    for row in found.flagged:
        for flag in row["flags"]:
            evidence = "; ".join(_evidence(row, measure) for measure in flag["measures"])
            yield f"Flagged: {_name(row)}, {_FLAGS[flag['kind']]} ({evidence})"


def _cells(row: "Row") -> list[str]:
    shares = ("{value:.0%} ({low:.0%}-{high:.0%})".format_map(one) if (one := row[m]) else "-" for m in _MEASURES)
    notes = {"flagged": row["flags"], "left out": row["left_out"], "did not qualify": row["qualified"] is False}
    seconds = f"{row['seconds']['value']:.1f} s" if row["seconds"] else "-"
    return [_name(row), f"{row['judgments']:,}", seconds, *shares, ", ".join(note for note in notes if notes[note])]


def _evidence(row: "Row", measure: "Measure") -> str:
    theirs, others = "{value:.0%} of {n:,}".format_map(row[measure] or {}), row["others"][measure]
    return f"{_MEASURES[measure]}: {theirs}" + ("" if others is None else f", the others {others:.0%}")


def _name(row: "Row") -> str:
    """It may come from a file, and must not steer the terminal."""
    return printable(row["name"]).replace("\n", " ")
