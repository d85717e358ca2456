"""A row's vote, read from the order of its responses into the order shown."""

from collections.abc import Sequence
from typing import Any, get_args

from rankwell.formats import values
from rankwell.formats.drafts import Draft
from rankwell.formats.rows import Labeller, RowError, Special, Strength, Verdict, Vote
from rankwell.formats.verdicts import dense_ranks

_ORIGINS: dict[str, Labeller] = {"human": "human", "model": "model"}
_STRENGTHS: dict[str, Strength] = {
    spelling: strength
    for level, strength in enumerate(get_args(Strength), 1)
    for spelling in (strength, f"{strength} better", str(level))
}


def read_vote(draft: Draft, fields: dict[str, Any]) -> Vote | None:
    """Without a verdict there is no vote, and the fields that would describe one are left where they are."""
    all_bad = values.flag("all_bad", fields.pop("all_bad", None))
    if draft.ranks is None and draft.best is None and not all_bad:
        return None
    count = len(draft.responses)
    shown = _shown(fields.pop("shown"), count) if "shown" in fields else None
    order = range(count) if shown is None else shown
    verdict = Verdict(all_bad=all_bad)
    if draft.ranks is not None:
        ranks = [rank for rank in _as_shown("ranks", draft.ranks, order) if rank is not None]
        if len(ranks) < len(order):
            raise RowError("ranks has null for a response that was shown. Rank it, or list the others in shown.")
        verdict.ranks = dense_ranks(ranks)
    if draft.best is not None:
        if draft.best not in order:
            raise RowError("best is a response that shown leaves out. Both count the row's responses from 0.")
        verdict.best = order.index(draft.best)
    vote = Vote(verdict, shown)
    if fields:
        _read_details(vote, fields, order, count)
    return vote


def _read_details(vote: Vote, fields: dict[str, Any], order: Sequence[int], count: int) -> None:
    if "strength" in fields:
        vote.verdict.strength = values.choice("strength", fields.pop("strength"), _STRENGTHS)
    if "ratings" in fields:
        ratings = values.number_per_response("ratings", fields.pop("ratings"), count)
        vote.verdict.ratings = _as_shown("ratings", ratings, order)
    if "note" in fields:
        vote.verdict.note = values.text("note", fields.pop("note"))
    if "origin" in fields:
        vote.origin = values.choice("origin", fields.pop("origin"), _ORIGINS)
    if "created_at" in fields:
        vote.created_at = values.moment("created_at", fields.pop("created_at"))
    if "seconds" in fields:
        vote.seconds = values.number("seconds", fields.pop("seconds"))
        if vote.seconds < 0:
            raise RowError("seconds is negative. Give the time that the judgment took, or leave it out.")
    if "guidelines_version" in fields:
        vote.guidelines_version = values.ordinal("guidelines_version", fields.pop("guidelines_version"))
    if fields.get("purpose") in get_args(Special):  # any other is a column of the user's own
        vote.purpose = fields.pop("purpose")
    vote.annotator = values.name("annotator", fields.pop("annotator", None))
    vote.surplus = values.flag("surplus", fields.pop("surplus", None))
    vote.rejudged = values.flag("rejudged", fields.pop("rejudged", None))


def _shown(value: object, count: int) -> list[int]:
    shown = [values.index("shown", entry, count) for entry in values.items("shown", value)]
    if len(set(shown)) < len(shown):
        raise RowError("shown lists a response twice. List each one once, in the order shown.")
    return shown


def _as_shown(field: str, numbers: Sequence[float | None], order: Sequence[int]) -> list[float | None]:
    if len(order) < len(numbers) and any(n is not None and at not in order for at, n in enumerate(numbers)):
        raise RowError(
            "%(field)s has a value for a response that shown leaves out. It follows the order of responses,"
            " with null for those not shown.",
            field=field,
        )
    return [numbers[at] for at in order]
