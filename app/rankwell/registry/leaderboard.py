"""The models that wrote a project's responses, ranked by people's votes, beside a version's mean reward."""

from collections import defaultdict
from typing import Any

import numpy as np

from rankwell.registry.evidence import Evidence
from rankwell.registry.scores import Scores
from rankwell.stats import bradley_terry

MOST_SOURCES = 50  # those with the most votes


def of(evidence: Evidence, scores: Scores) -> list[dict[str, Any]]:
    """Best first. The votes are of every split, and the mean reward of held-out responses alone."""
    votes: dict[str, float] = defaultdict(float)
    for _, winner, loser, wins in evidence.matches:
        votes[winner] += wins
        votes[loser] += wins
    kept = set(sorted(votes, key=lambda name: (-votes[name], name))[:MOST_SOURCES])
    matches = [match for match in evidence.matches if kept.issuperset(match[1:3])]
    if not matches:
        return []
    cluster, winners, losers, won = map(np.array, zip(*matches, strict=True))
    names, players = np.unique([winners, losers], return_inverse=True)
    strengths, margins = bradley_terry.strengths(players[0], players[1], won, np.zeros(len(won)), cluster)
    rows = []
    for name, strength, margin in zip(names.tolist(), strengths.tolist(), margins.tolist(), strict=True):
        rewards = scores[np.asarray(evidence.held_out.get(name, []), np.int64)]
        row = {"name": name, "value": strength, "low": strength - margin, "high": strength + margin}
        row |= {"n": round(votes[name]), "responses": len(rewards)}
        rows.append(row | {"reward": float(rewards.mean()) if len(rewards) else None})
    return sorted(rows, key=lambda row: -row["value"])
