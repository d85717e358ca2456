"""Freezing a project's preferences and ties into the file that the trainer reads."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from rankwell.core import durable
from rankwell.core.columns import Record, unindexed
from rankwell.judgments import judgments
from rankwell.judgments.comparisons import Comparison, comparisons, tally
from rankwell.judgments.counting import Reviews
from rankwell.judgments.tables import annotators
from rankwell.judgments.tables import judgments as judgment_table
from rankwell.projects.tables import items, prompts
from rankwell.projects.texts import responses_by_id
from rankwell.quality import agreement
from rankwell.registry.evaluation import ENOUGH_TEST_PROMPTS, PAIR, Pairs
from rankwell.registry.evidence import Evidence, Witness
from rankwell.registry.versions import DataAccount

_BATCH = 500
_HALVES = {"slightly": 1, "clearly": 2, None: 2, "much": 3}  # a vote's strength, doubled so that its sums are whole
_HELD_OUT = ("validation", "test", "human_test")
_JUDGMENTS = (
    sa.select(
        *items.c["prompt_id", "withdrawn", "gold"],
        *judgment_table.c["item_id", "purpose", "origin", "shown", "ranks", "best", "strength", "ratings", "metadata"],
        prompts.c.split,
        items.c.metadata.label("item_metadata"),
        annotators.c.name.label("annotator"),
        judgments.STANDS.label("stands"),
        judgments.IS_TRUSTED.label("is_trusted"),
    )
    .select_from(
        items.join(prompts)
        .join(judgment_table, judgment_table.c.item_id == items.c.id)
        .outerjoin(annotators, annotators.c.id == judgment_table.c.annotator_id)
    )
    .where(items.c.prompt_id.in_(sa.bindparam("prompts", expanding=True)), judgments.STANDS | judgments.AS_FIRST_JUDGED)
    .where(judgment_table.c.purpose != "gold")
    .order_by(judgment_table.c.id)
)

Votes = dict[tuple[int, int], list[int]]


@dataclass
class Snapshot:
    """What the app keeps of the file: the held-out pairs, to evaluate the model, and counts of all the rest."""

    newest_judgment_id: int
    pairs: dict[str, Pairs] = field(default_factory=dict)  # by the names in _HELD_OUT
    evidence: Evidence = field(default_factory=Evidence)
    train: int = 0
    ties: int = 0
    total: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    test_is_model_labelled: bool = False

    def settle(self, identical: Sequence[tuple[int, int, str, int]]) -> None:
        """Drop the pairs that truncation made identical, then the test's model labels if people gave enough.

        Each of the former is two response ids, their split, and how many votes preferred either.
        """
        in_train = round(sum(votes for _, _, split, votes in identical if split == "train"))
        self.train -= in_train
        self.left_out["identical"] += in_train
        dropped = {(min(a, b), max(a, b)) for a, b, split, _ in identical if split != "train"}
        for name, pairs in self.pairs.items():
            ids = zip(pairs["first"], pairs["second"], strict=True)
            same = np.fromiter((pair in dropped for pair in ids), bool)
            self.pairs[name] = pairs[~same]
            if name != "human_test":
                self.left_out["identical"] += _votes(pairs[same])
        human = self.pairs["human_test"]
        by_models = _votes(self.pairs["test"]) - _votes(human)
        if len(np.unique(human["prompt_id"])) >= ENOUGH_TEST_PROMPTS:
            self.pairs["test"] = human
            self.left_out["model_labelled_test"] += by_models
        else:
            self.test_is_model_labelled = by_models > 0

    def account(self) -> DataAccount:
        used = {"train": self.train} | {split: _votes(self.pairs[split]) for split in ("validation", "test")}
        return DataAccount(total=self.total, used=used, left_out=dict(+self.left_out), ties=self.ties)

    def save(self, path: Path) -> None:
        """The file appears whole or not at all."""
        counts = orjson.dumps({name: value for name, value in vars(self).items() if name not in ("pairs", "evidence")})
        with durable.replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, counts=counts, evidence=self.evidence.dumped(), allow_pickle=False, **self.pairs)

    @classmethod
    def load(cls, path: Path) -> "Snapshot":
        with np.load(path) as saved:
            counts = orjson.loads(saved["counts"].item())
            counts["left_out"] = Counter(counts["left_out"])
            evidence = Evidence.loaded(saved["evidence"].item())
            return cls(**counts, evidence=evidence, pairs={name: saved[name] for name in _HELD_OUT})


@dataclass
class _Tallies:
    """Of one prompt's pairs: everyone's votes, the sums of their strengths, and the votes of people alone."""

    votes: Votes = field(default_factory=dict)
    halves: Votes = field(default_factory=dict)
    human_votes: Votes = field(default_factory=dict)
    judged: list[tuple[Record, list[Comparison]]] = field(default_factory=list)


def write(db: sa.Connection, project_id: int, path: Path) -> Snapshot:
    """Write a line for each judged prompt. The connection must see one unchanging state of the data."""
    snapshot = Snapshot(judgments.newest_id(db, project_id))
    held_out, witness = {name: bytearray() for name in _HELD_OUT}, Witness()
    with path.open("wb") as file:
        for prompt_ids in _batches(db, project_id):
            file.writelines(_lines(db, prompt_ids, snapshot, held_out, witness))
    snapshot.evidence = witness.evidence(asdict(agreement.of_project(db, project_id)))
    snapshot.pairs = {name: np.frombuffer(packed, PAIR) for name, packed in held_out.items()}
    return snapshot


def _batches(db: sa.Connection, project_id: int) -> Iterator[Sequence[int]]:
    ids = prompts.c.id
    low, high = db.execute(sa.select(sa.func.min(ids), sa.func.max(ids)).filter_by(project_id=project_id)).one()
    # Along the primary key: by the project's index, every batch would sort all of its prompts.
    in_order = sa.select(ids).where(unindexed(prompts.c.project_id) == project_id).order_by(ids).limit(_BATCH)
    while batch := db.scalars(in_order.where(ids.between(low, high))).all():
        yield batch
        low = batch[-1] + 1


def _lines(
    db: sa.Connection, prompt_ids: Sequence[int], snapshot: Snapshot, held_out: dict[str, bytearray], witness: Witness
) -> Iterator[bytes]:
    tallies = _count_votes(db, prompt_ids, snapshot)
    compared = (i for counted in tallies.values() for pair in counted.votes for i in pair)
    texts = responses_by_id(db, compared, with_sources=True)

    def packed(prompt_id: int, votes: Votes) -> bytes:
        pairs = [
            (prompt_id, first, second, wins, losses, len(texts[first].text) - len(texts[second].text))
            for (first, second), (wins, _, losses) in votes.items()
            if wins or losses
        ]
        return np.array(pairs, PAIR).tobytes()

    judged = sa.select(prompts.c.id, prompts.c.split, prompts.c.messages).where(prompts.c.id.in_(tallies))
    for prompt in db.execute(judged.order_by(prompts.c.id)):
        votes, halves = tallies[prompt.id].votes, tallies[prompt.id].halves
        if prompt.split == "train":
            snapshot.train += sum(wins + losses for wins, _, losses in votes.values())
        else:
            held_out[prompt.split] += packed(prompt.id, votes)
        if prompt.split == "test":
            held_out["human_test"] += packed(prompt.id, tallies[prompt.id].human_votes)
        place = {response_id: index for index, response_id in enumerate(sorted({i for pair in votes for i in pair}))}
        witness.see(prompt, tallies[prompt.id].judged, {response_id: texts[response_id] for response_id in place})
        line: dict[str, Any] = {
            "split": prompt.split,
            "prompt": prompt.messages,
            "responses": [{"id": response_id, "text": texts[response_id].text} for response_id in place],
            "pairs": [
                [place[a], place[b], wins, losses, ties, halves[a, b][0] / 2, halves[a, b][2] / 2]
                for (a, b), (wins, ties, losses) in votes.items()
            ],
        }
        yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def _count_votes(db: sa.Connection, prompt_ids: Sequence[int], snapshot: Snapshot) -> dict[int, _Tallies]:
    tallies: dict[int, _Tallies] = defaultdict(_Tallies)
    rows = db.execute(_JUDGMENTS, {"prompts": prompt_ids}).all()
    reviews = Reviews(row for row in rows if row.split == "train" and not _why_left_out(row))
    for row in rows:
        if row.split == "train" and not row.stands:
            continue
        given = list(comparisons(row.shown, row.ranks, row.best))
        reason = _why_left_out(row)
        said = [] if reason else reviews.spare(row, given)
        preferences, ties = sum(not one.tie for one in given), sum(one.tie for one in said)
        snapshot.total += preferences
        snapshot.left_out[reason or "overruled"] += preferences - (len(said) - ties)
        if said:
            snapshot.ties += ties
            counted = tallies[row.prompt_id]
            counted.judged.append((row, said))
            tally(counted.votes, said)
            tally(counted.halves, said, _HALVES[row.strength])
            if row.origin != "model":
                tally(counted.human_votes, said)
    return tallies


def _why_left_out(row: Record) -> str | None:
    """Held-out figures rest on votes that were asked for blindly: not because of a model, a quarrel or a reviewer."""
    if row.withdrawn or not row.is_trusted:
        return "withdrawn" if row.is_trusted else "annotator"
    if row.gold and row.split == "test":
        return "gold"
    if row.split == "train" or row.purpose == "regular":
        return None
    return "judged_again" if row.purpose == "re-judge" else "settling"


def _votes(pairs: Pairs) -> int:
    return int(pairs["first_wins"].sum() + pairs["second_wins"].sum())
