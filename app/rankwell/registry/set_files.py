"""Reading an uploaded evaluation set into the form in which it is stored."""

import gzip
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

import orjson

from rankwell.core.columns import digest
from rankwell.formats.reading import read_rows
from rankwell.formats.rows import FileError, Message, Row, RowError
from rankwell.judgments.comparisons import comparisons, tally
from rankwell.projects.groups import Kinship

MAX_PAIRS = 100_000
MAX_CHARACTERS = 100_000_000
PROBLEMS_KEPT = 20


@dataclass
class SetPrompt:
    messages: list[Message]
    kinship: Kinship
    responses: dict[str, int] = field(default_factory=dict)  # each text's position
    votes: dict[tuple[int, int], list[int]] = field(default_factory=dict)  # as `tally` counts them


@dataclass
class SetFile:
    prompts: dict[bytes, SetPrompt] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(("rows", "pairs", "rejected", "no_winner"), 0))
    problems: list[dict[str, Any]] = field(default_factory=list)
    model_labelled: bool = False
    characters: int = 0

    def add(self, row: Row) -> None:
        verdict = row.vote and row.vote.verdict
        shown = row.vote.shown if row.vote and row.vote.shown else range(len(row.responses))
        said = [one for one in comparisons(shown, verdict.ranks, verdict.best) if not one.tie] if verdict else []
        if not (row.vote and said):
            self.counts["no_winner"] += 1
            return
        # The file's names for its groups mean nothing in the project: only the text can tie a prompt to one there.
        prompt = self.prompts.setdefault(
            digest(row.prompt), SetPrompt(row.prompt, Kinship.of(replace(row, group=None)))
        )
        place = [prompt.responses.setdefault(response.text, len(prompt.responses)) for response in row.responses]
        self.counts["pairs"] -= len(prompt.votes)
        tally(prompt.votes, (one._replace(first=place[one.first], second=place[one.second]) for one in said))
        self.counts["pairs"] += len(prompt.votes)
        self.model_labelled |= row.vote.origin == "model"
        self.characters += sum(len(turn["content"]) for turn in row.prompt) + sum(len(r.text) for r in row.responses)
        if self.counts["pairs"] > MAX_PAIRS or self.characters > MAX_CHARACTERS:
            raise FileError(
                "An evaluation set may hold up to %(pairs)s pairs and %(characters)s characters. Use a sample.",
                pairs=format(MAX_PAIRS, ","),
                characters=format(MAX_CHARACTERS, ","),
            )

    def content(self) -> bytes:
        lines = (
            {
                "prompt": prompt.messages,
                "kinship": [key.hex() for key in (prompt.kinship.group, *prompt.kinship.ties)],
                "responses": list(prompt.responses),
                "votes": [[*pair, *counts] for pair, counts in prompt.votes.items()],
            }
            for prompt in self.prompts.values()
        )
        return gzip.compress(b"\n".join(map(orjson.dumps, lines)), compresslevel=3)


def read(file: BinaryIO) -> SetFile:
    """Any shape that an import takes. A file that cannot be read to its end gives no prompts, and says why."""
    made = SetFile()
    try:
        for line, row in read_rows(file):
            made.counts["rows"] += 1
            if isinstance(row, RowError):
                made.counts["rejected"] += 1
                if len(made.problems) < PROBLEMS_KEPT:
                    made.problems.append(row.stored(line))
            else:
                made.add(row)
        if not made.prompts:
            raise FileError("No row prefers one response to another, so there is nothing to test a model on.")
    except FileError as error:
        made.prompts.clear()
        made.problems.append(error.stored())
    return made


def stored_prompts(content: bytes) -> Iterator[SetPrompt]:
    for line in map(orjson.loads, gzip.decompress(content).split(b"\n")):
        group, *ties = map(bytes.fromhex, line["kinship"])
        responses = {text: place for place, text in enumerate(line["responses"])}
        yield SetPrompt(line["prompt"], Kinship(group, ties), responses, {(a, b): n for a, b, *n in line["votes"]})
