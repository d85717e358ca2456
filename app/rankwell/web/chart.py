"""The geometry of the chart of accuracy over versions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rankwell.registry.versions import Version
from rankwell.reports.report import missing_test_prompts

MAX_POINTS = 40
_LABELS = 10


@dataclass(frozen=True)
class Point:
    """Places are percentages of the plot, from its left and its top."""

    version: Version
    labelled: bool
    x: float
    accuracy: float
    low: float
    high: float
    baseline: float


@dataclass(frozen=True)
class Chart:
    points: list[Point]
    ticks: dict[int, float]  # a percentage, and its place


def accuracy_by_version(versions: Sequence[Version]) -> Chart | None:
    tested = [
        (version, version.test) for version in versions if version.test and not missing_test_prompts(version.test)
    ]
    tested = tested[-MAX_POINTS:]
    if not tested:
        return None
    values = [0.5, *(test[name] for _, test in tested for name in ("low", "high", "length_baseline"))]
    bottom, top = math.floor(min(values) * 10) * 10, math.ceil(max(values) * 10) * 10

    def y(share: float) -> float:
        return round((top - share * 100) / (top - bottom) * 100, 2)

    every = math.ceil(len(tested) / _LABELS)
    points = [
        Point(
            version,
            labelled=(len(tested) - 1 - index) % every == 0,
            x=round((index + 0.5) / len(tested) * 100, 2),
            accuracy=y(test["accuracy"]),
            low=y(test["low"]),
            high=y(test["high"]),
            baseline=y(test["length_baseline"]),
        )
        for index, (version, test) in enumerate(tested)
    ]
    return Chart(points, {tick: y(tick / 100) for tick in range(bottom, top + 1, 10)})
