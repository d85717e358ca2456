"""Whether the votes that a measurement rests on have changed, found in a small part of the time that counting takes."""

import importlib.metadata

import sqlalchemy as sa

from rankwell.core.columns import digest
from rankwell.judgments.judgments import STANDS
from rankwell.judgments.tables import annotators, judgments
from rankwell.projects.tables import items


def of_project(db: sa.Connection, project_id: int) -> str:
    """It must cover all that `figures.measure` reads.

    Texts never change, nor does a judgment but for being superseded. No id is used twice, so the same newest id and
    the same count mean the same judgments.
    """
    is_marked = items.c.withdrawn | items.c.gold | items.c.rejudged_at.is_not(None)
    queries = [
        sa.select(sa.func.max(judgments.c.id), sa.func.count()),
        sa.select(*judgments.c["id", "superseded_at"]).where(~STANDS),
        sa.select(*items.c["id", "withdrawn", "gold", "gold_import_id", "rejudged_at"]).where(is_marked),
        sa.select(*annotators.c["id", "left_out_at"]),
    ]
    state = [sorted(map(tuple, db.execute(query.filter_by(project_id=project_id)))) for query in queries]
    return digest([importlib.metadata.version("rankwell"), state]).hex()  # another release may count another way
