"""A version's figures on held-out preferences, and the rule by which it goes live."""

import math
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from rankwell.registry.scores import Scores
from rankwell.registry.tables import Decision
from rankwell.stats import accuracy
from rankwell.stats.estimates import Floats

ENOUGH_TEST_PROMPTS = 20  # with fewer, the interval is about 40 points wide
_ROUNDING = 1e-6  # the same fit, made twice, may differ by this much in loss

# Two responses to a prompt, of which at least one vote preferred one.
PAIR = np.dtype(
    [
        ("prompt_id", np.int64),
        ("first", np.int64),
        ("second", np.int64),
        ("first_wins", np.int32),
        ("second_wins", np.int32),
        ("extra_length", np.int32),  # the first's characters less the second's
    ]
)
Pairs = NDArray[np.void]


class TestFigures(TypedDict):
    accuracy: float
    low: float
    high: float
    pairs: int
    length_baseline: float
    ece: float
    log_loss: float
    prompts: int
    model_labelled: bool


class ValidationFigures(TypedDict):
    loss: float
    live_loss: float | None  # of the version that was live, on the same pairs
    accuracy: float
    pairs: int


def test_figures(pairs: Pairs, scores: Scores, *, model_labelled: bool) -> TestFigures | None:
    if not len(pairs):
        return None
    gap, share = scores.gaps(pairs), shares(pairs)
    credits = accuracy.credit(gap, share)
    prompt = pairs["prompt_id"]
    low, high = accuracy.interval(credits, prompt)
    longer = pairs["extra_length"].astype(np.float64)
    return TestFigures(
        accuracy=float(credits.mean()),
        low=low,
        high=high,
        pairs=len(pairs),
        length_baseline=float(accuracy.credit(longer, share).mean()),
        ece=accuracy.calibration_error(gap, share),
        log_loss=accuracy.log_loss(gap, share),
        prompts=len(np.unique(prompt)),
        model_labelled=model_labelled,
    )


def validation_figures(pairs: Pairs, scores: Scores, live_scores: Scores | None) -> ValidationFigures | None:
    if not len(pairs):
        return None
    gap, share = scores.gaps(pairs), shares(pairs)
    return ValidationFigures(
        loss=accuracy.log_loss(gap, share),
        live_loss=None if live_scores is None else accuracy.log_loss(live_scores.gaps(pairs), share),
        accuracy=float(accuracy.credit(gap, share).mean()),
        pairs=len(pairs),
    )


def decide(validation: ValidationFigures | None, *, has_live: bool) -> Decision:
    """A version must beat a constant model, whose loss is log 2, and do no worse than the live one."""
    if validation is None:
        return "no_validation"
    if not validation["loss"] < math.log(2) - _ROUNDING:
        return "no_better_than_chance"
    if validation["live_loss"] is None:
        return "live_unreadable" if has_live else "first"
    return "no_worse" if validation["loss"] <= validation["live_loss"] + _ROUNDING else "worse"


def shares(pairs: Pairs) -> Floats:
    wins: Floats = pairs["first_wins"].astype(np.float64)
    losses: Floats = pairs["second_wins"].astype(np.float64)
    return wins / (wins + losses)
