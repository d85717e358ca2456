"""The reviewer's queue and verdicts, by program."""

from fastapi import APIRouter
from pydantic import Field

from rankwell.annotation import reviews
from rankwell.core.scanning import Scan
from rankwell.formats.rows import Split, Verdict
from rankwell.reports import browsing, review_queue
from rankwell.reports.review_queue import Entry, Kind
from rankwell.web.access import Reviewer, RowId
from rankwell.web.api.figures import Message
from rankwell.web.api.items import Item, described
from rankwell.web.api.paging import Page, Paged
from rankwell.web.bodies import Body, Rank, Reply

router = APIRouter(prefix="/projects/{project}")


class Waiting(Reply):
    id: int = Field(description="The item's.")
    prompt: list[Message]
    split: Split
    votes: tuple[int, int] | None = Field(description="For and against: in its closest dispute, or a gold answer.")
    doubt: float | None = Field(description="How confidently a model that did not learn its label contradicts it.")


class Review(Body):
    ranks: list[Rank] | None = Field(None, description="One for each of the item's responses. 1 is best.")
    best: int | None = Field(None, description="Instead of `ranks`: the best response, counted from 0.")
    all_bad: bool = False
    note: str | None = Field(None, description="On a gold item, the explanation that the qualification round shows.")


class Gold(Body):
    gold: bool


@router.get("/review")
def list_review_queue(visit: Reviewer, window: Paged, show: Kind = "disputed") -> Page[Waiting]:
    """Disagreements, flags, likely label errors (the likeliest first), or the gold items."""
    with visit.db.snapshot() as db:
        found = review_queue.entries(db, visit.project, show, Scan(window.cursor or 0))
        return window.page(found, lambda entry: entry.item.id, _waiting)


@router.put("/items/{item_id}/review")
def review_item(visit: Reviewer, item_id: RowId, body: Review) -> Item:
    """The verdict overrules the item's votes, which are kept, in training and in consensus exports."""
    verdict = Verdict(body.ranks, body.best, body.all_bad, note=body.note)
    with visit.write() as (db, project):
        reviews.settle(db, project, browsing.item(db, project, item_id), visit.user.name, verdict)
        return described(db, project, item_id)


@router.delete("/items/{item_id}/review")
def take_review_back(visit: Reviewer, item_id: RowId) -> Item:
    with visit.write() as (db, project):
        reviews.reopen(db, project, browsing.item(db, project, item_id))
        return described(db, project, item_id)


@router.put("/items/{item_id}/gold")
def set_gold(visit: Reviewer, item_id: RowId, body: Gold) -> Item:
    """Only a reviewed item outside the test split can be made gold. The review is its answer."""
    with visit.write() as (db, project):
        reviews.set_gold(db, project, browsing.item(db, project, item_id), body.gold)
        return described(db, project, item_id)


def _waiting(entry: Entry) -> Waiting:
    return Waiting.model_validate({**entry.item._mapping, "prompt": entry.item.messages, "votes": entry.votes})
