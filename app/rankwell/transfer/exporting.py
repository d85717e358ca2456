"""Exporting a project's judgments or items as a file, in pieces."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import combinations, islice

import sqlalchemy as sa

from rankwell.accounts import audit
from rankwell.core.database import Database
from rankwell.core.errors import UserError
from rankwell.formats import writing
from rankwell.formats.rows import Row, Split, Verdict
from rankwell.formats.writing import Container, Fields, Format, Kind
from rankwell.judgments.comparisons import comparisons
from rankwell.judgments.tables import judgments
from rankwell.projects.projects import Project
from rankwell.transfer import consensus, filters, item_rows, judged_rows
from rankwell.transfer.batches import Reader, batches
from rankwell.transfer.filters import EVERYTHING, Filter

_PREFERENCES = {"trl": writing.trl_record, "sharegpt": writing.sharegpt_record, "openai": writing.openai_record}
_OF_ONE_VOTE = ("all_bad", "annotator", "created_at", "note", "ratings", "rejudged", "id", "metadata")


def usual_container(form: Format) -> Container:
    return "csv" if form == "csv" else "jsonl"


def count(
    db: sa.Connection, project: Project, form: Format, split: Split | None, only: Filter, by_consensus: bool, up_to: int
) -> int:
    """Of the judgments that an export would draw on or, for `items`, of the prompts."""
    _check(form, only, by_consensus)
    if form == "items":
        return item_rows.count_prompts(db, project.id, split, up_to=up_to)
    wanted = filters.conditions(db, project, split, only, in_order=False) + _labels(form, by_consensus)
    return filters.count(db, project, wanted, up_to=up_to)


def export(
    database: Database,
    project: Project,
    form: Format,
    split: Split | None = None,
    *,
    container: Container | None = None,
    only: Filter = EVERYTHING,
    by_consensus: bool = False,
    on_rows: Callable[[int], object] = lambda count: None,
) -> Iterator[bytes]:
    """The file's pieces. A filter that cannot be right is refused here, before the first of them is asked for."""
    _check(form, only, by_consensus)
    with database.read() as db:
        wanted = filters.conditions(db, project, split, only)
    wanted += _labels(form, by_consensus)
    days = {"since": only.since and str(only.since), "until": only.until and str(only.until)}
    filtered = {"split": split, **days, "annotators": list(only.annotators) or None, "origin": only.origin}
    audit.record_reading(database, "data_exported", project.id, format=form, **filtered)
    read: Reader
    columns = writing.COLUMNS[form]
    records = partial(_records, form)
    if form == "items":
        read = partial(item_rows.read, project.id, split)
    elif by_consensus:
        read = partial(consensus.read, project.id, wanted, form not in _PREFERENCES)
        if form != "judgments":
            columns = {name: kind for name, kind in columns.items() if name not in _OF_ONE_VOTE}
            records = partial(_with_counts, form, list(columns))
            columns |= dict.fromkeys(consensus.COUNTS, "integer")
    else:
        read = partial(judged_rows.brief if form in _PREFERENCES else judged_rows.full, project.id, wanted)

    def pieces() -> Iterator[list[Fields]]:
        for rows in batches(database, read):
            # A ranking of k responses gives about k² / 2 records, which would not all fit in memory as text.
            pending = (record for row in rows for record in records(row))
            while piece := list(islice(pending, len(rows))):
                on_rows(len(piece))
                yield piece

    return _contained(container or usual_container(form), columns, pieces())


def _check(form: Format, only: Filter, by_consensus: bool) -> None:
    if form == "items" and (by_consensus or only.since or only.until or only.annotators or only.origin):
        raise UserError("Items are exported without verdicts, so only the split can be chosen. Clear the rest.")


def _labels(form: Format, by_consensus: bool) -> filters.Conditions:
    """Answers to gold items only test annotators, so only the full record has them."""
    return [judgments.c.purpose != "gold"] if by_consensus or form != "judgments" else []


def _contained(container: Container, columns: dict[str, Kind], pieces: Iterable[list[Fields]]) -> Iterator[bytes]:
    if container == "jsonl":
        return map(writing.json_lines, pieces)
    from rankwell.formats import table_writing

    return (table_writing.csv_pieces if container == "csv" else table_writing.parquet_pieces)(columns, pieces)


def _records(form: Format, row: Row) -> list[Fields]:
    if form in ("judgments", "items"):
        return [writing.own_record(row)]
    vote, responses = row.vote, row.responses
    assert vote
    if form == "csv":
        return [writing.table_record(row, vote, *pair) for pair in _sides(vote.verdict, len(vote.shown or responses))]
    said = comparisons(vote.shown or range(len(responses)), vote.verdict.ranks, vote.verdict.best)
    record = _PREFERENCES[form]
    return [record(row, vote, responses[won].text, responses[lost].text) for won, lost, tie in said if not tie]


def _with_counts(form: Format, names: list[str], row: Row) -> list[Fields]:
    return [{name: record[name] for name in names} | row.metadata for record in _records(form, row)]


def _sides(verdict: Verdict, shown: int) -> list[tuple[int, int, str]]:
    """Each two places that were compared, the earlier first, and the winner."""
    if verdict.ranks is None and verdict.best is None:
        return [(a, b, "all bad") for a, b in combinations(range(shown), 2)]
    said = comparisons(range(shown), verdict.ranks, verdict.best)
    return sorted(
        (min(won, lost), max(won, lost), "tie" if tie else "a" if won < lost else "b") for won, lost, tie in said
    )
