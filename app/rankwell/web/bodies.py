"""What the annotation page and the API both send."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from rankwell.core.columns import MAX_ID
from rankwell.formats.rows import Strength, Verdict

LeaseId = Annotated[int, Field(ge=1, le=MAX_ID)]


class Body(BaseModel):
    """Strict, since `true` taken for 1, or a misspelt field passed over, would be a wrong label."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class OnLease(Body):
    lease: LeaseId


class Skip(OnLease):
    flag: str | None = None


class Submission(OnLease):
    ranks: list[Annotated[int, Field(le=1_000_000)]] | None = None
    best: int | None = None
    all_bad: bool = False
    strength: Strength | None = None
    ratings: list[float | None] | None = None
    note: str | None = None
    seconds: Annotated[float, Field(ge=0)] | None = None

    def verdict(self) -> Verdict:
        return Verdict(self.ranks, self.best, self.all_bad, self.strength, self.ratings, self.note)
