"""A project's items, by program."""

from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Query
from pydantic import Field

from rankwell.annotation import removal
from rankwell.annotation.tables import ChosenBy
from rankwell.core import text
from rankwell.core.columns import Record
from rankwell.core.scanning import Scan
from rankwell.formats.rows import Split, Strength
from rankwell.judgments.tables import Origin, Purpose
from rankwell.projects.projects import Project
from rankwell.projects.texts import responses_by_id
from rankwell.reports import browsing
from rankwell.reports.browsing import Show
from rankwell.web.access import Manager, Reviewer, RowId
from rankwell.web.api.figures import Message, StoredResponse
from rankwell.web.api.paging import Page, Paged
from rankwell.web.bodies import Body, Reply
from rankwell.web.looking import MAX_SEARCH

router = APIRouter(prefix="/projects/{project}/items")


class _Item(Reply):
    id: int
    external_id: str | None = Field(description="The `id` that its file gave it.")
    prompt: list[Message]
    split: Split
    gold: bool
    reviewed: bool
    withdrawn: bool
    metadata: dict[str, Any] | None


class ListedItem(_Item):
    response_count: int
    judgment_count: int = Field(description="Without those that were taken back.")
    flag_count: int


class Judgment(Reply):
    shown: list[int] = Field(description="The item's responses that were judged, counted from 0.")
    ranks: list[int] | None = Field(description="One for each entry of `shown`. 1 is best.")
    best: int | None = Field(description="An index into `shown`.")
    all_bad: bool
    strength: Strength | None
    ratings: list[float | None] | None = Field(description="One for each entry of `shown`.")
    note: str | None
    annotator: str | None
    origin: Origin
    purpose: Purpose
    chosen_by: ChosenBy | None = Field(description="Why its annotator was given this item; null if it was imported.")
    left_out: bool = Field(description="Its annotator is left out, so it counts nowhere.")
    surplus: bool
    seconds: float | None
    guidelines_version: int | None
    created_at: datetime
    superseded_at: datetime | None = Field(description="When it was taken back.")


class ItemSkip(Reply):
    annotator: str
    flag: str | None
    shown_at: datetime


class Item(_Item):
    responses: list[StoredResponse]
    judgments: list[Judgment]
    skips: list[ItemSkip]


class ItemChange(Body):
    withdrawn: bool


@router.get("")
def list_items(
    visit: Reviewer,
    window: Paged,
    show: Show = "all",
    q: Annotated[str, Query(description="Words in a prompt or a response, or an `external_id`.")] = "",
) -> Page[ListedItem]:
    """Oldest first."""
    words, scan = text.checked(q, MAX_SEARCH), Scan(window.cursor or 0)
    with visit.db.snapshot() as db:
        found = browsing.search(db, visit.project, show, words, scan, window.limit + 1)
    return window.page(found, lambda row: row.id, _listed)


@router.get("/{item_id}")
def read_item(visit: Reviewer, item_id: RowId) -> Item:
    with visit.db.snapshot() as db:
        return described(db, visit.project, item_id)


@router.patch("/{item_id}")
def withdraw_or_restore_item(visit: Manager, item_id: RowId, body: ItemChange) -> Item:
    """A withdrawn item keeps its judgments, and is left out of the queue, of runs and of exports."""
    with visit.write() as (db, project):
        removal.set_withdrawn(db, browsing.item(db, project, item_id), body.withdrawn)
        return described(db, project, item_id)


@router.delete("/{item_id}", status_code=204)
def erase_item(visit: Manager, item_id: RowId) -> None:
    """Deletes it for good, with its judgments and the texts that no other item uses."""
    with visit.write() as (db, project):
        removal.erase(db, browsing.item(db, project, item_id))


@router.post("/{item_id}/dismiss-flags")
def dismiss_flags(visit: Reviewer, item_id: RowId) -> Item:
    with visit.write() as (db, project):
        removal.dismiss_flags(db, browsing.item(db, project, item_id))
        return described(db, project, item_id)


def _listed(row: Record) -> ListedItem:
    counts = {"response_count": len(row.response_ids), "judgment_count": row.judgments, "flag_count": row.flags}
    return ListedItem.model_validate({**row._mapping, "prompt": row.messages, **counts})


def described(db: sa.Connection, project: Project, item_id: int) -> Item:
    item = browsing.item(db, project, item_id)
    texts = responses_by_id(db, item.response_ids, with_sources=True)
    more = {
        "prompt": item.messages,
        "responses": [texts[response_id] for response_id in item.response_ids],
        "judgments": [
            {**row._mapping, "shown": [item.response_ids.index(response_id) for response_id in row.shown]}
            for row in browsing.judgments_of(db, item.id)
        ],
        "skips": [{**row._mapping, "annotator": row.name} for row in browsing.skips_of(db, item.id)],
    }
    return Item.model_validate({**item._mapping, **more})
