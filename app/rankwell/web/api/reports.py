"""What the dashboard says, by program."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter
from pydantic import Field

from rankwell.registry import versions
from rankwell.registry.tables import Decision
from rankwell.reports import progress
from rankwell.reports.report import report
from rankwell.web.access import Reviewer, VersionQuery
from rankwell.web.api.figures import Comparison, DataAccount, TestFigures, ValidationFigures
from rankwell.web.bodies import Reply

router = APIRouter(prefix="/projects/{project}")


class Agreement(Reply):
    alpha: float | None = Field(description="Krippendorff's, among people.")
    items: int
    rate: float | None
    pairs: int


class Report(Reply):
    """What describes a version is null until there is one."""

    project: str
    synthetic: bool
    version: int | None
    live: bool | None
    pinned: bool | None
    promoted_by: str | None
    decision: Decision | None
    test: TestFigures | None
    missing_test_prompts: int | None = Field(description="How many more the accuracy needs to be worth reading.")
    comparison: Comparison | None
    analysis: dict[str, Any] | None = Field(description="Calibration, length bias, slices, mistakes and learning.")
    sets: dict[str, dict[str, Any] | None] | None = Field(description="The result on each evaluation set.")
    validation: ValidationFigures | None
    data: DataAccount | None
    recipe: dict[str, Any] | None
    agreement: Agreement
    agreement_counted_at: datetime | None = Field(description="Null for just now. A worker counts a large project.")


class AnnotationProgress(Reply):
    items: int
    finished_items: int = Field(description="Those with as many judgments as the overlap asks for.")
    judgments: int
    by_origin: dict[str, int]
    preferences: int
    flagged: int
    skipped: int
    can_train: bool
    counted_at: datetime | None = Field(description="Null for just now. A large project is counted once a minute.")


@router.get("/report")
def read_report(visit: Reviewer, version: VersionQuery = None) -> Report:
    """What `rankwell report --json` prints. By default it is of the live version, or else the newest."""
    with visit.db.snapshot() as db:
        chosen = versions.chosen(db, visit.project, version) if version else versions.current(db, visit.project.id)
        return Report.model_validate(report(db, visit.project, chosen, may_lag=True))


@router.get("/progress")
def read_progress(visit: Reviewer) -> AnnotationProgress:
    return AnnotationProgress.model_validate(progress.of_project(visit.db, visit.project))
