"""Stored figures as the points that `parts/charts.html` draws."""

from collections.abc import Iterable, Mapping
from typing import Any

from rankwell.core.columns import Record
from rankwell.registry.evaluation import TestFigures
from rankwell.registry.versions import Version
from rankwell.reports.report import missing_test_prompts

MOST_VERSIONS = 40

Point = dict[str, Any]


def of_versions(newest_first: list[Version]) -> list[Point]:
    """Each on the pairs of its last test."""
    tested = ((version.number, version.newest_test) for version in reversed(newest_first))
    return [_point(number, test) for number, test in tested if test and not missing_test_prompts(test)]


def of_set(results: Iterable[Record]) -> list[Point]:
    """Those that rest on the same rows as the newest: a pruned version is not scored again when the rows change."""
    tested = [row for row in results if row.result and row.result["test"]][-MOST_VERSIONS:]
    return [_point(row.number, row.result["test"]) for row in tested if row.result["rows"] == tested[-1].result["rows"]]


def of_losses(curve: dict[str, Any] | None) -> dict[str, Any] | None:
    if curve is None:
        return None
    # A loss that was not finite is stored as null.
    lines = {
        name: [{"at": at, "value": loss} for at, loss in curve[name] if loss is not None]
        for name in ("train", "validation")
    }
    return curve | lines if any(lines.values()) else None


def renamed(points: list[Point], names: Mapping[str, str]) -> list[Point]:
    return [point | {"name": names[point["name"]]} for point in points]


def _point(number: int, test: TestFigures) -> Point:
    return {**test, "name": f"v{number}{'*' * test['model_labelled']}", "value": test["accuracy"], "n": test["pairs"]}
