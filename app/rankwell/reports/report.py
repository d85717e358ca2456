"""The report on a project's model that `rankwell report` and `rankwell train` print."""

from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from rankwell.projects.projects import Project
from rankwell.quality import agreement
from rankwell.registry.evaluation import ENOUGH_TEST_PROMPTS, TestFigures
from rankwell.registry.versions import Version


def missing_test_prompts(test: TestFigures | None) -> int:
    """How many more judged test prompts the accuracy needs before it is worth reading."""
    return max(0, ENOUGH_TEST_PROMPTS - (test["prompts"] if test else 0))


def report(db: sa.Connection, project: Project, version: Version | None) -> dict[str, Any]:
    return {
        "project": project.name,
        "synthetic": project.is_sample,
        "version": version and version.number,
        "live": version and version.live,
        "decision": version and version.decision,
        "test": version and version.newest_test,
        "missing_test_prompts": version and missing_test_prompts(version.newest_test),
        "validation": version and version.validation,
        "data": version and version.data,
        "recipe": version and version.recipe,
        "agreement": asdict(agreement.of_project(db, project.id)),
    }
