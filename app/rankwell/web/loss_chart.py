"""The geometry of a run's chart of training and validation loss."""

import math
from dataclasses import dataclass
from typing import Any

Place = tuple[float, float]  # percentages of the plot, from its left and its top

_TICKS = 5
_LEAST_SPAN = 0.01  # of the loss, so that a flat curve looks flat


@dataclass(frozen=True)
class LossChart:
    over: str
    lines: dict[str, list[Place]]
    kept: Place | None
    x_ticks: dict[int, float]  # a value, and its place
    y_ticks: dict[str, float]


def of_curve(curve: dict[str, Any] | None) -> LossChart | None:
    if curve is None:
        return None
    # A loss that was not finite is stored as null.
    losses = {name: {x: loss for x, loss in curve[name] if loss is not None} for name in ("train", "validation")}
    values: list[float] = [loss for line in losses.values() for loss in line.values()]
    if not values:
        return None
    left = 0 if curve["over"] == "steps" else 1
    right = max(int(curve["total"]), left + 1)
    step = _round_step(max(max(values) - min(values), _LEAST_SPAN))
    bottom = math.floor(min(values) / step)
    top = max(math.ceil(max(values) / step), bottom + 1)

    def across(x: float) -> float:
        return round((x - left) / (right - left) * 100, 2)

    def down(loss: float) -> float:
        return round((top - loss / step) / (top - bottom) * 100, 2)

    kept = (losses["validation"] or losses["train"]).get(curve["best"])
    decimals = max(2, -math.floor(math.log10(step)))
    every = math.ceil(_round_step(right)) if curve["over"] == "steps" else 1
    return LossChart(
        curve["over"],
        {name: [(across(x), down(loss)) for x, loss in line.items()] for name, line in losses.items() if line},
        None if kept is None else (across(curve["best"]), down(kept)),
        {x: across(x) for x in range(left, right + 1, every)},
        {f"{tick * step:.{decimals}f}": down(tick * step) for tick in range(bottom, top + 1)},
    )


def _round_step(span: float) -> float:
    """One, two or five times a power of ten: the least that cuts the span into no more than _TICKS parts."""
    unit = 10.0 ** math.floor(math.log10(span / _TICKS))
    return next(unit * times for times in (1, 2, 5, 10, 20) if unit * times * _TICKS >= span)
