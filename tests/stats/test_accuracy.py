import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rankwell.judgments.comparisons import comparisons
from rankwell.stats import accuracy


def test_credit_follows_the_vote_share_and_equal_scores_count_half():
    gap, share = np.array([2.0, -1.0, 0.0, 3.0]), np.array([1.0, 1.0, 1.0, 2 / 3])
    assert accuracy.credit(gap, share).tolist() == [1, 0, 0.5, 2 / 3]


def test_log_loss_and_calibration_match_values_worked_by_hand():
    gap, share = np.full(4, math.log(4)), np.array([1.0, 1.0, 1.0, 0.0])  # 80% sure, and right three times in four
    assert accuracy.log_loss(gap, share) == pytest.approx(-(3 * math.log(0.8) + math.log(0.2)) / 4)
    assert accuracy.calibration_error(gap, share) == pytest.approx(0.05)


@given(st.integers(1, 500), st.floats(0, 1))
def test_on_independent_pairs_the_interval_is_at_least_scipys_wilson_interval(n, share):
    hits = round(share * n)
    expected = stats.binomtest(hits, n).proportion_ci(method="wilson")
    low, high = accuracy.interval((np.arange(n) < hits).astype(float), np.arange(n))
    assert low <= expected.low + 1e-6 and high >= expected.high - 1e-6


def test_all_right_is_not_certainty_however_many_pairs_a_prompt_has():
    low, high = accuracy.interval(np.ones(360), np.repeat(np.arange(10), 36))
    assert (low, high) == pytest.approx((0.722, 1), abs=1e-3)


def test_the_interval_covers_the_truth_95_times_in_100_with_correlated_pairs():
    chance, prompt = np.random.default_rng(1), np.repeat(np.arange(80), 6)
    covered = 0
    for _ in range(400):
        credits = (chance.random(480) < chance.beta(1.3, 0.7, 80)[prompt]).astype(float)
        low, high = accuracy.interval(credits, prompt)
        covered += low <= 0.65 <= high
    assert 0.92 <= covered / 400 <= 0.98


@given(st.lists(st.integers(1, 5), min_size=2, max_size=8))
def test_a_ranking_compares_each_two_once_with_the_lower_rank_chosen(ranks):
    said = list(comparisons(range(len(ranks)), ranks, None))
    indexed = list(enumerate(ranks))
    assert {(a, b) for a, b, tie in said if not tie} == {(a, b) for a, x in indexed for b, y in indexed if x < y}
    assert len(said) == math.comb(len(ranks), 2)


def test_one_wrong_pair_does_not_make_twenty_prompts_count_as_120_pairs():
    prompt = np.repeat(np.arange(20), 6)
    lows = [accuracy.interval((np.arange(120) * 7 % 120 >= wrong).astype(float), prompt)[0] for wrong in (0, 1)]
    assert max(lows) < 0.9
