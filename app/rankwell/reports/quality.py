"""A project's annotators, each with their figures and their standing as it is now."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

import sqlalchemy as sa

from rankwell.core.columns import Record
from rankwell.core.errors import ConflictError, NotFoundError
from rankwell.judgments.annotators import is_reviewer
from rankwell.judgments.tables import annotators
from rankwell.quality import measuring
from rankwell.quality.figures import Couple, Figures, Measurement

FEW_CHECKS = 50  # judgments that gold or the others can check

_STANDING = sa.select(*annotators.c["id", "name", "qualified"], annotators.c.left_out_at.is_not(None).label("left_out"))


class Row(Figures):
    name: str
    left_out: bool
    qualified: bool | None


class Partner(TypedDict):
    """Someone who judged some of the same pairs as an annotator."""

    id: int
    name: str
    pairs: int
    same: float
    kappa: float | None


@dataclass(frozen=True)
class Quality:
    agreement: dict[str, Any]
    rows: dict[int, Row]  # by id; those who need a decision first, then the busiest
    couples: list[Couple]
    counted_at: datetime | None  # unless that was now

    @property
    def flagged(self) -> list[Row]:
        """Those who have not been left out."""
        return [row for row in self.rows.values() if row["flags"] and not row["left_out"]]

    @property
    def hardly_checked(self) -> int:
        """How many of those at work might be guessing without it showing yet."""
        return sum(
            sum(estimate["n"] for estimate in (row["gold"], row["consensus"]) if estimate) < FEW_CHECKS
            for row in self.rows.values()
            if not (row["flags"] or row["left_out"] or row["qualified"] is False)
        )

    def row(self, annotator_id: int) -> Row:
        if annotator_id not in self.rows:
            raise _unknown()
        return self.rows[annotator_id]

    def partners(self, annotator_id: int) -> list[Partner]:
        """Those who share the most come first."""
        return [
            Partner(id=other, name=self.rows[other]["name"], pairs=pairs, same=same, kappa=kappa)
            for first, second, pairs, same, kappa in self.couples
            if annotator_id in (first, second) and (other := first + second - annotator_id) in self.rows
        ]


def of_project(db: sa.Connection, project_id: int) -> Quality | None:
    """Quick at any size, and so None for a large project until the tick has measured it."""
    found, counted_at = measuring.current(db, project_id)
    return _with_standing(db, project_id, found, counted_at) if found else None


def required(db: sa.Connection, project_id: int) -> Quality:
    if (quality := of_project(db, project_id)) is None:
        raise ConflictError("This project is large, so a worker counts its votes. Try again in a minute.")
    return quality


def exact(db: sa.Connection, project_id: int) -> Quality:
    return _with_standing(db, project_id, measuring.exact(db, project_id), None)


def standing(db: sa.Connection, project_id: int, annotator_id: int) -> Record:
    found = db.execute(_STANDING.filter_by(project_id=project_id, id=annotator_id)).first()
    if found is None or is_reviewer(found.name):
        raise _unknown()
    return found


def _with_standing(db: sa.Connection, project_id: int, found: Measurement, counted_at: datetime | None) -> Quality:
    people = {person.id: person for person in db.execute(_STANDING.filter_by(project_id=project_id))}
    rows = [
        Row(**row, name=person.name, left_out=person.left_out, qualified=person.qualified)
        for row in found["annotators"]
        if (person := people.get(row["id"])) and (row["judgments"] or person.left_out or person.qualified is False)
    ]
    rows.sort(key=lambda row: (row["left_out"], not (row["flags"] or row["qualified"] is False), -row["judgments"]))
    return Quality(found["agreement"], {row["id"]: row for row in rows}, found["couples"], counted_at)


def _unknown() -> NotFoundError:
    return NotFoundError("This project has no such annotator.")
