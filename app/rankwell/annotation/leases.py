"""Leases: one annotator's timed hold on an item. Every function that writes needs the project's lock."""

from dataclasses import dataclass, fields
from datetime import datetime, timedelta

import sqlalchemy as sa

from rankwell.annotation import picking, queue
from rankwell.annotation.tables import TESTS, ChosenBy, LeaseState, leases
from rankwell.core.columns import constant, now, unindexed
from rankwell.core.errors import NotFoundError
from rankwell.formats.rows import Message
from rankwell.judgments import annotators
from rankwell.judgments.annotators import Annotator
from rankwell.projects.projects import Project
from rankwell.projects.tables import items, prompts, responses


@dataclass(frozen=True, slots=True)
class Lease:
    id: int
    item_id: int
    state: LeaseState
    shown: list[int]
    shown_at: datetime
    guidelines_version: int | None
    sent_again: bool
    chosen_by: ChosenBy

    @property
    def is_test(self) -> bool:
        return self.chosen_by in TESTS


@dataclass(frozen=True, slots=True)
class Shown:
    """All that an annotator may know of an item."""

    lease: int
    prompt: list[Message]
    responses: list[str]
    cut_off: list[bool]  # by the token limit


_COLUMNS = [leases.c[field.name] for field in fields(Lease)]
_IS_OPEN = leases.c.state == constant("open")
_MINE = leases.c.annotator_id == sa.bindparam("annotator")
_BY_ID = sa.select(*_COLUMNS).where(leases.c.id == sa.bindparam("lease"), _MINE)
_MINE_OR_OVERDUE = sa.union_all(
    sa.select(leases.c.annotator_id, leases.c.item_id).where(_IS_OPEN, _MINE),
    sa.select(leases.c.annotator_id, leases.c.item_id).where(
        _IS_OPEN, leases.c.project_id == sa.bindparam("project"), leases.c.expires_at < sa.bindparam("now")
    ),
)
_INSERT = leases.insert().returning(leases.c.id)
_UPDATE = leases.update().where(leases.c.id == sa.bindparam("lease"))
_RENEW = leases.update().where(leases.c.item_id == sa.bindparam("item"), _MINE).returning(*_COLUMNS)
_PROMPT_ONCE = sa.case((responses.c.id == sa.bindparam("first"), prompts.c.messages)).label("prompt")
_TEXTS = (
    sa.select(responses.c.id, responses.c.text, responses.c.cut_off, _PROMPT_ONCE)
    .join_from(responses, prompts)
    .where(responses.c.id.in_(sa.bindparam("ids", expanding=True)))
)


def take(db: sa.Connection, project: Project, annotator: Annotator) -> Lease | None:
    """The annotator's open lease, or else a new one; None when nothing is left for them now."""
    if project.state != "active":
        return None
    held = db.execute(_MINE_OR_OVERDUE, {"project": project.id, "annotator": annotator.id, "now": now()}).all()
    if overdue := {row.annotator_id for row in held} - {annotator.id}:
        release(db, project.id, leases.c.annotator_id.in_(overdue))
    for row in held:
        if row.annotator_id == annotator.id:
            return renew(db, project, annotator, row.item_id)
    if (pick := picking.choose(db, project, annotator)) is None:
        return None
    item, chosen_by, shown = pick
    if chosen_by not in TESTS:
        queue.fill_slots(db, [item.id])
    if item.lease_state:  # they let it expire, and it may be wanted for another reason by now
        reason = leases.update().filter_by(item_id=item.id, annotator_id=annotator.id).values(chosen_by=chosen_by)
        db.execute(reason.where(leases.c.chosen_by != "model") if chosen_by == "random" else reason)
        return renew(db, project, annotator, item.id)
    moment = now()
    sent_again = item.rejudged_at is not None
    lease_id = db.execute(
        _INSERT,
        {
            "project_id": project.id,
            "item_id": item.id,
            "annotator_id": annotator.id,
            "shown": shown,
            "sent_again": sent_again,
            "chosen_by": chosen_by,
        }
        | _opening(project, moment),
    ).scalar_one()
    return Lease(lease_id, item.id, "open", shown, moment, project.guidelines_version, sent_again, chosen_by)


def renew(db: sa.Connection, project: Project, annotator: Annotator, item_id: int) -> Lease:
    """Open the annotator's lease on the item afresh, in the same order. The caller sees to the slot."""
    return Lease(*db.execute(_RENEW, {"item": item_id, "annotator": annotator.id} | _opening(project, now())).one())


def release(db: sa.Connection, project_id: int, which: sa.ColumnElement[bool]) -> None:
    """Expire the open leases that match, and give their slots back."""
    ours = unindexed(leases.c.project_id) == project_id  # or SQLite would read every lease that the project has had
    expire = leases.update().where(_IS_OPEN, ours, which).values(state="expired")
    expired = db.execute(expire.returning(leases.c.item_id, leases.c.chosen_by)).all()
    queue.free_slots(db, project_id, [row.item_id for row in expired if row.chosen_by not in TESTS])


def release_held_by(db: sa.Connection, project_id: int, name: str) -> None:
    if annotator := annotators.find(db, project_id, name):
        release(db, project_id, leases.c.annotator_id == annotator.id)


def own(db: sa.Connection, annotator: Annotator | None, lease_id: int) -> Lease:
    row = db.execute(_BY_ID, {"lease": lease_id, "annotator": annotator.id}).first() if annotator else None
    if row is None:
        raise _gone(lease_id)
    return Lease(*row)


def is_withdrawn(db: sa.Connection, lease: Lease) -> bool:
    return bool(db.scalar(sa.select(items.c.withdrawn).where(items.c.id == lease.item_id)))


def close(db: sa.Connection, lease: Lease, state: LeaseState, flag: str | None = None) -> None:
    db.execute(_UPDATE, {"lease": lease.id, "state": state} | ({"flag": flag} if flag else {}))


def show(db: sa.Connection, lease: Lease) -> Shown:
    rows = {row.id: row for row in db.execute(_TEXTS, {"ids": lease.shown, "first": lease.shown[0]})}
    if len(rows) < len(lease.shown):
        raise _gone(lease.id)
    ordered = [rows[response_id] for response_id in lease.shown]
    return Shown(lease.id, ordered[0].prompt, [row.text for row in ordered], [row.cut_off for row in ordered])


def _gone(lease_id: int) -> NotFoundError:
    return NotFoundError("You hold no lease %(lease)s in this project. Its item may have been erased.", lease=lease_id)


def _opening(project: Project, moment: datetime) -> dict[str, object]:
    return {
        "state": "open",
        "shown_at": moment,
        "expires_at": moment + timedelta(minutes=project.lease_minutes),
        "guidelines_version": project.guidelines_version,
        "flag": None,
    }
