"""Storing the votes of imported rows, each once."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from rankwell.annotation import queue
from rankwell.core.columns import digest, now
from rankwell.judgments import annotators, judgments
from rankwell.judgments.judgments import Judgment
from rankwell.judgments.tables import judgments as judgment_table
from rankwell.projects.catalogue import Entry
from rankwell.projects.projects import Project


class Stored(NamedTuple):
    is_new: list[bool]  # for each entry
    preferences: int


def store(
    db: sa.Connection, project: Project, import_id: int, entries: Sequence[Entry], occurrences: Counter[bytes]
) -> Stored:
    """`occurrences` counts the anonymous votes met so far in this file: two alike in one file are two votes."""
    names = {entry.row.vote.annotator for entry in entries if entry.row.vote and entry.row.vote.annotator}
    named = annotators.enrol_all(db, project.id, names) if names else {}
    # Superseded judgments are known too, so that an old export cannot bring back a verdict that was changed since.
    earlier = sa.select(judgment_table.c.item_id, judgment_table.c.digest).where(
        judgment_table.c.item_id.in_({entry.item_id for entry in entries if entry.row.vote and not entry.adds_item})
    )
    known = {(row.item_id, row.digest) for row in db.execute(earlier)}
    new: list[Judgment] = []
    is_new = [False] * len(entries)
    moment = now()
    for index, entry in enumerate(entries):
        vote = entry.row.vote
        if vote is None or entry.item_id is None:
            continue
        shown = entry.response_ids if vote.shown is None else [entry.response_ids[place] for place in vote.shown]
        # With no name to tell them apart, a person's vote and a model's are still two votes.
        identity = judgments.vote_digest(vote.annotator or [vote.origin == "model"], shown, vote.verdict)
        if vote.annotator is None:
            alike = identity + entry.item_id.to_bytes(8)
            occurrences[alike] += 1
            identity = digest([identity.hex(), occurrences[alike]])
        if (entry.item_id, identity) in known:
            continue
        known.add((entry.item_id, identity))
        is_new[index] = True
        new.append(
            Judgment(
                project_id=project.id,
                item_id=entry.item_id,
                annotator_id=named[vote.annotator].id if vote.annotator else None,
                origin="model" if vote.origin == "model" else "imported",
                shown=shown,
                order_known=vote.shown is not None,
                verdict=vote.verdict,
                digest=identity,
                import_id=import_id,
                seconds=vote.seconds,
                surplus=vote.surplus,
                metadata=None if entry.row.metadata == (entry.item_metadata or {}) else entry.row.metadata,
                created_at=vote.created_at or moment,
            )
        )
    queue.fill_slots(db, [judgment.item_id for judgment in new])
    return Stored(is_new, judgments.record(db, new))
