"""Why a version's accuracy should or should not be trusted: calibration, bias, slices, mistakes and learning."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwell.registry import leaderboard
from rankwell.registry.evaluation import Pairs, shares
from rankwell.registry.evidence import METADATA, STRENGTHS, Evidence
from rankwell.registry.scores import Scores
from rankwell.stats import accuracy, estimates
from rankwell.stats.estimates import Estimate, Floats, Ids

MOST_MISTAKES = 50
MOST_SLICES = 20  # of one facet; the largest
_LENGTH_BINS, _RESPONSES_PER_BIN = 10, 10
_FACETS = ("source", "annotator", "turns", "strength")
_STRENGTH_ORDER = [*STRENGTHS[1:], "unstated"]

Figures = dict[str, Any]


def analyse(pairs: Pairs, evidence: Evidence, scores: Scores, *, model_labelled: bool) -> Figures:
    """`pairs` are the headline's, and only the votes behind them count here: people's, unless `model_labelled`."""
    figures = {"agreement": evidence.agreement, "leaderboard": leaderboard.of(evidence, scores)}
    return figures | (_Tested(pairs, evidence, scores, model_labelled).figures() if len(pairs) else {})


def learning_curve(pairs: Pairs, fitted: Mapping[str, NDArray[Any]]) -> Figures | None:
    """From the test scores of heads that were fitted on one of so many equal `parts` of the training prompts."""
    levels = np.unique(fitted["parts"])[::-1]
    if len(levels) < 2 or not len(pairs):
        return None
    share, prompt, points, credits = shares(pairs), pairs["prompt_id"], [], []
    for parts in levels:
        heads = fitted["parts"] == parts
        gaps = [Scores.unsorted(fitted["ids"], row).gaps(pairs) for row in fitted["scores"][heads]]
        credits.append(np.mean([accuracy.credit(gap, share) for gap in gaps], axis=0))
        points.append({"labels": round(fitted["pairs"][heads].mean()), **accuracy.estimate(credits[-1], prompt)})
    return {"points": points, "gain": estimates.difference(credits[-1], credits[-2], prompt)}


class _Tested:
    def __init__(self, pairs: Pairs, evidence: Evidence, scores: Scores, model_labelled: bool) -> None:
        self._pairs, self._evidence, self._scores = pairs, evidence, scores
        self._prompt, self._gap, self._share = pairs["prompt_id"], scores.gaps(pairs), shares(pairs)
        self._credit = accuracy.credit(self._gap, self._share)
        self._least_human = 0 if model_labelled else 1

        self._votes = votes = evidence.votes
        places = {pair: place for place, pair in enumerate(pairs[["first", "second"]].tolist())}
        ends = np.sort([votes["chosen"], votes["rejected"]], axis=0)
        self._pair_of: Ids = np.array([places.get(pair, -1) for pair in zip(*ends.tolist(), strict=True)])
        self._counts = (self._pair_of >= 0) & (votes["human"] >= self._least_human)
        self._lead = np.where(votes["chosen"] == ends[0], 1, -1) * self._gap[self._pair_of]  # of the chosen response

    def figures(self) -> Figures:
        totals, sizes = estimates.by_prompt(self._credit, self._prompt)
        longer = self._pairs["extra_length"].astype(np.float64)
        winner_is_longer = longer * (self._share - 0.5)
        return {
            "per_prompt": accuracy.estimate(totals / sizes, np.arange(len(sizes))),
            "over_length": estimates.difference(self._credit, accuracy.credit(longer, self._share), self._prompt),
            "shorter_won": self._accuracy(winner_is_longer < 0),
            "longer_won": self._accuracy(winner_is_longer > 0),
            "picks_longer": float(accuracy.credit(self._gap * longer, np.ones(len(longer))).mean()),
            "reliability": list(self._reliability()),
            "strength": list(self._gap_by_strength()),
            "ratings": self._against_ratings(),
            "length": self._against_length(),
            "slices": list(self._slices()),
            "mistakes": list(self._mistakes()),
        }

    def _accuracy(self, which: NDArray[np.bool]) -> Estimate | None:
        return accuracy.estimate(self._credit[which], self._prompt[which]) if which.any() else None

    def _by_pair(self, positions: Ids, values: Floats) -> tuple[Floats, Ids]:
        """The mean of some votes' values on each pair that they bear on, and that pair's prompt."""
        positions = positions[self._counts[positions]]
        totals, sizes = estimates.by_prompt(values[positions], self._pair_of[positions])
        return totals / sizes, self._prompt[np.unique(self._pair_of[positions])]

    def _reliability(self) -> Iterator[Figures]:
        confidence, bins = accuracy.confidence_bins(self._gap)
        for number in np.unique(bins):
            which = bins == number
            estimate = accuracy.estimate(self._credit[which], self._prompt[which])
            yield {"confidence": float(confidence[which].mean()), **estimate}

    def _gap_by_strength(self) -> Iterator[Figures]:
        for code, name in list(enumerate(STRENGTHS))[1:]:
            if gap := estimates.mean(*self._by_pair(np.flatnonzero(self._votes["strength"] == code), self._lead)):
                yield {"name": name, **gap}

    def _against_ratings(self) -> Estimate | None:
        ratings, lengths = self._evidence.ratings, self._evidence.lengths
        ratings = ratings[
            (ratings["human"] >= self._least_human) & np.isin(ratings["response_id"], lengths["response_id"])
        ]
        ids = ratings["response_id"].astype(np.int64)
        totals, sizes = estimates.by_prompt(ratings["rating"], ids)
        rated = np.sort(lengths[np.isin(lengths["response_id"], ids)], order="response_id")
        return estimates.spearman(self._scores[rated["response_id"]], totals / sizes, rated["prompt_id"])

    def _against_length(self) -> Figures:
        lengths = self._evidence.lengths
        tested = lengths[np.isin(lengths["response_id"], [self._pairs["first"], self._pairs["second"]])]
        count = np.clip(len(tested) // _RESPONSES_PER_BIN, 1, _LENGTH_BINS)
        group = np.searchsorted(np.quantile(tested["length"], np.arange(1, count) / count), tested["length"])
        bins = [
            {"length": round(np.median(part["length"])), **reward}
            for part in (tested[group == number] for number in np.unique(group))
            if (reward := estimates.mean(self._scores[part["response_id"]], part["prompt_id"]))
        ]
        rewards = self._scores[tested["response_id"]]
        correlation = estimates.spearman(rewards, tested["length"].astype(np.float64), tested["prompt_id"])
        return {"bins": bins, "correlation": correlation}

    def _slices(self) -> Iterator[Figures]:
        credit, slices = accuracy.credit(self._lead, np.ones(len(self._lead))), self._evidence.slices
        for facet in [*_FACETS, *sorted(slices.keys() - set(_FACETS))]:
            values = {name: self._by_pair(np.asarray(votes), credit) for name, votes in slices.get(facet, {}).items()}
            names = sorted((name for name in values if len(values[name][0])), key=lambda n: (-len(values[n][0]), n))
            # One value is the headline over again, and so many that each has a pair or two say nothing.
            if len(names) < 2 or (facet.startswith(METADATA) and len(np.unique(values[names[0]][1])) < 3):
                continue
            shown = names[:MOST_SLICES]
            if facet in ("turns", "strength"):
                shown.sort(key=_STRENGTH_ORDER.index if facet == "strength" else str)
            rows = [{"name": name, **accuracy.estimate(*values[name])} for name in shown]
            is_field = facet.startswith(METADATA)
            yield {
                "facet": "metadata" if is_field else facet,
                "field": facet.removeprefix(METADATA) if is_field else None,
                "rows": rows,
                "more": len(names) - len(shown),
            }

    def _mistakes(self) -> Iterator[Figures]:
        """Pairs on which the model is surest and most votes went the other way; one for each item."""
        item_of = np.zeros(len(self._pairs), np.int64)
        item_of[self._pair_of[self._counts]] = self._votes["item_id"][self._counts]
        wrong = np.flatnonzero(self._credit < 0.5)
        wrong = wrong[np.argsort(-np.abs(self._gap[wrong]), kind="stable")]
        confidence, _ = accuracy.confidence_bins(self._gap)
        for place in wrong[np.sort(np.unique(item_of[wrong], return_index=True)[1])][:MOST_MISTAKES]:
            pair = self._pairs[place]
            sides = sorted((int(pair[f"{side}_wins"]), int(pair[side])) for side in ("first", "second"))
            (against, rejected), (votes, chosen) = sides
            yield {
                "item_id": int(item_of[place]),
                "chosen": chosen,
                "rejected": rejected,
                "scores": self._scores[np.array([chosen, rejected])].tolist(),
                "confidence": float(confidence[place]),
                "votes": [votes, against],
            }
