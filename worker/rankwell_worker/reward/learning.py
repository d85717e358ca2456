"""Heads fitted on parts of the training prompts. Their test scores show whether more labels would help."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rankwell_worker.reward.backbone import Head
from rankwell_worker.reward.cache import Features
from rankwell_worker.reward.fit import DEFAULT_L2, Fit, Objective
from rankwell_worker.reward.loss import Comparisons, Rows

PARTS = (16, 8, 4, 2)
MOST_REPEATS = 4  # parts of one size, none of which shares a prompt with another
FEWEST_PROMPTS = 10


def write_learning_scores(
    path: Path, start: Head, fit: Fit, features: Features, train: Comparisons, test: Features, test_ids: Rows
) -> None:
    heads = [*_heads_of_parts(start, fit.l2 or DEFAULT_L2, features, train), (1, len(train.first), fit.head)]
    parts, pairs, _ = zip(*heads, strict=True)
    np.savez(path, parts=parts, pairs=pairs, ids=test_ids, scores=np.array([head.score(test) for *_, head in heads]))


def _heads_of_parts(start: Head, l2: float, features: Features, train: Comparisons) -> Iterator[tuple[int, int, Head]]:
    order = np.random.default_rng(0).permutation(train.prompts)
    for parts in PARTS:
        if train.prompts >= parts * FEWEST_PROMPTS:
            for prompts in np.array_split(order, parts)[:MOST_REPEATS]:
                rows, pairs = train.of_prompts(prompts)
                objective = Objective(start, features[rows], pairs)
                yield parts, len(pairs.first), objective.head(objective.minimum(np.zeros(len(start.weight)), l2))
