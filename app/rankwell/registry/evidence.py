"""What a snapshot notes about its votes, beyond their tallies, so that a version can be analysed after its run."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, MutableSequence, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, get_args

import numpy as np
import orjson
from numpy.typing import NDArray

from rankwell.core.columns import Record
from rankwell.formats.rows import Message, Response, Strength
from rankwell.judgments.comparisons import Comparison

STRENGTHS = (None, *get_args(Strength))
METADATA = "metadata:"  # begins the name of a facet that is a metadata field
MOST_TURNS = 5
MOST_FIELDS = 20
MOST_VALUES = 200  # a metadata field with more is an id or free text
_LONGEST_NAME = 80
_CLUSTERS = 256  # of prompts, for the leaderboard's intervals: memory then does not grow with the votes

_VOTE_FIELDS = ("prompt_id", "item_id", "chosen", "rejected", "strength", "human")
VOTE = np.dtype([(name, np.int64) for name in _VOTE_FIELDS])
RATING = np.dtype([(name, np.float64) for name in ("response_id", "rating", "human")])
LENGTH = np.dtype([(name, np.int64) for name in ("prompt_id", "response_id", "length")])

Numbers = MutableSequence[Any]  # an array while it is gathered, and a list once it has been stored


def _integers() -> Numbers:
    return array("q")


@dataclass
class Evidence:
    """The first four are of test prompts. Records lie flat, in the order of their type's fields."""

    flat_votes: Numbers = field(default_factory=_integers)
    flat_ratings: Numbers = field(default_factory=lambda: array("d"))
    flat_lengths: Numbers = field(default_factory=_integers)
    slices: dict[str, dict[str, Numbers]] = field(default_factory=dict)  # by facet and value, the votes' positions
    held_out: dict[str, Numbers] = field(default_factory=lambda: defaultdict(_integers))  # response ids by source
    matches: list[tuple[int, str, str, float]] = field(default_factory=list)  # cluster, winner, loser, human votes
    agreement: dict[str, Any] = field(default_factory=dict)

    @property
    def votes(self) -> NDArray[np.void]:
        return np.asarray(self.flat_votes, np.int64).view(VOTE)

    @property
    def ratings(self) -> NDArray[np.void]:
        return np.asarray(self.flat_ratings, np.float64).view(RATING)

    @property
    def lengths(self) -> NDArray[np.void]:
        return np.asarray(self.flat_lengths, np.int64).view(LENGTH)

    def dumped(self) -> bytes:
        return orjson.dumps(self, default=np.asarray, option=orjson.OPT_SERIALIZE_NUMPY)

    @classmethod
    def loaded(cls, dumped: bytes) -> "Evidence":
        return cls(**orjson.loads(dumped))


class Witness:
    """Gathers the evidence, one judged prompt at a time."""

    def __init__(self) -> None:
        self._evidence = Evidence()
        self._wins: dict[tuple[int, str, str], float] = defaultdict(float)
        self._too_varied: set[str] = set()

    def see(
        self, prompt: Record, judged: Sequence[tuple[Record, list[Comparison]]], texts: Mapping[int, Response]
    ) -> None:
        """`texts` holds the responses that the prompt's judgments compare, with their sources."""
        evidence = self._evidence
        for response_id, response in texts.items() if prompt.split != "train" else ():
            for source in response.sources:
                evidence.held_out[source].append(response_id)
            if prompt.split == "test":
                evidence.flat_lengths.extend((prompt.id, response_id, len(response.text)))
        for judgment, said in judged:
            if judgment.origin != "model":
                self._count_matches(prompt.id % _CLUSTERS, said, texts)
            if prompt.split == "test":
                self._note_test_votes(prompt, judgment, said, texts)

    def evidence(self, agreement: dict[str, Any]) -> Evidence:
        self._evidence.matches = [(*match, wins) for match, wins in self._wins.items()]
        self._evidence.agreement = agreement
        return self._evidence

    def _count_matches(self, cluster: int, said: list[Comparison], texts: Mapping[int, Response]) -> None:
        """A tie is half a win each way, and a response that several models wrote shares its vote among them."""
        for first, second, tie in said:
            winners, losers = texts[first].sources, texts[second].sources
            for winner, loser in product(winners, losers):
                if winner != loser:
                    weight = 1 / (len(winners) * len(losers) * (1 + tie))
                    self._wins[cluster, winner, loser] += weight
                    if tie:
                        self._wins[cluster, loser, winner] += weight

    def _note_test_votes(
        self, prompt: Record, judgment: Record, said: list[Comparison], texts: Mapping[int, Response]
    ) -> None:
        evidence, is_human = self._evidence, judgment.origin != "model"
        for response_id, rating in zip(judgment.shown, judgment.ratings or (), strict=False):
            if rating is not None:
                evidence.flat_ratings.extend((response_id, rating, is_human))
        facets, strength = list(_facets(prompt.messages, judgment)), STRENGTHS.index(judgment.strength)
        for chosen, rejected, tie in said:
            if not tie:
                position = len(evidence.flat_votes) // len(_VOTE_FIELDS)
                evidence.flat_votes.extend((prompt.id, judgment.item_id, chosen, rejected, strength, is_human))
                sources = dict.fromkeys(texts[chosen].sources + texts[rejected].sources)
                for facet, value in (*facets, *(("source", source) for source in sources)):
                    self._file(facet, value, position)

    def _file(self, facet: str, value: str, position: int) -> None:
        slices, is_field = self._evidence.slices, facet.startswith(METADATA)
        if facet not in slices:
            if is_field and (facet in self._too_varied or sum(f.startswith(METADATA) for f in slices) >= MOST_FIELDS):
                return
            slices[facet] = defaultdict(_integers)
        slices[facet][value].append(position)
        if is_field and len(slices[facet]) > MOST_VALUES:
            self._too_varied.add(facet)
            del slices[facet]


def _facets(messages: list[Message], judgment: Record) -> Iterator[tuple[str, str]]:
    turns = sum(message["role"] == "user" for message in messages)
    yield "turns", str(turns) if turns < MOST_TURNS else f"{MOST_TURNS}+"
    yield "strength", judgment.strength or "unstated"
    if judgment.annotator:
        yield "annotator", judgment.annotator
    for name, value in ((judgment.item_metadata or {}) if judgment.metadata is None else judgment.metadata).items():
        if name and isinstance(value, str | int | float) and 0 < len(str(value)) <= _LONGEST_NAME:
            yield METADATA + name[:_LONGEST_NAME], str(value).lower() if isinstance(value, bool) else str(value)
