"""Anthropic's hh-rlhf rows: `chosen` and `rejected` are transcripts of Human and Assistant turns."""

import re

from rankwell.formats import limits
from rankwell.formats.columns import Columns
from rankwell.formats.conversations import check_turns, part_at_last_turn
from rankwell.formats.drafts import Draft
from rankwell.formats.rows import Message
from rankwell.formats.shapes.pairs import pair_draft, take_pair

_OPENING = re.compile(r"\s*Human: ?")
_TURN = re.compile(r"\n\n(Human|Assistant): ?")
_ROLES = {"Human": "user", "Assistant": "assistant"}


def matches(columns: Columns) -> bool:
    fields = columns.fields
    return "prompt" not in fields and _is_transcript(fields.get("chosen")) and _is_transcript(fields.get("rejected"))


def read(columns: Columns) -> Draft:
    chosen, rejected = take_pair(columns.fields)
    return pair_draft(columns.fields, *part_at_last_turn(_turns("chosen", chosen), _turns("rejected", rejected)))


def _is_transcript(value: object) -> bool:
    return isinstance(value, str) and _OPENING.match(value) is not None


def _turns(field: str, transcript: str) -> list[Message]:
    parts = ["Human", *_TURN.split(_OPENING.split(transcript, maxsplit=1)[1], maxsplit=limits.TURNS + 1)]
    check_turns(field, len(parts) // 2)
    return [{"role": _ROLES[parts[at]], "content": parts[at + 1]} for at in range(0, len(parts), 2)]
