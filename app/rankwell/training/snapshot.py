"""Freezing a project's preferences and ties into the file that the trainer reads."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa

from rankwell.judgments import judgments
from rankwell.judgments.comparisons import comparisons, tally
from rankwell.judgments.tables import judgments as judgment_table
from rankwell.projects.tables import items, prompts
from rankwell.projects.texts import responses_by_id
from rankwell.registry.evaluation import ENOUGH_TEST_PROMPTS, Pair
from rankwell.registry.versions import DataAccount

_BATCH = 500

Votes = dict[tuple[int, int], list[int]]


@dataclass
class Snapshot:
    """What stays in memory of the file, to evaluate the model and to account for the data."""

    newest_judgment_id: int
    pairs: dict[str, list[Pair]] = field(default_factory=lambda: defaultdict(list))  # by split
    human_test_pairs: list[Pair] = field(default_factory=list)
    ties: int = 0
    total: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    test_is_model_labelled: bool = False

    def settle(self, identical: Collection[Sequence[int]]) -> None:
        """Drop the pairs that truncation made identical, then the test's model labels if people gave enough."""
        dropped = {tuple(sorted(ids)) for ids in identical}

        def distinct(pairs: list[Pair]) -> list[Pair]:
            return [pair for pair in pairs if (pair.first, pair.second) not in dropped]

        for split, pairs in self.pairs.items():
            self.pairs[split] = distinct(pairs)
            self.left_out["identical"] += _votes(pairs) - _votes(self.pairs[split])
        human = distinct(self.human_test_pairs)
        by_models = _votes(self.pairs["test"]) - _votes(human)
        if len({pair.prompt_id for pair in human}) >= ENOUGH_TEST_PROMPTS:
            self.pairs["test"] = human
            self.left_out["model_labelled_test"] += by_models
        else:
            self.test_is_model_labelled = by_models > 0

    def account(self) -> DataAccount:
        used = {split: _votes(self.pairs[split]) for split in ("train", "validation", "test")}
        return DataAccount(total=self.total, used=used, left_out=dict(+self.left_out), ties=self.ties)


def write(db: sa.Connection, project_id: int, path: Path) -> Snapshot:
    """Write a line for each judged prompt. The connection must see one unchanging state of the data."""
    snapshot = Snapshot(judgments.newest_id(db, project_id))
    prompt_ids = db.scalars(
        sa.select(prompts.c.id).where(prompts.c.project_id == project_id).order_by(prompts.c.id)
    ).all()
    with path.open("wb") as file:
        for start in range(0, len(prompt_ids), _BATCH):
            file.writelines(_lines(db, prompt_ids[start : start + _BATCH], snapshot))
    return snapshot


def _lines(db: sa.Connection, prompt_ids: Sequence[int], snapshot: Snapshot) -> Iterator[bytes]:
    votes, human_votes = _count_votes(db, prompt_ids, snapshot)
    texts = responses_by_id(db, (response_id for counted in votes.values() for pair in counted for response_id in pair))

    def pairs(prompt_id: int, counted: Votes) -> Iterator[Pair]:
        for (first, second), (wins, _, losses) in counted.items():
            if wins or losses:
                yield Pair(prompt_id, first, second, wins, losses, len(texts[first].text) - len(texts[second].text))

    judged = sa.select(prompts.c.id, prompts.c.split, prompts.c.messages).where(prompts.c.id.in_(votes))
    for prompt in db.execute(judged.order_by(prompts.c.id)):
        counted = votes[prompt.id]
        snapshot.pairs[prompt.split] += pairs(prompt.id, counted)
        if prompt.split == "test":
            snapshot.human_test_pairs += pairs(prompt.id, human_votes[prompt.id])
        place = {response_id: index for index, response_id in enumerate(sorted({i for pair in counted for i in pair}))}
        line: dict[str, Any] = {
            "split": prompt.split,
            "prompt": prompt.messages,
            "responses": [{"id": response_id, "text": texts[response_id].text} for response_id in place],
            "pairs": [[place[a], place[b], wins, losses, ties] for (a, b), (wins, ties, losses) in counted.items()],
        }
        yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def _count_votes(
    db: sa.Connection, prompt_ids: Sequence[int], snapshot: Snapshot
) -> tuple[dict[int, Votes], dict[int, Votes]]:
    """By prompt: everyone's votes, and those of people alone."""
    votes: dict[int, Votes] = defaultdict(dict)
    human_votes: dict[int, Votes] = defaultdict(dict)
    rows = db.execute(
        sa.select(items.c.prompt_id, items.c.withdrawn, *judgment_table.c["origin", "shown", "ranks", "best"])
        .join_from(items, judgment_table)
        .where(items.c.prompt_id.in_(prompt_ids), judgments.STANDS)
        .order_by(judgment_table.c.id)
    )
    for row in rows:
        said = list(comparisons(row.shown, row.ranks, row.best))
        ties = sum(comparison.tie for comparison in said)
        snapshot.total += len(said) - ties
        if row.withdrawn:
            snapshot.left_out["withdrawn"] += len(said) - ties
        elif said:
            snapshot.ties += ties
            tally(votes[row.prompt_id], said)
            if row.origin != "model":
                tally(human_votes[row.prompt_id], said)
    return votes, human_votes


def _votes(pairs: list[Pair]) -> int:
    return sum(pair.first_wins + pair.second_wins for pair in pairs)
