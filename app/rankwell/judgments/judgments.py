"""Storing judgments. Their preferences are written and removed in the same transaction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from rankwell.core import bulk
from rankwell.core.columns import Record, constant, digest, now
from rankwell.formats.rows import Verdict
from rankwell.judgments.comparisons import comparisons
from rankwell.judgments.tables import Origin, Purpose, annotators, judgments, preferences
from rankwell.projects.tables import items

STANDS = judgments.c.superseded_at.is_(None)
_PERSON = annotators.alias()
_LEFT_OUT = sa.select(_PERSON.c.id).where(_PERSON.c.left_out_at.is_not(None))
IS_TRUSTED = sa.func.coalesce(judgments.c.annotator_id, constant(0)).not_in(_LEFT_OUT)
IS_LABEL = IS_TRUSTED & (judgments.c.purpose != "gold")  # an answer to a gold item only tests its annotator
IS_REGULAR = judgments.c.purpose == "regular"
# The votes as they stand or, on an item that was sent to be judged again, as they stood then. Needs a join with items.
FIRST_VOTES = IS_REGULAR & (STANDS | (judgments.c.superseded_at >= items.c.rejudged_at))
AS_FIRST_JUDGED = FIRST_VOTES & IS_TRUSTED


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
_own_values, _verdict_values = attrgetter(*_OWN_FIELDS), attrgetter(*_VERDICT_FIELDS)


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
    names = _OWN_FIELDS + _VERDICT_FIELDS
    rows = [dict(zip(names, _own_values(one) + _verdict_values(one.verdict), strict=True)) for one in new]
    ids = bulk.insert(db, judgments, rows)
    standing = (
        (id, one.shown, one.verdict)
        for id, one in zip(ids, new, strict=True)
        if not one.superseded_at and one.purpose != "gold"
    )
    return _derive(db, standing)


def reinstate(db: sa.Connection, row: Record) -> None:
    """The reverse of `supersede`."""
    db.execute(judgments.update().where(judgments.c.id == row.id).values(superseded_at=None))
    if row.purpose != "gold":
        _derive(db, [(row.id, row.shown, verdict_of(row))])


def _derive(db: sa.Connection, standing: Iterable[tuple[int, list[int], Verdict]]) -> int:
    derived = [
        {"judgment_id": judgment_id, "chosen_id": chosen, "rejected_id": rejected}
        for judgment_id, shown, verdict in standing
        for chosen, rejected, tie in comparisons(shown, verdict.ranks, verdict.best)
        if not tie
    ]
    bulk.insert(db, preferences, derived)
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
    newer = sa.select(judgments.c.id).where(
        judgments.c.project_id == project_id, judgments.c.id > judgment_id, STANDS, IS_LABEL
    )
    return db.execute(sa.select(sa.func.count()).select_from(newer.limit(up_to).subquery())).scalar_one()
