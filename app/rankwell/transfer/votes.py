"""Storing the votes of imported rows, each once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

import sqlalchemy as sa

from rankwell.annotation import queue, rejudging
from rankwell.core.columns import digest, now
from rankwell.formats.rows import Vote
from rankwell.judgments import annotators, judgments
from rankwell.judgments.judgments import Judgment
from rankwell.judgments.tables import judgments as judgment_table
from rankwell.projects.catalogue import Entry
from rankwell.projects.projects import Project

_ITEMS_PER_QUERY = 10_000


class Stored(NamedTuple):
    is_new: list[bool]  # for each entry
    preferences: int


@dataclass
class FileSoFar:
    occurrences: Counter[bytes] = field(default_factory=Counter)  # of anonymous votes: two alike in a file are two
    sent_again: set[int] = field(default_factory=set)  # items on which the file itself says which votes are second ones


def store(db: sa.Connection, project: Project, import_id: int, entries: Sequence[Entry], so_far: FileSoFar) -> Stored:
    occurrences = so_far.occurrences
    old_items = {entry.item_id for entry in entries if entry.row.vote and entry.item_id and not entry.adds_item}
    sent_here = rejudging.sent(db, old_items) - so_far.sent_again if old_items else set()
    names = {entry.row.vote.annotator for entry in entries if entry.row.vote and entry.row.vote.annotator}
    named = annotators.enrol_all(db, project.id, names) if names else {}
    # Superseded judgments are known too, so that an old export cannot bring back a verdict that was changed since.
    stored = db.execute(
        sa.select(*judgment_table.c["id", "item_id", "digest", "import_id", "superseded_at"]).where(
            judgment_table.c.item_id.in_(old_items)
        )
    ).all()
    known = {(row.item_id, row.digest) for row in stored}
    replaceable = {(row.item_id, row.digest): row.id for row in stored if row.import_id and not row.superseded_at}
    new: list[Judgment] = []
    unsaved: dict[tuple[int, bytes], Judgment] = {}
    is_new = [False] * len(entries)
    moment = now()
    for index, entry in enumerate(entries):
        vote = entry.row.vote
        if vote is None or entry.item_id is None:
            continue
        annotator_id = named[vote.annotator].id if vote.annotator else None
        unstored = partial(_judgment, project.id, import_id, entry, entry.item_id, annotator_id, moment)
        judgment = unstored(vote)
        if vote.annotator is None:
            alike = judgment.digest + entry.item_id.to_bytes(8)
            occurrences[alike] += 1
            judgment.digest = digest([judgment.digest.hex(), occurrences[alike]])
        if (entry.item_id, judgment.digest) in known:
            continue
        for earlier in map(unstored, entry.row.earlier):
            key = (entry.item_id, earlier.digest)
            if key in replaceable:  # an older export brought it in, before it was taken back
                judgments.supersede(db, replaceable.pop(key))
                queue.free_slots(db, project.id, [entry.item_id])
            elif key in unsaved:
                unsaved[key].superseded_at = earlier.superseded_at
            elif key not in known:
                new.append(earlier)
        if entry.item_id in sent_here:
            judgment.purpose = "re-judge"
        elif vote.rejudged:
            so_far.sent_again.add(entry.item_id)
            replaced = [earlier.superseded_at for earlier in entry.row.earlier if not earlier.rejudged]
            rejudging.mark(db, entry.item_id, (replaced and replaced[-1]) or judgment.created_at)
        known.add((entry.item_id, judgment.digest))
        unsaved[entry.item_id, judgment.digest] = judgment
        is_new[index] = True
        new.append(judgment)
    queue.fill_slots(db, [judgment.item_id for judgment in new if judgment.superseded_at is None])
    return Stored(is_new, judgments.record(db, new))


def remove(db: sa.Connection, project: Project, import_id: int) -> None:
    """Delete an import's judgments, as if it had brought only items. The caller holds the project's lock."""
    of_import = judgment_table.delete().filter_by(project_id=project.id, import_id=import_id)
    removed = db.execute(of_import.returning(judgment_table.c.item_id, judgment_table.c.superseded_at)).all()
    freed = [row.item_id for row in removed if row.superseded_at is None]
    for start in range(0, len(freed), _ITEMS_PER_QUERY):
        queue.free_slots(db, project.id, freed[start : start + _ITEMS_PER_QUERY])
        rejudging.forget_unjudged(db, freed[start : start + _ITEMS_PER_QUERY])


def _judgment(
    project_id: int, import_id: int, entry: Entry, item_id: int, annotator_id: int | None, moment: datetime, vote: Vote
) -> Judgment:
    shown = entry.response_ids if vote.shown is None else [entry.response_ids[place] for place in vote.shown]
    # With no name to tell them apart, a person's vote and a model's are still two votes.
    voter = vote.annotator or [vote.origin == "model"]
    return Judgment(
        project_id=project_id,
        item_id=item_id,
        annotator_id=annotator_id,
        origin="model" if vote.origin == "model" else "imported",
        shown=shown,
        order_known=vote.shown is not None,
        verdict=vote.verdict,
        digest=judgments.vote_digest(voter, shown, vote.verdict),
        purpose="re-judge" if vote.rejudged else "regular",
        import_id=import_id,
        seconds=vote.seconds,
        guidelines_version=vote.guidelines_version,
        surplus=vote.surplus,
        metadata=None if entry.row.metadata == (entry.item_metadata or {}) else entry.row.metadata,
        created_at=vote.created_at or moment,
        superseded_at=vote.superseded_at,
    )
