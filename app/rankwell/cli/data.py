"""The command that imports files."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rankwell.cli.imports import SUMMARY
from rankwell.cli.output import AsJson, ProjectName, print_json, say, say_problem
from rankwell.cli.watching import watching
from rankwell.core.errors import UserError
from rankwell.formats.options import Best, Mapping, Options
from rankwell.formats.rows import FileError, Labeller, OptionError, Split

if TYPE_CHECKING:
    from rankwell.transfer.preview import Preview

app = typer.Typer()

_HOW_TO_SAY = (
    "Use --column FIELD=NAME, --value VALUE=MEANING, --best, --encoding or --sheet, and see the result with --preview."
)


@app.command("import")
def import_files(
    project: ProjectName,
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            exists=True,
            dir_okay=False,
            help="JSON Lines, JSON, CSV, TSV, XLSX or Parquet; or gzipped.",
        ),
    ],
    split: Annotated[
        Split | None, typer.Option(help="Put new prompts in this split. Validation is still drawn from train.")
    ] = None,
    origin: Annotated[Labeller | None, typer.Option(help="Who gave the verdicts, whatever the rows say.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=NAME",
            help="What a column holds: prompt, response (once for each), chosen, rejected, winner, score, source,"
            " annotator, metadata and more.",
        ),
    ] = None,
    value: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VALUE=MEANING",
            help="What a value of the winner column means: a response's column, tie, all_bad, unjudged,"
            " or matching: the response with that text or model.",
        ),
    ] = None,
    best: Annotated[
        Best | None, typer.Option(help="The lowest or highest score; the first or last response column; or none yet.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as gb18030 or utf-16. [default: utf-8]")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Of a workbook that has several.")] = None,
    header_row: Annotated[
        int | None, typer.Option(min=1, help="Where a table's header is, if it is not found.")
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show how the first rows are read; store nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Import files into a project, creating it if need be."""
    from rankwell.core import names

    for path in files:
        if not path.is_file():
            raise UserError("%(path)s is a pipe or a device. Save the rows to a file, and import that.", path=str(path))
    options = Options(encoding, sheet, header_row, _mapping(column or [], value or [], best), split, origin)
    if preview:
        raise typer.Exit(not _preview(files, options, as_json))
    raise typer.Exit(not _import(names.checked(project), files, options, as_json))


def _mapping(columns: list[str], values: list[str], best: Best | None) -> Mapping:
    if wrong := [given for given in columns + values if "=" not in given]:
        raise UserError("%(given)s lacks an =. Write --column prompt=Question, or --value 1=answer_a.", given=wrong[0])
    mapping = Mapping({}, {given.rpartition("=")[0]: given.rpartition("=")[2] for given in values}, best)
    for field, _, name in (given.partition("=") for given in columns):
        mapping.columns.setdefault(field, []).append(name)
    return mapping


def _import(project: str, files: list[Path], options: Options, as_json: bool) -> bool:
    from rankwell.core.deployment import Deployment
    from rankwell.transfer import foreground, import_files, preview

    deployment = Deployment.open()
    total: Counter[str] = Counter()
    problems, rejected_files, is_whole = [], [], True
    for path in files:
        with watching(str(path)) as watch:
            outcome = foreground.import_file(deployment, project, path, options, watch)
        total.update(asdict(outcome.counts))
        problems += [{"file": str(path)} | preview.plain_problem(problem) for problem in outcome.problems]
        if outcome.mapping:
            say(f"{path}: read with {_described(outcome.mapping)}.")
        if outcome.stopped_by:
            _explain(path, outcome.stopped_by)
        if outcome.import_id and (rejects := import_files.rejected_rows(deployment.home, outcome.import_id)):
            rejected_files.append(str(rejects))
            say(f"The rejected rows are in {rejects}, with their causes. Mend that file, and import it likewise.")
        is_whole &= outcome.import_id is not None and not outcome.stopped_by
    if total["kept_split"]:
        say(f"{total['kept_split']:,} rows have a prompt that was already in another split, where it stays.")
    if total["waiting"]:
        say(f"{total['waiting']:,} rows have fewer than two responses. `rankwell generate` can write them.")
    if as_json:
        print_json({**total, "problems": problems, "rejected_files": rejected_files})
    elif total["rows"]:
        typer.echo(SUMMARY.format_map(total))
    return is_whole


def _preview(files: list[Path], options: Options, as_json: bool) -> bool:
    from rankwell.transfer import preview

    previews = []
    for path in files:
        with path.open("rb") as file:
            previews.append(made := preview.of_file(file, options))
        if made.question:
            _explain(path, made.question)
        elif not as_json:
            _show(path, made)
    if as_json:
        print_json(
            {"files": [{"file": str(path)} | made.as_json() for path, made in zip(files, previews, strict=True)]}
        )
    return all(made.rows for made in previews)


def _show(path: Path, made: "Preview") -> None:
    from rankwell.transfer.preview import places, plain_problem

    typer.echo(f"{path}: {made.kind}" + (f", read with {_described(made.plan.mapping)}" if made.plan.mapping else ""))
    for line, row in made.rows:
        is_all_bad = row.vote and row.vote.verdict.all_bad
        typer.echo(f"\nLine {line}: {_brief(row.prompt[-1]['content'])}" + (" (all bad)" if is_all_bad else ""))
        ranks = places(row)
        for rank, response in zip(ranks, row.responses, strict=True):
            mark = "" if rank is None else f"{rank}." if rank > 1 else "tie" if ranks.count(1) > 1 else "best"
            typer.echo(f"  {mark:>4}  {_brief(response.text)}")
    for problem in made.problems:
        say_problem(path, plain_problem(problem))


def _brief(text: str) -> str:
    return repr(text[:100] + "…" * (len(text) > 100))


def _described(mapping: Mapping) -> str:
    from rankwell.formats.values import listed

    return "; ".join(f"{field} in {listed(names)}" for field, names in mapping.columns.items() if names)


def _explain(path: Path, error: FileError) -> None:
    say(f"{path}: {error}" + (f"\n{_HOW_TO_SAY}" if isinstance(error, OptionError) else ""))
