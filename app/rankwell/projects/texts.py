"""Reading stored responses back."""

from collections.abc import Iterable

import sqlalchemy as sa

from rankwell.core.columns import among, unindexed
from rankwell.formats.rows import Response
from rankwell.projects.tables import responses, sources

_IDS_PER_QUERY = 10_000  # both databases limit a statement's parameters
_TEXTS = sa.select(*responses.c["id", "text", "cut_off"])


def responses_by_id(db: sa.Connection, ids: Iterable[int], *, with_sources: bool = False) -> dict[int, Response]:
    wanted = sorted(set(ids))
    found = {}
    for start in range(0, len(wanted), _IDS_PER_QUERY):
        some = wanted[start : start + _IDS_PER_QUERY]
        for response_id, text, cut_off in db.execute(_TEXTS.where(among(responses.c.id, some))).all():
            found[response_id] = Response(text, [], cut_off, {})
        if with_sources:
            theirs = sources.select().where(sources.c.response_id.in_(some))
            for row in db.execute(theirs.order_by(unindexed(sources.c.id))):
                found[row.response_id].sources.append(row.name)
                if row.settings is not None:
                    found[row.response_id].settings[row.name] = row.settings
    return found
