"""Importing a file. Rows are parsed outside any transaction and stored in short ones, so annotators never wait long."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import PurePath
from typing import Any, BinaryIO

import sqlalchemy as sa

from rankwell.annotation import queue
from rankwell.core.columns import Record, now
from rankwell.core.database import Database
from rankwell.core.errors import ConflictError, NotFoundError
from rankwell.formats.reading import read_rows
from rankwell.formats.rows import FileError, Labeller, Row, RowError, Split
from rankwell.projects import catalogue, projects
from rankwell.projects.catalogue import Entry
from rankwell.projects.projects import Project
from rankwell.transfer import votes
from rankwell.transfer.tables import imports

BATCH_ROWS = 500
BATCH_RESPONSES = 5_000
BATCH_CHARACTERS = 8_000_000
PROBLEMS_KEPT = 200


@dataclass
class Counts:
    rows: int = 0
    items: int = 0
    judgments: int = 0
    preferences: int = 0
    duplicates: int = 0  # rows that added nothing
    rejected: int = 0
    waiting: int = 0  # rows with fewer than two responses, which make no item
    kept_split: int = 0  # rows whose prompt is in another split than the one named, or than its group


@dataclass
class Outcome:
    counts: Counts = field(default_factory=Counts)
    import_id: int | None = None  # None while nothing is stored
    problems: list[dict[str, Any]] = field(default_factory=list)
    stopped_by: FileError | None = None


def import_file(
    database: Database,
    project_name: str,
    file: BinaryIO,
    file_name: str,
    *,
    split: Split | None = None,
    origin: Labeller | None = None,
    on_problem: Callable[[int, RowError], None] = lambda line, error: None,
) -> Outcome:
    """The project is created with the first good row. `split` and `origin` overrule what the rows say."""
    outcome = Outcome()
    so_far = votes.FileSoFar()
    project = None

    def good_rows() -> Iterator[Row]:
        try:
            for line, row in read_rows(file):
                outcome.counts.rows += 1
                if isinstance(row, RowError):
                    outcome.counts.rejected += 1
                    on_problem(line, row)
                    if len(outcome.problems) < PROBLEMS_KEPT:
                        outcome.problems.append(row.stored(line))
                    continue
                row.split = split or row.split
                if row.vote and origin:
                    row.vote.origin = origin
                yield row
            if not outcome.counts.rows:
                raise FileError("This file has no rows.")
        except FileError as error:
            outcome.stopped_by = error
            outcome.problems.append(error.stored())

    for batch in _batches(good_rows()):
        project = project or _find_or_create(database, project_name)
        with database.write(project.id) as db:
            project = projects.lock(db, project.id)
            projects.require_unarchived(project)
            if outcome.import_id is None:
                outcome.import_id = _begin(db, project, file_name)
            _store(db, project, outcome.import_id, batch, outcome.counts, so_far)
            _note(db, outcome)
            projects.update(db, project, imported_at=now())
    if outcome.import_id:
        with database.write() as db:
            _note(db, outcome, finished_at=now())
    if outcome.counts.items + outcome.counts.judgments > BATCH_ROWS:
        database.recount()
    return outcome


def recent(db: sa.Connection, project: Project) -> Sequence[Record]:
    return db.execute(imports.select().filter_by(project_id=project.id).order_by(imports.c.id.desc()).limit(20)).all()


def stored(db: sa.Connection, project: Project, import_id: int) -> Record:
    row = db.execute(imports.select().filter_by(project_id=project.id, id=import_id)).first()
    if row is None:
        raise NotFoundError("This project has no such import.")
    return row


def take_back(db: sa.Connection, project: Project, import_id: int) -> None:
    projects.require_unarchived(project)
    counts = stored(db, project, import_id).counts | {"judgments": 0, "preferences": 0}
    votes.remove(db, project, import_id)
    db.execute(imports.update().where(imports.c.id == import_id).values(counts=counts))


def _batches(rows: Iterator[Row]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    responses = characters = 0
    for row in rows:
        batch.append(Entry.of(row))
        responses += len(row.responses)
        characters += sum(len(message["content"]) for message in row.prompt) + sum(len(r.text) for r in row.responses)
        if len(batch) >= BATCH_ROWS or responses >= BATCH_RESPONSES or characters >= BATCH_CHARACTERS:
            yield batch
            batch, responses, characters = [], 0, 0
    if batch:
        yield batch


def _find_or_create(database: Database, name: str) -> Project:
    with suppress(ConflictError), database.write() as db:  # another import has just created it
        return projects.find(db, name) or projects.create(db, name)
    with database.read() as db:
        return projects.named(db, name)


def _begin(db: sa.Connection, project: Project, file_name: str) -> int:
    printable = "".join(character for character in PurePath(file_name).name if character.isprintable())[:200]
    insert = imports.insert().values(project_id=project.id, file_name=printable, counts={}, problems=[])
    return int(db.execute(insert.returning(imports.c.id)).scalar_one())


def _note(db: sa.Connection, outcome: Outcome, **values: object) -> None:
    update = imports.update().where(imports.c.id == outcome.import_id)
    db.execute(update.values(counts=asdict(outcome.counts), problems=outcome.problems, **values))


def _store(
    db: sa.Connection, project: Project, import_id: int, batch: list[Entry], counts: Counts, so_far: votes.FileSoFar
) -> None:
    catalogue.store(db, project, batch, queue.positions_for_new_items(db, project))
    stored_votes = votes.store(db, project, import_id, batch, so_far)
    counts.preferences += stored_votes.preferences
    for entry, adds_vote in zip(batch, stored_votes.is_new, strict=True):
        counts.items += entry.adds_item
        counts.judgments += adds_vote
        counts.duplicates += not (entry.adds_text or entry.adds_item or adds_vote)
        counts.waiting += entry.item_id is None and entry.adds_text
        counts.kept_split += entry.kept_other_split
