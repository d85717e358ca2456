"""A file's rows, whatever the shape of each."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from rankwell.formats import limits, values
from rankwell.formats.columns import Columns
from rankwell.formats.conversations import check_prompt
from rankwell.formats.drafts import Draft
from rankwell.formats.jsonl import read_objects
from rankwell.formats.merging import merge_identical
from rankwell.formats.rows import Row, RowError, Split, Vote
from rankwell.formats.shapes import own, transcripts, trl
from rankwell.formats.votes import read_vote

_SHAPES = [(shape.matches, shape.read) for shape in (transcripts, trl, own)]  # the first that matches reads the row
_SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "dev": "validation",
    "test": "test",
    "testing": "test",
}


def read_rows(file: BinaryIO) -> Iterator[tuple[int, Row | RowError]]:
    """Each line's number, with its row or why it has none, from the start of a seekable file of JSON Lines.

    Raises `FileError`, perhaps after some rows, where the rest of the file cannot be read.
    """
    for number, record in read_objects(file):
        try:
            row = record if isinstance(record, RowError) else _row(record)
        except RowError as error:
            row = error.with_traceback(None)  # or each error that a caller keeps would keep its whole line in memory
        yield number, row


def _row(record: dict[str, Any]) -> Row:
    columns = Columns(record)
    draft = _draft(columns)
    check_prompt(draft.prompt)
    fields = columns.fields
    row = Row(
        draft.prompt, *merge_identical(draft.responses, read_vote(draft, fields)), shorter_prompts=draft.shorter_prompts
    )
    if fields or columns.others:
        row.id = values.name("id", fields.pop("id", None))
        row.group = values.name("group", fields.pop("group", None))
        row.gold = values.flag("gold", fields.pop("gold", None))
        if "split" in fields:
            row.split = values.choice("split", fields.pop("split"), _SPLITS)
        if row.vote and row.vote.annotator and "earlier" in fields:
            row.earlier = _earlier_votes(draft, fields.pop("earlier"))
        row.metadata = columns.metadata()
    return row


def _earlier_votes(draft: Draft, value: object) -> list[Vote]:
    entries = values.items("earlier", value)
    if len(entries) > limits.EARLIER_VOTES:
        raise RowError("earlier has more than %(limit)s entries. Drop the oldest.", limit=limits.EARLIER_VOTES)
    votes = []
    for entry in entries:
        fields = Columns(entry).fields if isinstance(entry, dict) else {}
        choice = Draft(draft.prompt, draft.responses)
        own.read_choice(choice, fields)
        _, vote = merge_identical(draft.responses, read_vote(choice, fields))
        if vote is None or "superseded_at" not in fields:
            raise RowError("Each entry of earlier must be an object with a verdict and superseded_at.")
        vote.superseded_at = values.moment("superseded_at", fields["superseded_at"])
        votes.append(vote)
    return votes


def _draft(columns: Columns) -> Draft:
    for matches, read in _SHAPES:
        if matches(columns):
            draft: Draft = read(columns)
            return draft
    raise RowError("This row has no prompt, and no chosen and rejected. Add prompt, or rename the field that holds it.")
