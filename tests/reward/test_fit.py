"""The loss and the choices made on validation, against values worked out independently."""

import numpy as np
import pytest
import torch
from scipy.special import expit

from rankwell_worker.reward.backbone import Head
from rankwell_worker.reward.fit import Objective, fit_head
from rankwell_worker.reward.loss import CENTRING
from tests.reward.learning import comparisons
from tests.reward.runs import pair

WIDTH = 8
ZERO = Head(np.zeros(WIDTH, np.float32))
TRUTH = np.linspace(-1, 1, WIDTH)


def votes(prompts, truth=TRUTH, seed=0):
    """Random features, and one Bradley-Terry vote on each two of them."""
    generator = np.random.default_rng(seed)
    features = generator.normal(size=(2 * prompts, WIDTH)).astype(np.float32)
    wins = generator.random(prompts) < expit((features[::2] - features[1::2]) @ truth)
    return features, comparisons([[pair(0, 1, int(won), int(not won))] for won in wins])


def fit(train, validation):
    return fit_head(ZERO, *train, *validation, lambda curve: None)


def test_loss_and_gradient_equal_torchs():
    features, _ = votes(3)
    pairs = comparisons([[pair(0, 1, 2, 1, 1)], [pair(0, 1, 1, 0), pair(0, 2, 0, 0, 3), pair(1, 2, 0, 1)]])
    objective = Objective(ZERO, features, pairs)
    step = torch.tensor(TRUTH, requires_grad=True)
    scores = torch.tensor(features * objective.head(np.ones(WIDTH)).weight).double() @ step
    first, second, weight = scores[pairs.first], scores[pairs.second], torch.tensor(pairs.weight)
    losses = torch.nn.functional.binary_cross_entropy_with_logits(
        first - second, torch.tensor(pairs.share), reduction="none"
    )
    expected = (weight * (losses + CENTRING * (first + second) ** 2)).sum() + 1.5 * step.square().sum()
    expected.backward()
    loss, gradient = objective(TRUTH, 3.0)
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(gradient, step.grad, rtol=1e-4)


def test_with_enough_votes_the_fit_finds_the_true_rewards_at_their_true_scale():
    result = fit(votes(4000), votes(2000, seed=1))
    np.testing.assert_allclose(result.head.cooled(result.calibration.temperature).weight, TRUTH, atol=0.12)


@pytest.mark.parametrize("prompts", [1, 3, 300])
def test_validation_that_contradicts_training_cools_the_scores_and_never_flips_them(prompts):
    result = fit(votes(200), votes(prompts, -10 * TRUTH, seed=1))
    assert result.calibration.temperature >= 1
    assert result.head.weight @ TRUTH > 0


def test_a_few_easy_validation_pairs_do_not_blow_the_scores_up():
    assert 0.7 < fit(votes(200), votes(3, 100 * TRUTH, seed=1)).calibration.temperature <= 1


def test_features_that_never_differ_give_a_constant_model():
    features, pairs = votes(10)
    assert not fit((np.ones_like(features), pairs), votes(5)).head.weight.any()
