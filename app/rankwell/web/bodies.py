"""JSON bodies: what all have in common, and those that the annotation page and the API both send."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from rankwell.core.columns import MAX_ID
from rankwell.formats.rows import Strength, Verdict

LeaseId = Annotated[int, Field(ge=1, le=MAX_ID)]
Rank = Annotated[int, Field(le=1_000_000)]
# A form sends the fields that were left empty too. And pydantic would take a number for seconds since 1970.
Day = Annotated[date | None, BeforeValidator(lambda day: date.fromisoformat(str(day)) if day else None)]


class Body(BaseModel):
    """Strict, since `true` taken for 1, or a misspelt field passed over, would be a wrong label."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class Reply(BaseModel):
    """Read from a row or a dataclass by the names of its fields, so nothing else of it is sent."""

    model_config = ConfigDict(from_attributes=True)


class OnLease(Body):
    lease: LeaseId


class Skip(OnLease):
    flag: str | None = Field(None, description="A reason to show the item to the reviewers.")


class Submission(OnLease):
    ranks: list[Rank] | None = Field(
        None, description="One for each of the lease's responses. 1 is best, and equal ranks tie."
    )
    best: int | None = Field(None, description="Instead of `ranks`: the best response, counted from 0.")
    all_bad: bool = False
    strength: Strength | None = None
    ratings: list[float | None] | None = Field(None, description="1 to 10, or null, for each response.")
    note: str | None = None
    seconds: Annotated[float, Field(ge=0)] | None = None

    def verdict(self) -> Verdict:
        return Verdict(self.ranks, self.best, self.all_bad, self.strength, self.ratings, self.note)
