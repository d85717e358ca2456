"""What is waiting for a reviewer, and the gold items that reviewers keep."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import sqlalchemy as sa

from rankwell.annotation import queue
from rankwell.core.columns import Record, constant, unindexed
from rankwell.core.scanning import Scan
from rankwell.judgments.comparisons import comparisons, tally
from rankwell.judgments.judgments import IS_LABEL, IS_TRUSTED, STANDS
from rankwell.judgments.tables import judgments, preferences
from rankwell.projects.projects import Project
from rankwell.projects.tables import items, prompts
from rankwell.quality import gold
from rankwell.reports import browsing

Kind = Literal["disputed", "flagged", "doubted", "gold"]
_Indexed = Literal["flagged", "doubted", "gold"]

_BATCH = browsing.PAGE_SIZE + 1
_ITEMS = sa.select(*items.c["id", "doubt", "free"], *prompts.c["messages", "split"]).join_from(items, prompts)
_VERDICT = judgments.c["item_id", "shown", "ranks", "best", "all_bad"]
_OPPOSITE = preferences.alias()
# Some preference on the item has been given the other way round too. This spares reading the votes that all agree.
_IS_CONTESTED = (
    sa.select(judgments.c.id)
    .join(preferences)
    .join(
        _OPPOSITE,
        (_OPPOSITE.c.chosen_id == preferences.c.rejected_id) & (_OPPOSITE.c.rejected_id == preferences.c.chosen_id),
    )
    .where(judgments.c.item_id == items.c.id)
    .limit(constant(1))
    .scalar_subquery()
    .is_not(None)
)


@dataclass(frozen=True)
class Entry:
    item: Record
    votes: tuple[int, int] | None = None  # for and against: in the closest dispute, or the gold item's answer


def entries(db: sa.Connection, project: Project, kind: Kind, scan: Scan) -> Iterator[Entry]:
    """From the one after the scan's item, read as far as they are asked for. The most doubtful come first."""
    if kind == "disputed":
        return _disputed(db, project, scan)
    return _indexed(db, project, kind, scan.after)


def _disputed(db: sa.Connection, project: Project, scan: Scan) -> Iterator[Entry]:
    slots_filled = project.overlap - items.c.free + sa.case((items.c.extra_vote.is_(None), 0), else_=1)
    has_several = (slots_filled > 1) | items.c.rejudged_at.is_not(None)
    contested = sa.select(items.c.id).where(
        ~items.c.withdrawn, queue.IS_OPEN_TO_VOTES, sa.case((has_several, _IS_CONTESTED), else_=False)
    )
    for within in scan.stretches(db, items, project.id):
        if (ids := db.scalars(contested.where(within)).all()) and (disputes := _disputes(db, ids)):
            found = db.execute(_ITEMS.where(items.c.id.in_(disputes)).order_by(items.c.id)).all()
            yield from (Entry(item, disputes[item.id]) for item in found)


def _indexed(db: sa.Connection, project: Project, kind: _Indexed, after: int) -> Iterator[Entry]:
    while batch := db.execute(_candidates(project, kind, after).limit(_BATCH)).all():
        ids = [item.id for item in batch]
        marks = _marks(db, project, ids) if kind == "gold" else {}
        yield from (Entry(item, marks.get(item.id)) for item in batch)
        after = ids[-1]


def _candidates(project: Project, kind: _Indexed, after: int) -> sa.Select[*tuple[object, ...]]:
    ours = _ITEMS.where(items.c.project_id == project.id, ~items.c.withdrawn)
    ids = sa.select(items.c.id).where(items.c.project_id == project.id).correlate(None)
    # By a list of ids, or the planner would go through the project in order, hoping to fill the page soon.
    later = _ITEMS.where(~items.c.withdrawn, unindexed(items.c.id) > after).order_by(unindexed(items.c.id))
    match kind:
        case "gold":
            return later.where(items.c.id.in_(ids.where(gold.IS_GOLD)))
        case "flagged":
            flagged, skipped = browsing.condition(project, "flagged"), browsing.condition(project, "skipped")
            return later.where(items.c.id.in_(sa.union(ids.where(flagged), ids.where(skipped))))
        case "doubted":
            doubted = ours.where(items.c.doubt.is_not(None), ~items.c.reviewed).order_by(
                items.c.doubt.desc(), items.c.id
            )
            last = items.alias()
            doubt = sa.func.coalesce(sa.select(last.c.doubt).where(last.c.id == after).scalar_subquery(), 2)
            return doubted.where((items.c.doubt < doubt) | ((items.c.doubt == doubt) & (items.c.id > after)))


def _disputes(db: sa.Connection, item_ids: Sequence[int]) -> dict[int, tuple[int, int]]:
    """Items with two responses on which a third of those who took a side, or more, took the other."""
    rows = db.execute(
        sa.select(*_VERDICT).where(judgments.c.item_id.in_(item_ids), STANDS, IS_LABEL).order_by(judgments.c.item_id)
    )
    found = {}
    for item_id, of_item in groupby(rows, key=lambda row: row.item_id):
        votes: dict[tuple[int, int], list[int]] = {}
        for row in of_item:
            tally(votes, comparisons(row.shown, row.ranks, row.best))
        sides = [(max(wins, losses), min(wins, losses)) for wins, _, losses in votes.values()]
        if close := [(more, fewer) for more, fewer in sides if fewer and more <= 2 * fewer]:
            found[item_id] = min(close, key=lambda side: side[0] / side[1])
    return found


def _marks(db: sa.Connection, project: Project, item_ids: Sequence[int]) -> dict[int, tuple[int, int]]:
    """How many got each gold item right, and how many wrong. One without an answer has no entry."""
    answers = gold.answers(db, project.id, item_ids)
    marks = dict.fromkeys(answers, (0, 0))
    given = sa.select(*_VERDICT).where(
        judgments.c.item_id.in_(answers), judgments.c.purpose == "gold", STANDS, IS_TRUSTED
    )
    for row in db.execute(given):
        (right, wrong), is_right = marks[row.item_id], gold.is_right(answers[row.item_id], row)
        marks[row.item_id] = (right + is_right, wrong + (not is_right))
    return marks
