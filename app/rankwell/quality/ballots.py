"""Reading people's regular votes as arrays.

Tie-breaks and second thoughts are left out: they were asked for because of what the first votes said.
"""

from array import array
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import sqlalchemy as sa

from rankwell.core.columns import among
from rankwell.judgments.comparisons import Comparison, comparisons
from rankwell.judgments.judgments import FIRST_VOTES
from rankwell.judgments.tables import judgments
from rankwell.projects.tables import items, responses
from rankwell.stats.estimates import Ids
from rankwell.stats.votes import Votes

_BATCH = 10_000
_VOTES = (
    sa.select(*judgments.c["annotator_id", "item_id", "order_known", "shown", "ranks", "best"])
    .join(items)
    .where(judgments.c.project_id == sa.bindparam("project"), judgments.c.origin != "model", ~items.c.withdrawn)
    .where(FIRST_VOTES)
    .order_by(judgments.c.id)
)


def read(db: sa.Connection, project_id: int, places: Mapping[int, int]) -> tuple[Votes, Ids]:
    """The votes, and each pair's item. `places` numbers the annotators. Nameless votes are the last person's."""
    nameless, authors, entries = len(places), array("q"), array("q")
    for batch in db.execute(_VOTES, {"project": project_id}).partitions(_BATCH):
        for annotator_id, item_id, order_known, shown, ranks, best in batch:
            for first, second, tie in _by_position(len(shown), ranks and tuple(ranks), best):
                earlier = order_known * (1 if first < second else -1)
                entries.extend((len(authors), item_id, shown[first], shown[second], not tie, earlier))
            authors.append(places.get(annotator_id, nameless))
    judgment, item, chosen, rejected, decided, shown_earlier = np.array(entries, np.int64).reshape(-1, 6).T
    response_ids, response = np.unique(np.append(chosen, rejected), return_inverse=True)
    chosen, rejected = response.reshape(2, -1)
    side = np.where(chosen < rejected, 1, -1)  # of the chosen one; a pair's first response is the one stored first
    lengths = _lengths(db, response_ids)
    pair, pair_items = _pairs(item, np.minimum(chosen, rejected) * len(lengths) + np.maximum(chosen, rejected))
    longer = np.sign(lengths[chosen] - lengths[rejected])
    author = np.array(authors, np.int64)
    votes = Votes(nameless + 1, author, judgment.copy(), pair, side * decided, side * longer, side * shown_earlier)
    return votes, pair_items


@lru_cache(maxsize=4096)
def _by_position(count: int, ranks: tuple[int, ...] | None, best: int | None) -> tuple[Comparison, ...]:
    return tuple(comparisons(range(count), ranks, best))


def _pairs(item: Ids, two_responses: Ids) -> tuple[Ids, Ids]:
    """A number for each distinct pair of each item, and those pairs' items."""
    item_ids, item_place = np.unique(item, return_inverse=True)
    response_place = np.unique(two_responses, return_inverse=True)[1]
    keys, pair = np.unique(response_place * len(item_ids) + item_place, return_inverse=True)
    return pair, item_ids[keys % max(1, len(item_ids))]


def _lengths(db: sa.Connection, rising_ids: Ids) -> Ids:
    lengths = array("q")
    query = sa.select(sa.func.length(responses.c.text)).order_by(responses.c.id)
    for start in range(0, len(rising_ids), _BATCH):
        lengths.extend(
            db.scalars(query.where(among(responses.c.id, rising_ids[start : start + _BATCH].tolist()))).all()
        )
    return np.array(lengths, np.int64)
