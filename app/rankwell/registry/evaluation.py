"""A version's figures on held-out preferences, and the rule by which it goes live."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from rankwell.registry.tables import Decision
from rankwell.stats import accuracy
from rankwell.stats.accuracy import Floats

ENOUGH_TEST_PROMPTS = 20  # with fewer, the interval is about 40 points wide
_ROUNDING = 1e-6  # the same fit, made twice, may differ by this much in loss


class Pair(NamedTuple):
    """Two responses to a prompt, of which at least one vote preferred one."""

    prompt_id: int
    first: int
    second: int
    first_wins: int
    second_wins: int
    extra_length: int  # the first's characters less the second's


class TestFigures(TypedDict):
    accuracy: float
    low: float
    high: float
    pairs: int
    length_baseline: float
    ece: float
    prompts: int
    model_labelled: bool


class ValidationFigures(TypedDict):
    loss: float
    live_loss: float | None  # of the version that was live, on the same pairs
    accuracy: float
    pairs: int


def test_figures(pairs: Sequence[Pair], scores: Mapping[int, float], *, model_labelled: bool) -> TestFigures | None:
    if not pairs:
        return None
    gap, share = _gaps(pairs, scores), _shares(pairs)
    credits = accuracy.credit(gap, share)
    prompt = np.array([pair.prompt_id for pair in pairs])
    low, high = accuracy.interval(credits, prompt)
    longer = np.array([pair.extra_length for pair in pairs], dtype=np.float64)
    return TestFigures(
        accuracy=float(credits.mean()),
        low=low,
        high=high,
        pairs=len(pairs),
        length_baseline=float(accuracy.credit(longer, share).mean()),
        ece=accuracy.calibration_error(gap, share),
        prompts=len(set(prompt.tolist())),
        model_labelled=model_labelled,
    )


def validation_figures(
    pairs: Sequence[Pair], scores: Mapping[int, float], live_scores: Mapping[int, float] | None
) -> ValidationFigures | None:
    if not pairs:
        return None
    gap, share = _gaps(pairs, scores), _shares(pairs)
    return ValidationFigures(
        loss=accuracy.log_loss(gap, share),
        live_loss=None if live_scores is None else accuracy.log_loss(_gaps(pairs, live_scores), share),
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


def _gaps(pairs: Sequence[Pair], scores: Mapping[int, float]) -> Floats:
    return np.array([scores[pair.first] - scores[pair.second] for pair in pairs])


def _shares(pairs: Sequence[Pair]) -> Floats:
    return np.array([pair.first_wins / (pair.first_wins + pair.second_wins) for pair in pairs])
