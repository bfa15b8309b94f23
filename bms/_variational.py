"""The variational approximation of SPM's `spm_BMS` (Stephan et al. 2009; Rigoux et al. 2014)."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import expit

from bms._compile import kernel
from bms._counts import add_summary, gamma_tables
from bms._lanes import LANES, aligned_zeros, lane_sum, load, spread, store

# The step in the square root of alpha at which interpolation moves an exceedance by under 1e-5.
TABLE_STEP = 0.004


def approximate(likelihood: np.ndarray) -> np.ndarray:
    """Result rows for `likelihood` (n_cells, n_subjects, n_models), whose largest in each row is 1."""
    n_cells, n_subjects, n_models = likelihood.shape
    alpha, gain = np.ones((n_cells, n_models)), np.empty(n_cells)
    by_model = aligned_zeros((n_cells, n_models, -(-n_subjects // LANES)), np.float64)
    by_model.reshape(n_cells, n_models, by_model.shape[2] * LANES)[..., :n_subjects] = likelihood.swapaxes(
        1, 2
    )
    _iterate(
        by_model, n_subjects, alpha, gain, np.empty(n_models), aligned_zeros(by_model.shape[2:3], np.float64)
    )
    # Each alpha has a row of the tables to itself, and that row's number stands in for a count.
    places = (np.sqrt(alpha.ravel()) - 1) / TABLE_STEP
    cdf, hazard = (_interpolate(table, places) for table in _fine_tables(n_subjects, n_models))
    rows, sums = np.arange(alpha.size).reshape(alpha.shape), np.zeros((n_cells, 2 * n_models + 1))
    add_summary(rows, cdf, hazard, np.zeros(alpha.size), sums)
    shares = [values / values.sum(axis=1, keepdims=True) for values in (sums[:, :n_models], alpha)]
    return np.column_stack([*shares, expit(-gain), np.zeros(n_cells)])


@lru_cache(maxsize=2)
def _fine_tables(n_subjects: int, n_models: int) -> tuple[np.ndarray, np.ndarray]:
    roots = np.arange(1, math.sqrt(1 + n_subjects) + 2 * TABLE_STEP, TABLE_STEP)
    return gamma_tables(roots**2, n_subjects, n_models)


@kernel()
def _interpolate(table: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The rows of `table` at fractional `places`: far quicker than an incomplete gamma function."""
    rows = np.empty((len(places), table.shape[1]))
    for row in range(len(places)):
        below = int(places[row])
        fraction = places[row] - below
        for node in range(table.shape[1]):
            rows[row, node] = table[below, node] * (1 - fraction) + table[below + 1, node] * fraction
    return rows


@kernel()
def _exp_digamma(x: float) -> float:
    """exp(digamma(x)) for x >= 1, from the recurrence and an asymptotic series."""
    lowered = 0.0
    while x < 6:
        lowered += 1 / x
        x += 1
    inverse = 1 / (x - 0.5)
    value = x - 0.5 + inverse * (1 / 24 - inverse**2 * (37 / 5760 - inverse**2 * 10313 / 2903040))
    return value * math.exp(-lowered) if lowered else value


@kernel()
def _iterate(
    likelihood: np.ndarray,
    n_subjects: int,
    alpha: np.ndarray,
    gain: np.ndarray,
    weight: np.ndarray,
    scale: np.ndarray,
) -> None:
    """Repeat g[k, i] ~ likelihood[k, i] exp(digamma(alpha[k])), alpha = 1 + sum_i g, to a step under 1e-3.

    Each lane of `likelihood` (n_cells, n_models, n_parts, LANES) is a subject, or zero. `gain` becomes the
    free energy minus the log evidence of equal frequencies. `weight` and `scale` are scratch space.
    """
    n_cells, n_models, n_parts, _ = likelihood.shape
    for cell in range(n_cells):
        first, moved = cell * n_models * n_parts, 1.0
        while moved >= 1e-3**2:
            for k in range(n_models):
                weight[k] = _exp_digamma(alpha[cell, k])
            for part in range(n_parts):
                mixed = spread(1e-300)  # keeps the empty lanes finite
                for k in range(n_models):
                    mixed += load(likelihood, first + k * n_parts + part) * weight[k]
                store(scale, part, spread(1.0) / mixed)
            moved = 0.0
            for k in range(n_models):
                users = spread(0.0)
                for part in range(n_parts):
                    users += load(likelihood, first + k * n_parts + part) * load(scale, part)
                updated = 1 + weight[k] * lane_sum(users)
                moved += (updated - alpha[cell, k]) ** 2
                alpha[cell, k] = updated

        total = math.lgamma(n_models) - math.lgamma(n_models + n_subjects)
        for k in range(n_models):
            total += math.lgamma(alpha[cell, k]) - (alpha[cell, k] - 1) * math.log(weight[k])
        for i in range(n_subjects):
            equal = 0.0
            for k in range(n_models):
                equal += likelihood[cell, k, i // LANES, i % LANES]
            total -= math.log(scale[i // LANES, i % LANES] * equal / n_models)
        gain[cell] = total
