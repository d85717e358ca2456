import choix
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from rankwell.stats import bradley_terry, estimates
from rankwell.stats.agreement import agreement_rate

PROMPT = np.repeat(np.arange(80), 6)


def coverage(draw, truth, times=600):
    chance = np.random.default_rng(1)
    return np.mean([(found := draw(chance))["low"] <= truth <= found["high"] for _ in range(times)])


def test_the_mean_of_independent_values_has_scipys_t_interval():
    values = np.random.default_rng(0).normal(size=12)
    found = estimates.mean(values, np.arange(12))
    assert (found["low"], found["high"]) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert estimates.mean(values, np.zeros(12, int)) is None


def test_the_interval_of_a_mean_covers_the_truth_with_correlated_values():
    covered = coverage(
        lambda chance: estimates.mean(chance.normal(size=80)[PROMPT] + chance.normal(size=480), PROMPT), 0
    )
    assert 0.93 <= covered <= 0.97


def two_models(chance, lead):
    """Both find the same prompts hard, and each has prompts of its own on which it is lucky."""
    shared = chance.normal(size=80)[PROMPT] + chance.normal(size=480)
    return [(shared + 0.5 * chance.normal(size=80)[PROMPT] < level).astype(float) for level in (0.5 + lead, 0.5)]


@pytest.mark.parametrize("lead", [0, 0.2])
def test_the_paired_interval_covers_the_truth_with_correlated_pairs(lead):
    truth = stats.norm.cdf((0.5 + lead) / 1.5) - stats.norm.cdf(0.5 / 1.5)
    assert 0.93 <= coverage(lambda chance: estimates.difference(*two_models(chance, lead), PROMPT), truth) <= 0.98


def test_the_paired_interval_is_close_to_scipys_bootstrap_over_prompts():
    new, old = two_models(np.random.default_rng(0), 0.3)
    expected = stats.bootstrap([(new - old).reshape(80, 6).mean(1)], np.mean, rng=0).confidence_interval
    found = estimates.difference(new, old, PROMPT)
    assert (found["low"], found["high"]) == pytest.approx(tuple(expected), abs=0.008)
    assert (found["verdict"], estimates.difference(old, new, PROMPT)["verdict"]) == ("better", "worse")


@pytest.mark.parametrize("won", [0, 1, 3])
def test_a_few_pairs_won_and_none_lost_prove_nothing(won):
    found = estimates.difference(np.ones(500), (np.arange(500) >= won).astype(float), np.arange(500))
    assert found["verdict"] == "unclear" and found["low"] < 0 < found["high"]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=4, max_size=30))
def test_spearmans_correlation_matches_scipys_with_ties(rows):
    first, second = np.array(rows, float).T
    found = estimates.spearman(first, second, np.arange(len(rows)))
    if np.ptp(first) and np.ptp(second):
        assert found["value"] == pytest.approx(stats.spearmanr(first, second).statistic, abs=1e-9)
        assert found["low"] - 1e-9 <= found["value"] <= found["high"] + 1e-9
    else:
        assert found is None


def test_the_agreement_rate_is_that_of_two_votes_drawn_from_a_pair():
    assert agreement_rate(np.array([[2, 0, 1], [2, 5, 0], [1, 1, 0]])) == (pytest.approx((1 / 3 + 1) / 2), 2)
    assert agreement_rate(np.array([[1, 1, 0]])) == (None, 0)


@given(st.lists(st.permutations(range(4)).map(lambda order: tuple(order[:2])), min_size=1, max_size=40))
def test_strengths_match_choix_even_with_unbeaten_or_unlinked_players(matches):
    winners, losers = np.array(matches).T
    ones = np.ones(len(matches))
    found, margins = bradley_terry.strengths(winners, losers, ones, 0 * ones, np.arange(len(matches)))
    expected = choix.opt_pairwise(len(found), matches, alpha=bradley_terry.PRIOR_PRECISION / 2, tol=1e-8)
    assert found == pytest.approx(expected, abs=1e-3) and (margins > 0).all()


@pytest.mark.parametrize("prompts", [12, 300])
def test_the_interval_of_a_strength_covers_the_truth_when_each_pair_is_voted_on_five_times(prompts):
    truth = np.array([0.6, 0.0, -0.2, -0.4])

    def draw(chance):
        first = chance.integers(4, size=300)
        second = (first + chance.integers(1, 4, size=300)) % 4
        wins = 5.0 * (chance.random(300) < special.expit(truth[first] - truth[second]))
        found, margins = bradley_terry.strengths(first, second, wins, 5 - wins, np.arange(300) % prompts)
        return {"low": found[0] - margins[0], "high": found[0] + margins[0]}

    assert 0.92 <= coverage(draw, truth[0], 400) <= 0.98
