"""What votes become in the loss, against values worked out by hand."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rankwell_worker.reward.loss import Comparisons
from tests.reward.learning import comparisons, dataset
from tests.reward.runs import pair


@pytest.mark.parametrize(
    ("votes", "recipe", "share", "weight"),
    [
        (pair(0, 1, 1, 0), {}, 1, 1),
        ([0, 1, 0, 1, 0, 0, 1.5], {}, 0, 1.5),
        ([0, 1, 0, 1, 0, 0, 1.5], {"strength": False}, 0, 1),
        (pair(0, 1, 0, 0, 3), {}, 0.5, 1),
        (pair(0, 1, 2, 1, 1), {}, 2.5 / 4, 1),
        (pair(0, 1, 2, 1, 1), {"ties": False}, 2 / 3, 1),
        (pair(0, 1, 2, 1, 1), {"vote_share": False}, 1, 1),
        (pair(0, 1, 2, 2), {"vote_share": False}, 0.5, 1),
        (pair(0, 1, 1, 0, 2), {"vote_share": False}, 0.5, 1),
        (pair(0, 1, 0, 1, 2), {"vote_share": False, "ties": False}, 0, 1),
        ([0, 1, 2, 1, 1, 3.0, 0.5], {}, 3.5 / 4.5, 4.5 / 4),
        ([0, 1, 2, 1, 1, 3.0, 0.5], {"vote_share": False}, 1, 1.5),
    ],
)
def test_the_odds_and_the_weight_of_a_pair(votes, recipe, share, weight):
    pairs = comparisons([[votes]], **recipe)
    assert (*pairs.share, *pairs.weight) == pytest.approx((share, weight))


def test_a_prompt_weighs_the_same_however_many_pairs_are_left_of_it():
    prompts = [[pair(0, 1, 1, 0)], [pair(0, 1, 0, 0, 1)], [pair(0, 1, 1, 0), pair(0, 2, 1, 0), pair(1, 2, 0, 0, 1)]]
    assert comparisons(prompts).weight == pytest.approx([1, 1, 1 / 3, 1 / 3, 1 / 3])
    assert comparisons(prompts, ties=False).weight == pytest.approx([1, 1 / 2, 1 / 2])


def test_validation_counts_each_decided_pair_alike_and_ignores_strength():
    prompts = [[[0, 1, 1, 0, 0, 1.5, 0]], [pair(0, 1, 0, 0, 1)], [pair(0, 1, 3, 1, 5), pair(0, 2, 0, 1)]]
    pairs = Comparisons.for_validation(dataset(prompts))
    assert (pairs.prompts, *pairs.share, *pairs.weight) == pytest.approx((2, 1, 0.75, 0, 2 / 3, 2 / 3, 2 / 3))


def test_the_loss_and_gradient_of_one_pair():
    loss, gradient = comparisons([[pair(0, 1, 1, 0)]]).objective(np.array([math.log(3), 0]), np.zeros(2))
    centring = 0.01 * math.log(3)
    assert loss == pytest.approx(-math.log(0.75) + centring * math.log(3))
    assert gradient == pytest.approx([-0.25 + 2 * centring, 0.25 + 2 * centring])


verdicts = st.lists(st.tuples(st.sampled_from([0, 0.5, 1]), st.sampled_from([0.5, 1, 1.5])), min_size=1, max_size=6)


@settings(derandomize=True, deadline=None, database=None)
@given(verdicts, st.floats(-5, 5))
def test_a_pairs_loss_is_the_mean_of_its_votes_losses(said, margin):
    firsts, seconds = ([strength for outcome, strength in said if outcome == won] for won in (1, 0))
    votes = [0, 1, len(firsts), len(seconds), len(said) - len(firsts) - len(seconds), sum(firsts), sum(seconds)]
    won, lost = math.log1p(math.exp(-margin)), math.log1p(math.exp(margin))
    each = [(won + lost) / 2 if outcome == 0.5 else strength * (won if outcome else lost) for outcome, strength in said]
    assert comparisons([[votes]]).loss(np.array([margin, 0])) == pytest.approx(np.mean(each))
