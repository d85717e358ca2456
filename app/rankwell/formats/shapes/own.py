"""Rankwell's own rows: a prompt, perhaps its responses, perhaps their ranks or the best of them."""

from typing import Any

from rankwell.formats import limits, values
from rankwell.formats.columns import VERDICT_WORDS, Columns, is_deeper, lower_keys
from rankwell.formats.conversations import read_messages
from rankwell.formats.drafts import Draft
from rankwell.formats.rows import Response, RowError, UnmappedError

_RESPONSE_WORDS = {"response", "responses", "completion", "completions", "candidates", "generations"}


def matches(columns: Columns) -> bool:
    return "prompt" in columns.fields


def read(columns: Columns) -> Draft:
    fields = columns.fields
    prompt = read_messages("prompt", fields.pop("prompt"))
    if "responses" not in fields and (column := columns.other_with_word(_RESPONSE_WORDS)):
        raise UnmappedError(
            "%(column)s seems to hold responses. List them in responses, or move it into metadata.", column=column
        )
    entries = values.items("responses", fields.pop("responses", []))
    check_responses(len(entries))
    draft = Draft(prompt, [_response(entry) for entry in entries])
    if "ranks" in fields or "best" in fields:
        read_choice(draft, fields)
    elif column := columns.other_with_word(VERDICT_WORDS):
        raise UnmappedError(
            "%(column)s looks like a verdict, and which response it favours is never guessed. Give ranks (1 is best)"
            " or best (counted from 0), or move it into metadata.",
            column=column,
        )
    return draft


def check_responses(count: int) -> None:
    if count > limits.RESPONSES:
        raise RowError("responses has more than %(limit)s entries. Split the row.", limit=limits.RESPONSES)


def read_choice(draft: Draft, fields: dict[str, Any]) -> None:
    if "ranks" in fields and "best" in fields:
        raise RowError("This row has both ranks and best. Keep one.")
    if not draft.responses:
        raise UnmappedError("This row has a verdict but no responses. List them in responses.")
    if "ranks" in fields:
        draft.ranks = _ranks(fields.pop("ranks"), len(draft.responses))
    elif "best" in fields:
        draft.best = values.index("best", fields.pop("best"), len(draft.responses))


def _response(entry: object) -> Response:
    if not isinstance(entry, dict):
        return Response(values.text("responses", entry))
    parts = lower_keys(entry)
    text, source = parts.pop("text", None), parts.pop("source", [])
    cut_off, settings = values.flag("responses.cut_off", parts.pop("cut_off", None)), parts.pop("settings", {})
    if parts:
        raise RowError(
            "An entry of responses has %(key)s, but may have only text, source, cut_off and settings. Remove it.",
            key=values.excerpt(next(iter(parts))),
        )
    names = (values.name("responses.source", name) for name in (source if isinstance(source, list) else [source]))
    sources = list(dict.fromkeys(filter(None, names)))
    return Response(values.text("responses.text", text), sources, cut_off, _settings(settings, sources))


def _settings(value: object, sources: list[str]) -> dict[str, dict[str, Any]]:
    if isinstance(value, dict) and not is_deeper(value, limits.METADATA_DEPTH):
        given = {source: used for source, used in value.items() if used is not None}
        if all(source in sources and isinstance(used, dict) for source, used in given.items()):
            return given
    raise RowError('A response\'s settings must hold an object for each of its sources, as in {"sft": {"top_p": 1}}.')


def _ranks(value: object, count: int) -> list[float | None]:
    ranks = values.number_per_response("ranks", value, count)
    if any(rank is not None and rank < 1 for rank in ranks):
        raise UnmappedError(
            "ranks has a value below 1, so it is unclear which response is best. Number them from 1, the best."
        )
    return ranks
