"""Rows in the shapes that are exported: each shape's columns, and its records as plain values."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import orjson

from rankwell.formats.rows import Response, Row, Vote

Format = Literal["trl", "judgments", "sharegpt", "openai", "csv", "items"]
Container = Literal["jsonl", "csv", "parquet"]
# What a column holds. A `prompt` is `messages` that a CSV cell may give as plain text; `json` has no fixed type.
Kind = Literal[
    "text", "flag", "integer", "number", "time", "integers", "numbers", "json",
    "prompt", "messages", "input", "turn", "turns",
]  # fmt: skip
Fields = dict[str, Any]

_LABELS: dict[str, Kind] = {"split": "text", "origin": "text", "strength": "text"}
COLUMNS: dict[Format, dict[str, Kind]] = {
    "trl": {"prompt": "messages", "chosen": "messages", "rejected": "messages", **_LABELS},
    "sharegpt": {"conversations": "turns", "chosen": "turn", "rejected": "turn", **_LABELS},
    "openai": {"input": "input", "preferred_output": "messages", "non_preferred_output": "messages", **_LABELS},
    "csv": {
        "prompt": "prompt", "response_a": "text", "response_b": "text", "winner": "text", "all_bad": "flag",
        "source_a": "text", "source_b": "text", **_LABELS,
        "annotator": "text", "created_at": "time", "note": "text", "ratings": "numbers", "rejudged": "flag",
        "id": "text", "group": "text", "metadata": "json",
    },
    "judgments": {
        "id": "text", "prompt": "messages", "responses": "json", "ranks": "integers", "best": "integer",
        "all_bad": "flag", "strength": "text", "ratings": "numbers", "note": "text", "shown": "integers",
        "annotator": "text", "origin": "text", "created_at": "time", "seconds": "number", "surplus": "flag",
        "rejudged": "flag", "purpose": "text", "guidelines_version": "integer", "earlier": "json",
        "gold": "flag", "group": "text", "metadata": "json", "split": "text",
    },
    "items": {
        "id": "text", "prompt": "messages", "responses": "json",
        "gold": "flag", "group": "text", "metadata": "json", "split": "text",
    },
}  # fmt: skip

_TIMES = orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z
_LINE = _TIMES | orjson.OPT_APPEND_NEWLINE
_SPEAKERS = {"system": "system", "user": "human", "assistant": "gpt", "tool": "observation"}


def json_lines(records: Iterable[Fields]) -> bytes:
    return b"".join([orjson.dumps(record, option=_LINE) for record in records])


def json_text(value: object) -> str:
    return orjson.dumps(value, option=_TIMES).decode()


def own_record(row: Row) -> Fields:
    """Everything that was recorded, as one of Rankwell's own rows, which reads back as an equal `Row`."""
    fields = {
        "id": row.id,
        "prompt": row.prompt,
        "responses": [_response(response) for response in row.responses] or None,
        **(_vote_fields(row.vote, len(row.responses)) if row.vote else {}),
        "earlier": [_present(_vote_fields(vote, len(row.responses))) for vote in row.earlier] or None,
        "gold": row.gold or None,
        "group": row.group,
        "metadata": row.metadata or None,
    }
    return _present(fields) | {"split": row.split}


def trl_record(row: Row, vote: Vote, chosen: str, rejected: str) -> Fields:
    """Conversational, and with an explicit prompt."""
    return {"prompt": row.prompt, "chosen": _reply(chosen), "rejected": _reply(rejected), **_labels(row, vote)}


def sharegpt_record(row: Row, vote: Vote, chosen: str, rejected: str) -> Fields:
    return {
        "conversations": [{"from": _SPEAKERS[message["role"]], "value": message["content"]} for message in row.prompt],
        "chosen": {"from": "gpt", "value": chosen},
        "rejected": {"from": "gpt", "value": rejected},
        **_labels(row, vote),
    }


def openai_record(row: Row, vote: Vote, chosen: str, rejected: str) -> Fields:
    return {
        "input": {"messages": row.prompt},
        "preferred_output": _reply(chosen),
        "non_preferred_output": _reply(rejected),
        **_labels(row, vote),
    }


def dataset_entry(file_name: str) -> Fields:
    """What LLaMA-Factory's dataset_info.json must say of a `sharegpt` export. Its default tags are the ones written."""
    columns = {"messages": "conversations", "chosen": "chosen", "rejected": "rejected"}
    return {"file_name": file_name, "formatting": "sharegpt", "ranking": True, "columns": columns}


def table_record(row: Row, vote: Vote, a: int, b: int, winner: str) -> Fields:
    """Two of the responses side by side. `a` and `b` count in the order shown."""
    verdict = vote.verdict
    first, second = (row.responses[place if vote.shown is None else vote.shown[place]] for place in (a, b))
    return {
        "prompt": row.prompt,
        "response_a": first.text,
        "response_b": second.text,
        "winner": winner,
        "all_bad": verdict.all_bad,
        "source_a": _sources(first),
        "source_b": _sources(second),
        **_labels(row, vote),
        "annotator": vote.annotator or "",
        "created_at": vote.created_at,
        "note": verdict.note or "",
        "ratings": verdict.ratings and [verdict.ratings[a], verdict.ratings[b]],
        "rejudged": vote.rejudged,
        "id": row.id or "",
        "group": row.group or "",
        "metadata": row.metadata or None,
    }


def _reply(text: str) -> list[Fields]:
    return [{"role": "assistant", "content": text}]


def _labels(row: Row, vote: Vote) -> Fields:
    # Never null: `datasets` takes each column's type from the first rows.
    return {"split": row.split, "origin": vote.origin, "strength": vote.verdict.strength or ""}


def _sources(response: Response) -> str:
    return json_text(response.sources) if len(response.sources) > 1 else "".join(response.sources)


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {field: value for field, value in fields.items() if value is not None}


def _response(response: Response) -> str | dict[str, Any]:
    sources = response.sources
    details = {
        "source": sources[0] if len(sources) == 1 else sources or None,
        "cut_off": response.cut_off or None,
        "settings": response.settings or None,
    }
    return {"text": response.text, **given} if (given := _present(details)) else response.text


def _vote_fields(vote: Vote, count: int) -> dict[str, Any]:
    verdict = vote.verdict
    order = range(count) if vote.shown is None else vote.shown
    return {
        "ranks": _by_response(verdict.ranks, order, count),
        "best": None if verdict.best is None else order[verdict.best],
        "all_bad": verdict.all_bad or None,
        "strength": verdict.strength,
        "ratings": _by_response(verdict.ratings, order, count),
        "note": verdict.note,
        "shown": vote.shown,
        "annotator": vote.annotator,
        "origin": vote.origin,
        "created_at": vote.created_at,
        "seconds": vote.seconds,
        "surplus": vote.surplus or None,
        "rejudged": vote.rejudged or None,
        "purpose": vote.purpose,
        "guidelines_version": vote.guidelines_version,
        "superseded_at": vote.superseded_at,
    }


def _by_response(
    as_shown: Sequence[float | None] | None, order: Sequence[int], count: int
) -> list[float | None] | None:
    if as_shown is None:
        return None
    numbers = dict(zip(order, as_shown, strict=True))
    return [numbers.get(at) for at in range(count)]
