"""The frozen preferences that a run reads: JSON Lines, one prompt with its responses and votes a line."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

Message = dict[str, str]
Split = Literal["train", "validation", "test"]


class Pair(NamedTuple):
    """The votes on two of a prompt's responses, which are given by their positions."""

    first: int
    second: int
    first_wins: float
    second_wins: float
    ties: float

    @property
    def share(self) -> float:
        """The first response's share of the votes; a tie is half a vote for each."""
        return (self.first_wins + self.ties / 2) / (self.first_wins + self.second_wins + self.ties)


@dataclass(frozen=True)
class Prompt:
    split: Split
    messages: list[Message]
    response_ids: list[int]
    responses: list[str]
    pairs: list[Pair]


def read_snapshot(path: Path) -> list[Prompt]:
    with path.open("rb") as lines:
        return [
            Prompt(
                split=row["split"],
                messages=row["prompt"],
                response_ids=[response["id"] for response in row["responses"]],
                responses=[response["text"] for response in row["responses"]],
                pairs=[Pair(*pair) for pair in row["pairs"]],
            )
            for row in map(json.loads, lines)
        ]
