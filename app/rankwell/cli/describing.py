"""A project's report, in sentences."""

from collections.abc import Iterator
from typing import Any

NO_MODEL = "There is no model yet. `rankwell train` makes one."

_DECISIONS = {
    "first": "went live: no version was live, and its validation loss is below a constant model's",
    "no_worse": "went live: its validation loss is no worse than that of the version it replaced",
    "live_unreadable": "went live: the files of the version it replaced could not be read",
    "worse": "did not go live: its validation loss is worse than the live version's",
    "no_better_than_chance": "did not go live: it does no better than chance on validation",
    "no_validation": "did not go live: there are no validation preferences to check it with yet",
    "live_pinned": "did not go live: it earned that, but the live version was pinned",
    "live_changed": "did not go live: the live version was changed during its run",
}
_LEFT_OUT = {  # the other reasons' names say enough
    "annotator": "by an annotator who is left out",
    "judged_again": "judged again",
    "model_labelled_test": "model-labelled test",
    "settling": "held-out tie-breaks and reviews",
}
_VERDICTS = {"better": "better", "worse": "worse", "unclear": "cannot tell yet"}
_ACCURACY = (
    "{accuracy:.1%} (95% interval {low:.1%} to {high:.1%}) on {pairs:,} pairs; "
    "the longer response wins {length_baseline:.1%}."
)


def sentences(report: dict[str, Any]) -> Iterator[str]:
    if report["synthetic"]:
        yield "This is the sample project: its data is synthetic and model-labelled."
    if report["version"] is None:
        yield NO_MODEL
    else:
        yield from _of_version(report)
    if report["agreement"]["alpha"] is not None:
        yield "Annotators' agreement: alpha {alpha:.3f} on {items:,} items.".format_map(report["agreement"])


def of_set(name: str, result: dict[str, Any] | None) -> str:
    if result is None:
        return f"{name}: not scored."
    figures = _accuracy(result["test"]) if result["test"] else "no pair is left to test on."
    left_out = f" {result['left_out']:,} pairs are left out, as their prompts are in train or validation."
    return f"{name}: {figures}{left_out * bool(result['left_out'])}"


def _of_version(report: dict[str, Any]) -> Iterator[str]:
    if report["live"] and report["promoted_by"]:
        yield f"Version {report['version']} was made live by hand."
    else:
        yield f"Version {report['version']} {_DECISIONS[report['decision']]}."
    if missing := report["missing_test_prompts"]:
        yield f"Too little test data to report accuracy: it needs {missing} more judged test prompts."
    else:
        yield f"Test accuracy {_accuracy(report['test'])}"
    if comparison := report["comparison"]:
        points = (100 * comparison[name] for name in ("value", "low", "high"))
        figures = "{:+.1f} points ({:+.1f} to {:+.1f})".format(*points)
        verdict = _VERDICTS[comparison["verdict"]]
        yield f"Against version {comparison['other']}: {verdict}, {figures} on the same {comparison['n']:,} pairs."
    yield from (of_set(name, result) for name, result in report["sets"].items())
    data = report["data"]
    parts = [f"{count:,} {split}" for split, count in data["used"].items()]
    parts += [f"{count:,} left out ({_LEFT_OUT.get(why, why)})" for why, count in data["left_out"].items()]
    yield f"{data['total']:,} preferences = {' + '.join(parts)}."


def _accuracy(test: dict[str, Any]) -> str:
    return _ACCURACY.format_map(test) + (" This rests on model labels." if test["model_labelled"] else "")
