"""Storing judgments. Their preferences are written and removed in the same transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rankwell.core.columns import Record, digest, now
from rankwell.formats.rows import Verdict
from rankwell.judgments.comparisons import comparisons
from rankwell.judgments.tables import Origin, Purpose, judgments, preferences
from rankwell.projects.tables import items

STANDS = judgments.c.superseded_at.is_(None)
IS_REGULAR = judgments.c.purpose == "regular"
# The votes as they stand or, on an item that was sent to be judged again, as they stood then. Needs a join with items.
AS_FIRST_JUDGED = IS_REGULAR & (STANDS | (judgments.c.superseded_at >= items.c.rejudged_at))


@dataclass(slots=True)
class Judgment:
    project_id: int
    item_id: int
    annotator_id: int | None
    origin: Origin
    shown: list[int]
    order_known: bool
    verdict: Verdict
    digest: bytes
    purpose: Purpose = "regular"
    lease_id: int | None = None
    import_id: int | None = None
    seconds: float | None = None
    guidelines_version: int | None = None
    surplus: bool = False
    metadata: dict[str, Any] | None = None
    created_at: datetime = field(default_factory=now)
    superseded_at: datetime | None = None


_VERDICT_FIELDS = [field.name for field in fields(Verdict)]
_OWN_FIELDS = [field.name for field in fields(Judgment) if field.name != "verdict"]
# The digest tells which row is which: asking SQLite for the rows in order would cost a statement each.
_INSERT = judgments.insert().returning(
    judgments.c.id, judgments.c.item_id, judgments.c.digest, judgments.c.superseded_at
)
_INSERT_PREFERENCES = preferences.insert()


def vote_digest(voter: object, shown: Sequence[int], verdict: Verdict) -> bytes:
    """Identifies a voter's verdict on an item, in whatever order its responses were listed."""
    ranks = verdict.ranks
    if verdict.best is not None:  # of two responses, picking one is ranking them
        ranks = [1 if index == verdict.best else 2 if len(shown) == 2 else 0 for index in range(len(shown))]
    ratings = [None if rating is None else float(rating) for rating in verdict.ratings or [None] * len(shown)]
    per_response = sorted(zip(shown, ranks or [0] * len(shown), ratings, strict=True))
    return digest([voter, per_response, verdict.all_bad, verdict.strength, verdict.note])


def record(db: sa.Connection, new: Sequence[Judgment]) -> int:
    """Store the judgments, and return how many preferences they gave."""
    if not new:
        return 0
    values = [
        {name: getattr(judgment, name) for name in _OWN_FIELDS}
        | {name: getattr(judgment.verdict, name) for name in _VERDICT_FIELDS}
        for judgment in new
    ]
    ids = {(row.item_id, row.digest): row.id for row in db.execute(_INSERT, values) if row.superseded_at is None}
    derived = [
        {"judgment_id": ids[judgment.item_id, judgment.digest], "chosen_id": chosen, "rejected_id": rejected}
        for judgment in new
        if judgment.superseded_at is None
        for chosen, rejected, tie in comparisons(judgment.shown, judgment.verdict.ranks, judgment.verdict.best)
        if not tie
    ]
    if derived:
        db.execute(_INSERT_PREFERENCES, derived)
    return len(derived)


def supersede(db: sa.Connection, judgment_id: int) -> None:
    """The judgment is kept, and no longer counts."""
    db.execute(judgments.update().where(judgments.c.id == judgment_id).values(superseded_at=now()))
    db.execute(preferences.delete().where(preferences.c.judgment_id == judgment_id))


def verdict_of(row: Record) -> Verdict:
    return Verdict(*(getattr(row, name) for name in _VERDICT_FIELDS))


def newest_id(db: sa.Connection, project_id: int) -> int:
    return db.scalar(sa.select(sa.func.max(judgments.c.id)).where(judgments.c.project_id == project_id)) or 0


def count_after(db: sa.Connection, project_id: int, judgment_id: int, *, up_to: int | None = None) -> int:
    newer = sa.select(judgments.c.id).where(judgments.c.project_id == project_id, judgments.c.id > judgment_id, STANDS)
    return db.execute(sa.select(sa.func.count()).select_from(newer.limit(up_to).subquery())).scalar_one()
