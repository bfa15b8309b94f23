"""Family-wise tests of maps, by flipping signs.

MNE's `permutation_t_test` cannot leave a subject out of some cells, nor correct several maps together
without holding them all.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

BATCH_VALUES = 4_000_000
"""The size of the (flips, cells) array that is held at once."""


class MapTest(NamedTuple):
    """`f` is t squared, and `p` is family-wise. Both are NaN in a cell with fewer than two values."""

    f: np.ndarray
    p: np.ndarray


def smallest_p(n_units: int | np.ndarray) -> float | np.ndarray:
    """The lowest two-sided p that flipping the signs of this many units can give."""
    return 2.0 ** (1 - n_units)


def sign_flip_test(scores: np.ndarray, *, n_permutations: int, rng: np.random.Generator) -> MapTest:
    """`sign_flip_tests` of one map."""
    return sign_flip_tests([scores], n_permutations=n_permutations, rng=rng)[0]


def sign_flip_tests(
    maps: Iterable[np.ndarray], *, n_permutations: int, rng: np.random.Generator
) -> list[MapTest]:
    """Test every cell of every map against zero, as one family.

    A cell's corrected p is the share of sign flips in which any cell has a t-test with as low a p as its
    own. Where no value is missing, that is the test by the maximum of |t|.

    Parameters
    ----------
    maps
        Each (n_units, ...), of the same units in the same order; NaN where a unit has no value.
        A cell that does not vary gets F = 0 and p = 1.
    n_permutations
        The number of random flips. If there are no more than this in all, each is made once.
    """
    signs, observed = None, []
    for scores in maps:
        if signs is None:
            signs = _signs(len(scores), n_permutations, rng)
            lowest = np.ones(len(signs))
        f, p, null = _t_tests(scores.reshape(len(scores), -1), signs)
        observed.append((f.reshape(scores.shape[1:]), p.reshape(scores.shape[1:])))
        lowest = np.minimum(lowest, null)
    return [
        MapTest(f, np.where(np.isnan(f), np.nan, np.searchsorted(np.sort(lowest), p, "right") / len(lowest)))
        for f, p in observed
    ]


def _signs(n_units: int, n_permutations: int, rng: np.random.Generator) -> np.ndarray:
    """(flip, unit), the first as observed. Of two opposite flips, a two-sided test needs only one."""
    if 2 ** (n_units - 1) <= n_permutations:
        return 1.0 - 2 * (np.arange(2 ** (n_units - 1))[:, None] >> np.arange(n_units) & 1)
    return np.vstack([np.ones(n_units), rng.choice([-1.0, 1.0], (n_permutations, n_units))])


def _t_tests(scores: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's F and uncorrected p, and each flip's lowest p."""
    counts = np.isfinite(scores).sum(axis=0)
    f, p, lowest = np.where(counts > 1, 0.0, np.nan), np.ones(len(counts)), np.ones(len(signs))
    step = max(1, BATCH_VALUES // max(signs.shape))
    for n in np.unique(counts[counts > 1]):
        alike = np.flatnonzero(counts == n)
        for cells in np.split(alike, np.arange(step, len(alike), step)):
            values = scores[:, cells].astype(float)
            known = np.isfinite(values)
            values[~known] = 0
            mean, squares = values.sum(axis=0) / n, np.sum(values**2, axis=0)
            scatter = np.sum(((values - mean) * known) ** 2, axis=0)
            varies = scatter > 1e-12 * squares
            f[cells[varies]] = n * (n - 1) * mean[varies] ** 2 / scatter[varies]
            # A flip leaves the sum of squares as it is, so |t| rises with the cosine of signs and values.
            cosines = signs @ (values[:, varies] / np.sqrt(n * squares[varies]))
            largest = np.maximum(cosines.max(axis=1, initial=0), -cosines.min(axis=1, initial=0))
            # The margin lets rounding break no tie.
            p[cells[varies]] = _p_of_cosine(np.abs(cosines[0]) * (1 - 1e-9), n)
            lowest = np.minimum(lowest, _p_of_cosine(largest, n))
    return f, p, lowest


def _p_of_cosine(cosine: np.ndarray, n: int) -> np.ndarray:
    """The two-sided p of t = sqrt(n - 1) cosine / sqrt(1 - cosine^2)."""
    return betainc((n - 1) / 2, 0.5, np.maximum(1 - cosine**2, 0))
