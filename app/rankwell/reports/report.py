"""The report on a project's model that `rankwell report` and `rankwell train` print."""

from typing import Any

import sqlalchemy as sa

from rankwell.projects.projects import Project
from rankwell.quality import measuring
from rankwell.registry import records, sets
from rankwell.registry.evaluation import ENOUGH_TEST_PROMPTS, TestFigures
from rankwell.registry.versions import Version


def missing_test_prompts(test: TestFigures | None) -> int:
    """How many more judged test prompts the accuracy needs before it is worth reading."""
    return max(0, ENOUGH_TEST_PROMPTS - (test["prompts"] if test else 0))


def report(db: sa.Connection, project: Project, version: Version | None, *, may_lag: bool = False) -> dict[str, Any]:
    """Counting a large project's agreement takes seconds. With `may_lag`, the tick's last count is good enough."""
    counted, counted_at = (
        measuring.current_agreement(db, project.id) if may_lag else (measuring.exact_agreement(db, project.id), None)
    )
    return {
        "project": project.name,
        "synthetic": project.is_sample,
        "version": version and version.number,
        "live": version and version.live,
        "pinned": version and version.pinned,
        "promoted_by": version and version.promoted_by,
        "decision": version and version.decision,
        "test": version and version.newest_test,
        "missing_test_prompts": version and missing_test_prompts(version.newest_test),
        "comparison": version and version.comparison,
        "analysis": version and records.analysis_of(db, version),
        "sets": version and set_results(db, project, version),
        "validation": version and version.validation,
        "data": version and version.data,
        "recipe": version and version.recipe,
        "agreement": counted,
        "agreement_counted_at": counted_at,
    }


def set_results(db: sa.Connection, project: Project, version: Version) -> dict[str, Any]:
    """By the name of each evaluation set; None where the version has not scored it."""
    results = {key: row.result for key, row in sets.results(db, project.id).items()}
    return {stored.name: results.get((stored.id, version.number)) for stored in sets.of_project(db, project.id)}
