"""Which judgments an export takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Literal

import sqlalchemy as sa

from rankwell.core import text
from rankwell.core.columns import constant, unindexed
from rankwell.core.errors import UserError
from rankwell.formats import limits
from rankwell.formats.rows import Split
from rankwell.judgments import annotators
from rankwell.judgments.judgments import IS_TRUSTED, STANDS
from rankwell.judgments.tables import judgments
from rankwell.projects.projects import Project
from rankwell.projects.tables import items, prompts

Origin = Literal["human", "model", "annotated", "imported"]  # `human` is the last two together
Conditions = list[sa.ColumnElement[bool]]

JUDGED = judgments.join(items).join(prompts)


@dataclass(frozen=True)
class Filter:
    """Days are in UTC, and both are included."""

    since: date | None = None
    until: date | None = None
    annotators: Sequence[str] = ()
    origin: Origin | None = None


EVERYTHING = Filter()


def conditions(
    db: sa.Connection, project: Project, split: Split | None, only: Filter, *, in_order: bool = True
) -> Conditions:
    """On `JUDGED`. The caller adds the project, in the way that suits its order of reading."""
    if only.since and only.until and only.since > only.until:
        raise UserError(
            "The first day, %(since)s, is after the last, %(until)s. Swap them.", since=only.since, until=only.until
        )
    wanted: Conditions = [~items.c.withdrawn]
    if split:
        wanted.append(prompts.c.split == split)
    if only.since:
        wanted.append(judgments.c.created_at >= datetime.combine(only.since, time.min, UTC))
    if only.until:
        wanted.append(judgments.c.created_at <= datetime.combine(only.until, time.max, UTC))
    if only.annotators:
        named = [_annotator_id(db, project, name) for name in set(only.annotators)]
        # Their index serves a count, but each batch of an export would sort all of their work.
        wanted.append((unindexed(judgments.c.annotator_id) if in_order else judgments.c.annotator_id).in_(named))
    else:  # those who are left out are exported only by name
        wanted.append(IS_TRUSTED)
    if only.origin:
        origin = judgments.c.origin
        wanted.append(origin != "model" if only.origin == "human" else origin == constant(only.origin))
    return wanted


def count(db: sa.Connection, project: Project, wanted: Conditions, *, up_to: int) -> int:
    matching = sa.select(judgments.c.id).select_from(JUDGED).where(judgments.c.project_id == project.id, STANDS)
    matching = matching.where(*wanted).limit(up_to)
    return db.execute(sa.select(sa.func.count()).select_from(matching.subquery())).scalar_one()


def _annotator_id(db: sa.Connection, project: Project, name: str) -> int:
    annotator = annotators.find(db, project.id, text.checked(name, limits.NAME_CHARACTERS))
    if annotator is None:
        raise UserError("This project has no annotator named “%(name)s”. Check its spelling and case.", name=name)
    return annotator.id
