"""Checking a verdict that arrives from the page or the API."""

from dataclasses import replace

from rankwell.core import text
from rankwell.core.errors import UserError
from rankwell.formats.rows import Verdict
from rankwell.formats.verdicts import dense_ranks
from rankwell.projects.projects import Project

MAX_NOTE = 10_000


def checked(project: Project, verdict: Verdict, count: int) -> Verdict:
    """The verdict on `count` responses, in the form in which it is stored."""
    ranks, best = verdict.ranks, verdict.best
    if ranks is not None and best is not None:
        raise UserError("Give either ranks or best, not both.")
    if ranks is None and best is None and not verdict.all_bad:
        raise UserError("Nothing was chosen. Rank the responses, pick the best, or call them all bad.")
    if ranks is not None:
        if len(ranks) != count or min(ranks) < 1:
            raise UserError("Give one rank for each of the %(count)s responses; 1 is best.", count=count)
        ranks = dense_ranks(ranks)
    if best is not None and not 0 <= best < count:
        raise UserError("best must be an index from 0 to %(last)s.", last=count - 1)
    ratings = verdict.ratings
    if ratings is not None and (len(ratings) != count or any(r is not None and r not in range(1, 11) for r in ratings)):
        raise UserError("Give a whole rating from 1 to 10, or none, for each of the %(count)s responses.", count=count)
    note = text.checked(verdict.note or "", MAX_NOTE)
    if project.require_note and not note:
        raise UserError("This project asks for a note with every judgment.")
    has_winner = best is not None or (ranks is not None and max(ranks) > 1)
    return replace(
        verdict,
        ranks=ranks,
        strength=verdict.strength if has_winner else None,
        ratings=ratings if ratings and any(ratings) else None,
        note=note or None,
    )
