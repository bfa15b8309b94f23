"""Family-wise p-values: is the real sequence better than its surrogates anywhere in the map?"""

import itertools
from typing import NamedTuple

import numpy as np

N_DRAWS = 4000
CELLS_AT_ONCE = 4096


class SequenceTestResult(NamedTuple):
    """Arrays are (n_families, n_cells)."""

    statistic: np.ndarray
    p_value: np.ndarray
    maxima: np.ndarray
    """The null distribution, sorted."""


def sequence_test(scores: np.ndarray, *, seed: int) -> SequenceTestResult:
    """Test (n_units, n_candidates, n_families, n_cells) log Bayes factors, the real candidate first.

    If the EEG does not follow the sequence, each unit's candidates are exchangeable. So draw one for
    each unit, sum over units, and take the maximum over families and cells.
    """
    n_units, n_candidates = scores.shape[:2]
    if n_candidates**n_units <= N_DRAWS:
        draws = np.array(list(itertools.product(range(n_candidates), repeat=n_units)))
    else:
        draws = np.random.default_rng(seed).integers(n_candidates, size=(N_DRAWS, n_units))
        draws[0] = 0
    chosen = (draws[:, :, None] == np.arange(n_candidates)).reshape(len(draws), -1).astype(scores.dtype)
    flat = scores.reshape(n_units * n_candidates, -1)
    statistic, maxima = np.empty(flat.shape[1]), np.full(len(draws), -np.inf)
    for start in range(0, flat.shape[1], CELLS_AT_ONCE):
        sums = chosen @ flat[:, start : start + CELLS_AT_ONCE]
        statistic[start : start + CELLS_AT_ONCE] = sums[0]
        maxima = np.maximum(maxima, sums.max(axis=1))
    maxima.sort()
    # Ties count against the real sequence, also where rounding splits them.
    beaten = np.searchsorted(maxima, statistic - 1e-4 * (1 + np.abs(statistic)))
    p_value = (len(maxima) - beaten) / len(maxima)
    return SequenceTestResult(statistic.reshape(scores.shape[2:]), p_value.reshape(scores.shape[2:]), maxima)
