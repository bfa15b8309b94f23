"""Counting with exponential forgetting."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from learners._checks import as_grid
from learners._compile import kernel

#: Smaller counts become 0, because arithmetic on subnormal numbers is very slow on many CPUs.
NEGLIGIBLE = 1e-200


def retention(tau: ArrayLike) -> NDArray[np.float64]:
    """exp(-tau), the share of a count that is left one trial later."""
    return np.exp(-as_grid("tau", tau, "0 or more", lambda values: values >= 0))


def leaky_counts(labels: NDArray[np.int64], kept: NDArray[np.float64]) -> NDArray[np.float64]:
    """(n_grid, n): the sum of kept ** (t - 1 - s) over the s < t with labels[s] == labels[t]."""
    order = np.argsort(labels, kind="stable")
    repeated = labels[order[1:]] == labels[order[:-1]]
    previous = np.full(len(labels), -1)
    previous[order[1:][repeated]] = order[:-1][repeated]
    counts = np.zeros((len(labels), kept.size))
    _count(previous, kept.ravel(), np.ones_like(counts), counts)
    return counts.T


@kernel()
def _count(previous: NDArray, kept: NDArray, powers: NDArray, counts: NDArray) -> None:
    for t in range(1, len(previous)):
        for g in range(len(kept)):
            powers[t, g] = powers[t - 1, g] * kept[g] if powers[t - 1, g] > NEGLIGIBLE else 0.0
        s = previous[t]
        if s >= 0:
            for g in range(len(kept)):
                counts[t, g] = (counts[s, g] * kept[g] + 1) * powers[t - 1 - s, g]
