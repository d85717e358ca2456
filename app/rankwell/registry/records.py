"""Each version's stored analysis and scores, and the comparison of two versions on the rows that both have scored."""

from typing import Any

import numpy as np
import sqlalchemy as sa

from rankwell.registry.analysis import Figures
from rankwell.registry.evaluation import ENOUGH_TEST_PROMPTS, Pairs, shares
from rankwell.registry.scores import Scores, unpack
from rankwell.registry.tables import evaluations, versions
from rankwell.registry.versions import Comparison, Version
from rankwell.stats import accuracy, estimates


def add(db: sa.Connection, version: Version, **values: Any) -> None:
    """For the project's newest version, whose test pairs then stand for all."""
    db.execute(evaluations.update().where(_holds_pairs(version.project_id)).values(pairs=None))
    db.execute(evaluations.insert().values(version_id=version.id, **values))


def replace(db: sa.Connection, version: Version, **values: Any) -> None:
    db.execute(evaluations.update().filter_by(version_id=version.id).values(values))


def analysis_of(db: sa.Connection, version: Version) -> Figures:
    row = db.execute(sa.select(*evaluations.c["analysis", "learning"]).filter_by(version_id=version.id)).one()
    figures: Figures = row.analysis | {"learning": row.learning}
    return figures


def scores_of(db: sa.Connection, version: Version) -> Scores:
    return Scores.unpacked(db.execute(sa.select(evaluations.c.scores).filter_by(version_id=version.id)).scalar_one())


def compare(db: sa.Connection, version: Version, other: Version) -> Comparison | None:
    """By the labels that the project's newest run had."""
    packed = db.execute(sa.select(evaluations.c.pairs).where(_holds_pairs(version.project_id))).scalar_one()
    return compare_on(unpack(packed)["pairs"], scores_of(db, version), scores_of(db, other), other.number)


def compare_on(pairs: Pairs, ours: Scores, theirs: Scores, their_number: int) -> Comparison | None:
    """None where the two have too few test prompts in common."""
    pairs = pairs[np.all([scores.has(pairs[side]) for scores in (ours, theirs) for side in ("first", "second")], 0)]
    if len(np.unique(pairs["prompt_id"])) < ENOUGH_TEST_PROMPTS:
        return None
    new, old = (accuracy.credit(scores.gaps(pairs), shares(pairs)) for scores in (ours, theirs))
    difference = estimates.difference(new, old, pairs["prompt_id"])
    return Comparison(**difference, other=their_number, ours=float(new.mean()), theirs=float(old.mean()))


def _holds_pairs(project_id: int) -> sa.ColumnElement[bool]:
    of_project = sa.select(versions.c.id).filter_by(project_id=project_id)
    return evaluations.c.version_id.in_(of_project) & evaluations.c.pairs.is_not(None)
