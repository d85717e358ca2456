"""A project's items with their judgments, for reviewers and managers."""

from collections.abc import Sequence
from typing import Literal

import sqlalchemy as sa

from rankwell.accounts.tables import users
from rankwell.annotation import qualification, queue
from rankwell.annotation.tables import leases
from rankwell.core.columns import Record, constant, unindexed
from rankwell.core.errors import NotFoundError
from rankwell.core.scanning import Scan
from rankwell.judgments.judgments import IS_LABEL, STANDS
from rankwell.judgments.tables import annotators, judgments
from rankwell.projects.projects import Project
from rankwell.projects.tables import IS_WITHDRAWN, items, members, prompts, responses

Show = Literal["all", "waiting", "judged", "flagged", "skipped", "withdrawn"]
Rows = Sequence[Record]

PAGE_SIZE = 50

_ITEMS = sa.select(items, prompts.c.messages, prompts.c.split).join_from(items, prompts)
_JUDGMENTS = sa.select(sa.func.count()).where(judgments.c.item_id == items.c.id, STANDS, IS_LABEL).scalar_subquery()
_FLAGS = sa.select(sa.func.count(leases.c.flag)).where(leases.c.item_id == items.c.id).scalar_subquery()


def search(db: sa.Connection, project: Project, show: Show, words: str, scan: Scan, limit: int) -> Rows:
    """By rising id. Fewer than `limit` are all that there are, unless the scan has paused."""
    matching = sa.select(items.c.id).where(condition(project, show), _mentions(db, words) if words else sa.true())
    stretches = scan.stretches(db, items, project.id)
    if show in ("flagged", "skipped", "withdrawn") and not words:  # indexes name them
        stretches = iter([(items.c.project_id == project.id) & (items.c.id > scan.after)])
    ids: list[int] = []
    while len(ids) < limit and (within := next(stretches, None)) is not None:
        ids += db.scalars(matching.where(within).order_by(items.c.id).limit(limit - len(ids)))
    listed = _ITEMS.add_columns(_JUDGMENTS.label("judgments"), _FLAGS.label("flags"))
    return db.execute(listed.where(items.c.id.in_(ids)).order_by(items.c.id)).all()


def count(db: sa.Connection, project: Project, show: Show) -> int:
    matching = sa.select(sa.func.count()).where(items.c.project_id == project.id, condition(project, show))
    return db.execute(matching).scalar_one()


def item(db: sa.Connection, project: Project, item_id: int) -> Record:
    row = db.execute(_ITEMS.where(items.c.project_id == project.id, items.c.id == item_id)).first()
    if row is None:
        raise NotFoundError("This project has no such item.")
    return row


def judgments_of(db: sa.Connection, item_id: int) -> Rows:
    left_out = annotators.c.left_out_at.is_not(None).label("left_out")
    named = sa.select(judgments, annotators.c.name.label("annotator"), left_out, leases.c.chosen_by).select_from(
        judgments.outerjoin(annotators).outerjoin(leases, leases.c.id == judgments.c.lease_id)
    )
    return db.execute(named.where(judgments.c.item_id == item_id).order_by(unindexed(judgments.c.id))).all()


def skips_of(db: sa.Connection, item_id: int) -> Rows:
    skips = sa.select(annotators.c.name, leases.c.flag, leases.c.shown_at).join_from(leases, annotators)
    its = skips.where(leases.c.item_id == item_id, (leases.c.state == "skipped") | leases.c.flag.is_not(None))
    return db.execute(its.order_by(unindexed(leases.c.id))).all()


def condition(project: Project, show: Show) -> sa.ColumnElement[bool]:
    leased = sa.select(leases.c.item_id).where(leases.c.project_id == project.id).correlate(None)
    match show:
        case "all":
            return sa.true()
        case "withdrawn":
            return IS_WITHDRAWN
        case "waiting":
            return ~items.c.withdrawn & queue.IS_OPEN_TO_VOTES & ((project.overlap > _JUDGMENTS) | (items.c.free > 0))
        case "judged":
            return ~items.c.withdrawn & (_JUDGMENTS > 0)
        case "flagged":
            return ~items.c.withdrawn & items.c.id.in_(leased.where(leases.c.flag.is_not(None)))
        case "skipped":
            stuck = queue.IS_ASKED & ~_someone_may_yet_judge(project)
            return ~items.c.withdrawn & items.c.id.in_(leased.where(leases.c.state == constant("skipped"))) & stuck


def _someone_may_yet_judge(project: Project) -> sa.Exists:
    """Whether an active annotator on the team has neither judged nor skipped the item."""
    done = (
        sa.select(leases.c.id)
        .join(annotators)
        .where(
            leases.c.item_id == items.c.id, annotators.c.name == users.c.name, leases.c.state.in_(["judged", "skipped"])
        )
        .correlate(items, users)
    )
    barred = sa.select(annotators.c.name).where(annotators.c.project_id == project.id, qualification.is_barred(project))
    team = sa.select(users.c.id).join(members).where(members.c.project_id == project.id, members.c.role == "annotator")
    return team.where(users.c.active, users.c.name.not_in(barred), ~done.exists()).exists()


def _mentions(db: sa.Connection, words: str) -> sa.ColumnElement[bool]:
    """Scalar subqueries rather than EXISTS, which PostgreSQL may answer by reading every text once."""
    is_sqlite = db.dialect.name == "sqlite"

    def holds(text: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        if any(not letter.isascii() and letter.lower() != letter.upper() for letter in words):
            return text.icontains(words, autoescape=True)
        # Only ASCII's letter case matters, which both databases fold several times as fast.
        if is_sqlite:
            return text.contains(words, autoescape=True)
        return text.collate("C").icontains(words, autoescape=True)

    unnest = sa.func.json_each if is_sqlite else sa.func.json_array_elements
    message = unnest(prompts.c.messages).table_valued(sa.column("value", sa.JSON))
    in_message = sa.select(constant(1)).select_from(message).where(holds(message.c.value["content"].as_string()))
    in_prompt = sa.select(prompts.c.id).where(prompts.c.id == items.c.prompt_id, in_message.exists())
    in_response = sa.select(responses.c.id).where(responses.c.prompt_id == items.c.prompt_id, holds(responses.c.text))
    found = (query.limit(constant(1)).scalar_subquery().is_not(None) for query in (in_prompt, in_response))
    return sa.or_(items.c.external_id == words, *found)
