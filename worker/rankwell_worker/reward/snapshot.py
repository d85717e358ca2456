"""The frozen preferences that a run reads: JSON Lines, one prompt with its responses and votes a line."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

Message = dict[str, str]
Split = Literal["train", "validation", "test"]


class Pair(NamedTuple):
    """The votes on two of a prompt's responses, which are given by their positions."""

    first: int
    second: int
    first_wins: int
    second_wins: int
    ties: int
    first_strength: float  # summed over the first's wins; a vote that states none counts one
    second_strength: float


@dataclass(frozen=True)
class Prompt:
    split: Split
    messages: list[Message]
    response_ids: list[int]
    responses: list[str]
    pairs: list[Pair]


def read_snapshot(path: Path) -> Iterator[Prompt]:
    with path.open("rb") as lines:
        for row in map(json.loads, lines):
            yield Prompt(
                split=row["split"],
                messages=row["prompt"],
                response_ids=[response["id"] for response in row["responses"]],
                responses=[response["text"] for response in row["responses"]],
                pairs=[Pair(*pair) for pair in row["pairs"]],
            )
