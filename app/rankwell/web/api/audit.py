"""The audit log, by program."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from pydantic import BeforeValidator, Field

from rankwell.accounts import audit_search
from rankwell.accounts.audit import Kind, Via
from rankwell.accounts.audit_search import Filter
from rankwell.web.access import Admin
from rankwell.web.api.paging import Page, Paged
from rankwell.web.bodies import Day, Reply

router = APIRouter()

AnyKind = Annotated[Kind | None, BeforeValidator(lambda kind: kind or None)]  # as a form sends it


class AuditEvent(Reply):
    id: int
    at: datetime
    kind: Kind
    actor: str | None = Field(description="The user who acted, or null for a command, a worker or a stranger.")
    via: Via
    address: str = Field(description="The client's; for a command or a worker, the system's `user@host`.")
    project: str | None
    subject: str | None = Field(description="The user whose account or role it concerns.")
    details: dict[str, Any]


async def _filter(
    kind: AnyKind = None,
    user: Annotated[str | None, Query(description="Who acted, or whom it concerns.")] = None,
    project: str | None = None,
    since: Annotated[Day, Query(description="The first day, in UTC.")] = None,
    until: Annotated[Day, Query(description="The last day, which is included.")] = None,
) -> Filter:
    return Filter(kind, user, project, since, until)


Wanted = Annotated[Filter, Depends(_filter)]


@router.get("/audit")
def list_events(visit: Admin, wanted: Wanted, window: Paged) -> Page[AuditEvent]:
    """Newest first."""
    with visit.db.read() as db:
        found = audit_search.search(db, wanted, window.limit + 1, window.cursor)
    return window.page(found, lambda event: event.id, AuditEvent.model_validate)
