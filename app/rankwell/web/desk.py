"""An annotator at work, within one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import sqlalchemy as sa

from rankwell.annotation import leases, submit
from rankwell.annotation.leases import Lease
from rankwell.judgments import annotators
from rankwell.judgments.annotators import Annotator
from rankwell.projects.projects import Project
from rankwell.web.access import ProjectVisit
from rankwell.web.bodies import Skip, Submission


class Desk(NamedTuple):
    db: sa.Connection
    project: Project
    annotator: Annotator

    def take(self) -> Lease | None:
        return leases.take(*self)

    def own(self, lease_id: int) -> Lease:
        return leases.own(self.db, self.annotator, lease_id)

    def judge(self, body: Submission) -> submit.Receipt:
        return submit.judge(*self, self.own(body.lease), body.verdict(), body.seconds)

    def skip(self, body: Skip) -> None:
        submit.skip(self.db, self.project, self.own(body.lease), body.flag)


@contextmanager
def desk_of(visit: ProjectVisit) -> Iterator[Desk]:
    with visit.write() as (db, project):
        yield Desk(db, project, annotators.enrol(db, project.id, visit.user.name))
