"""Label Studio's JSON export of a Pairwise project.

A task's data has the names that its project gave, and the export does not say which was on the left. So each
annotation becomes a row of a table, for a mapping to read.
"""

from collections.abc import Iterator
from typing import Any

from rankwell.formats import limits, values
from rankwell.formats.columns import field_named
from rankwell.formats.rows import RowError

Record = dict[str, Any]

_VERDICTS = ("chosen", "rejected", "ranks", "best")


def matches(record: Record) -> bool:
    return "annotations" in record and isinstance(record.get("data"), dict) and "prompt" not in record


def flatten(task: Record) -> Iterator[Record]:
    annotations = _objects("annotations", task["annotations"] or [])
    if len(annotations) > limits.EARLIER_VOTES:
        raise RowError("A task may have up to %(limit)s annotations. Split it.", limit=limits.EARLIER_VOTES)
    votes = [vote for one in annotations if not one.get("was_cancelled") and (vote := _vote(one))]
    # Whatever the texts were called, it is the annotation that says which is better.
    data = {
        f"data.{name}" if votes and field_named(name) in _VERDICTS else name: one for name, one in task["data"].items()
    }
    for vote in votes or [{"selected": None, "annotator": None, "created_at": None, "seconds": None}]:
        yield data | vote


def _vote(annotation: Record) -> Record | None:
    results = _objects("result", annotation.get("result") or [])
    picks = [result.get("value") for result in results if result.get("type") == "pairwise"]
    if len(picks) > 1 or (results and not picks):
        raise RowError("An annotation must hold exactly one Pairwise result. Export this project as CSV, and map that.")
    selected = picks[0].get("selected") if picks and isinstance(picks[0], dict) else None
    if selected in (None, "none"):
        return None
    person = annotation.get("completed_by")
    return {
        "selected": selected,
        "annotator": person.get("email") or person.get("id") if isinstance(person, dict) else person,
        "created_at": annotation.get("created_at"),
        "seconds": annotation.get("lead_time"),
    }


def _objects(field: str, value: object) -> list[Record]:
    entries = values.items(field, value)
    if not all(isinstance(entry, dict) for entry in entries):
        raise RowError("Each entry of %(field)s must be an object.", field=field)
    return entries
