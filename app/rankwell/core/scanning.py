"""Going through a project's rows a stretch at a time, for conditions that no index serves."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

STRETCH = 1_000  # rows


@dataclass
class Scan:
    """One that pauses is taken up by another, which is given where it stopped and the ids that it found."""

    after: int = 0
    found: Sequence[int] = ()
    seconds: float = math.inf  # then it pauses, at the end of a stretch
    paused_at: int | None = None
    share: float = 0  # of the project's ids, up to the pause

    def stretches(self, db: sa.Connection, rows: sa.Table, project_id: int) -> Iterator[sa.ColumnElement[bool]]:
        """A condition for each, by rising id."""
        deadline, after = time.monotonic() + self.seconds, self.after
        ours = rows.c.project_id == project_id
        ids = sa.select(rows.c.id).where(ours).limit(1)
        if self.found:
            yield ours & rows.c.id.in_(self.found)
        while last := db.scalar(ids.where(rows.c.id > after).order_by(rows.c.id).offset(STRETCH - 1)):
            yield ours & (rows.c.id > after) & (rows.c.id <= last)
            after = last
            if time.monotonic() >= deadline:
                first, final = (db.scalar(ids.order_by(way)) or 0 for way in (rows.c.id, rows.c.id.desc()))
                self.paused_at, self.share = last, (last - first) / max(1, final - first)
                return
        yield ours & (rows.c.id > after)
