"""The command that reads the audit log."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, cast, get_args

import typer

from rankwell.cli.output import AsJson, day_option, print_json, say
from rankwell.core.errors import UserError
from rankwell.core.text import printable

app = typer.Typer()


@app.command()
def audit(
    kind: Annotated[str | None, typer.Option(help="Only this kind of event, such as data_exported.")] = None,
    user: Annotated[str | None, typer.Option(help="Only what this user did, or what concerns them.")] = None,
    project: Annotated[str | None, typer.Option(help="Only this project's, even if it is deleted.")] = None,
    since: Annotated[datetime | None, day_option("Only from this day on, in UTC.")] = None,
    until: Annotated[datetime | None, day_option("Only up to the end of this day.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="The most events to list.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List the audit log's events, newest first."""
    from rankwell.accounts import audit_search
    from rankwell.accounts.audit import Kind
    from rankwell.core.deployment import Deployment

    if kind and kind not in get_args(Kind):
        raise UserError("--kind must be one of %(kinds)s.", kinds=", ".join(get_args(Kind)))
    days = since.date() if since else None, until.date() if until else None
    with Deployment.open().db.read() as db:
        events = audit_search.search(db, audit_search.Filter(cast(Kind | None, kind), user, project, *days), limit)
    if as_json:
        return print_json({"events": [asdict(event) | {"at": event.at.isoformat()} for event in events]})
    for event in events:
        named = {"by": event.actor, "via": event.via, "from": event.address, "project": event.project}
        fields = named | {"user": event.subject} | event.details
        words = [
            f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in fields.items() if value is not None
        ]
        typer.echo(printable(" ".join([f"{event.at:%Y-%m-%d %H:%M:%S}Z", f"{event.kind:19}", *words])))
    if not events:
        say("No event matches.")
