"""The one thing that a project most needs next."""

from dataclasses import dataclass
from typing import Literal

from rankwell.registry.analysis import Figures
from rankwell.registry.versions import Version
from rankwell.reports.progress import Progress
from rankwell.reports.report import missing_test_prompts

ITEMS_PER_TEST_PROMPT = 7
STALE_SHARE = 0.2  # of the judgments, that came after the newest version
MOST_NEW = 20_000  # as far as new judgments are counted
ENOUGH_OVERLAP = 30  # pairs, for the annotators' agreement to bear on advice

Step = Literal[
    "import", "judge", "wait", "train", "retrain", "unpin", "human_labels", "chance", "not_live", "length",
    "guidelines", "more_labels", "use",
]  # fmt: skip


@dataclass(frozen=True)
class Advice:
    step: Step
    count: int = 0  # of items to judge, or of new judgments
    needs_items: bool = False  # more should be judged, and none is waiting


def next_step(
    progress: Progress, version: Version | None, newest: Version | None, analysis: Figures, new: int, is_training: bool
) -> Advice:
    """`version` is the one on the dashboard, and `new` counts the judgments that came after the newest."""
    step, count = _step(progress, version, newest, analysis, new, is_training)
    return Advice(step, count, needs_items=progress.finished_items >= progress.items)


def _step(
    progress: Progress, version: Version | None, newest: Version | None, analysis: Figures, new: int, is_training: bool
) -> tuple[Step, int]:
    if not progress.items:
        return "import", 0
    test = version.newest_test if version else None
    missing = missing_test_prompts(test) * ITEMS_PER_TEST_PROMPT
    if is_training and missing:
        return "wait", 0
    if missing > new:
        return "judge", missing - new
    if not (version and newest):
        return "train", 0
    if not test or missing or (not is_training and new >= min(MOST_NEW, max(1, STALE_SHARE * progress.judgments))):
        return "retrain", new
    return _for_tested(version, newest, analysis), 0


def _for_tested(version: Version, newest: Version, analysis: Figures) -> Step:
    test, agreement, learning = version.newest_test, analysis["agreement"], analysis["learning"]
    assert test
    if version.pinned and newest.decision == "live_pinned" and not newest.live:
        return "unpin"
    if test["model_labelled"]:
        return "human_labels"
    if test["low"] <= 0.5:
        return "chance"
    if not version.live:
        return "not_live"
    if analysis["over_length"]["verdict"] != "better":
        return "length"
    if agreement["pairs"] >= ENOUGH_OVERLAP and agreement["rate"] <= test["accuracy"]:
        return "guidelines"
    return "more_labels" if learning and learning["gain"]["verdict"] == "better" else "use"
