"""The strengths of players from their matches: i beats j with the probability sigmoid(strength i - strength j)."""

import numpy as np

from rankwell.stats.estimates import Floats, Ids, student

PRIOR_PRECISION = 0.1  # of a normal prior on each strength, which keeps that of an unbeaten player finite
_MOST_STEPS = 100


def strengths(first: Ids, second: Ids, wins: Floats, losses: Floats, cluster: Ids) -> tuple[Floats, Floats]:
    """Each player's strength, with a mean of zero, and the half width of its 95% interval.

    The matches of one cluster may be correlated, so the variance is the sandwich estimate; or the model's own where
    that is larger, as it is for a player with few matches, or none that link them to the rest.
    """
    players = int(max(first.max(), second.max())) + 1
    prior = PRIOR_PRECISION * np.eye(players)
    cluster = np.unique(cluster, return_inverse=True)[1]
    strength = np.zeros(players)
    for _ in range(_MOST_STEPS):  # Newton's method
        chance = (1 + np.tanh((strength[first] - strength[second]) / 2)) / 2
        surprise = wins - (wins + losses) * chance
        gradients = np.zeros((cluster.max() + 1, players))
        np.add.at(gradients, (cluster, first), surprise)
        np.add.at(gradients, (cluster, second), -surprise)
        links = np.zeros((players, players))
        np.add.at(links, (first, second), (wins + losses) * chance * (1 - chance))
        links = links + links.T
        covariance = np.linalg.inv(np.diag(links.sum(axis=1)) - links + prior)
        step = covariance @ (gradients.sum(axis=0) - prior @ strength)
        strength += np.clip(step, -1, 1)
        if np.abs(step).max() < 1e-9:
            break
    centred = covariance - covariance.mean(axis=0)  # only differences between strengths mean anything
    clusters = len(gradients)
    sandwich = centred @ (gradients.T @ gradients * clusters / max(1, clusters - 1) + prior) @ centred.T
    return strength, student(clusters) * np.sqrt(np.maximum(np.diag(centred), np.diag(sandwich)))
