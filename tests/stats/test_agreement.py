import numpy as np
import pytest

from rankwell.quality import agreement
from rankwell.stats.agreement import pairwise_alpha
from tests.needs import SHARED_DATA, needs_shared_data, only_sqlite
from tests.world import planted


def measure(world):
    with world.db.read() as db:
        return agreement.of_project(db, world.project().id)


def test_alpha_matches_a_value_worked_by_hand():
    # In both orders: 8 values, 4 of each kind, and 4 coincidences that disagree. 1 - 7 * 4 / 32.
    assert pairwise_alpha(np.array([[2, 0, 0], [1, 0, 1]])) == pytest.approx(0.125)
    assert pairwise_alpha(np.array([[0, 3, 0]])) is None


def test_only_people_on_overlapping_items_count(world):
    world.load(planted(3, annotator="a") + planted(3, annotator="judge", origin="model"))
    assert measure(world) == agreement.Agreement(None, 0, None, 0)
    world.load(planted(2, annotator="b"))
    assert measure(world) == agreement.Agreement(1.0, 2, 1.0, 2)


@only_sqlite
@needs_shared_data
@pytest.mark.parametrize(("name", "alpha", "items"), [("llmfao", 0.2914, 2139), ("pandalm", 0.8682, 993)])
def test_alpha_matches_the_krippendorff_package_on_public_votes(world, name, alpha, items):
    world.load((SHARED_DATA / name / "votes.jsonl.gz").read_bytes())
    measured = measure(world)
    assert (measured.alpha, measured.items) == (pytest.approx(alpha, abs=5e-5), pytest.approx(items, abs=15))
