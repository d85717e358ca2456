"""Whether a project is too large for a page to count, so that pages read what the tick has counted."""

import sqlalchemy as sa

from rankwell.judgments.tables import judgments
from rankwell.projects.tables import items

LARGE = 20_000  # rows


def is_large(db: sa.Connection, project_id: int, tables: tuple[sa.Table, ...] = (judgments, items)) -> bool:
    beyond = (
        sa.select(rows.c.id).filter_by(project_id=project_id).order_by(rows.c.id).offset(LARGE) for rows in tables
    )
    return any(db.execute(query.limit(1)).first() for query in beyond)
