"""The variational approximation of SPM's `spm_BMS` (Stephan et al. 2009; Rigoux et al. 2014)."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import expit

from bms._compile import kernel
from bms._counts import add_summary, gamma_tables

# The step in the square root of alpha at which interpolation moves an exceedance by under 1e-5.
TABLE_STEP = 0.004


def approximate(likelihood: np.ndarray) -> np.ndarray:
    """Result rows for `likelihood` (n_cells, n_subjects, n_models), whose largest in each row is 1."""
    n_cells, n_subjects, n_models = likelihood.shape
    alpha, gain = np.ones((n_cells, n_models)), np.empty(n_cells)
    by_model = np.ascontiguousarray(likelihood.transpose(0, 2, 1))
    _iterate(by_model, alpha, gain, np.empty(n_models), np.empty(n_subjects))
    # Each alpha has a row of the tables to itself, and that row's number stands in for a count.
    rows, sums = np.arange(alpha.size).reshape(alpha.shape), np.zeros((n_cells, 2 * n_models + 1))
    add_summary(rows, *_interpolated_tables(alpha.ravel(), n_subjects, n_models), np.zeros(alpha.size), sums)
    shares = [values / values.sum(axis=1, keepdims=True) for values in (sums[:, :n_models], alpha)]
    return np.column_stack([*shares, expit(-gain), np.zeros(n_cells)])


@lru_cache(maxsize=2)
def _fine_tables(n_subjects: int, n_models: int) -> tuple[np.ndarray, np.ndarray]:
    roots = np.arange(1, math.sqrt(1 + n_subjects) + 2 * TABLE_STEP, TABLE_STEP)
    return gamma_tables(roots**2, n_subjects, n_models)


def _interpolated_tables(alpha: np.ndarray, n_subjects: int, n_models: int) -> list[np.ndarray]:
    """`gamma_tables` at `alpha`, without its many incomplete gamma functions."""
    fraction, whole = np.modf((np.sqrt(alpha) - 1) / TABLE_STEP)
    below, fraction = whole.astype(int), fraction[:, None]
    tables = _fine_tables(n_subjects, n_models)
    return [table[below] * (1 - fraction) + table[below + 1] * fraction for table in tables]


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


@kernel(fastmath={"reassoc", "contract"})
def _iterate(
    likelihood: np.ndarray, alpha: np.ndarray, gain: np.ndarray, weight: np.ndarray, mixed: np.ndarray
) -> None:
    """Repeat g[k, i] ~ likelihood[k, i] exp(digamma(alpha[k])), alpha = 1 + sum_i g, to a step under 1e-3.

    `gain` becomes the free energy minus the log evidence of equal frequencies. The rest is scratch space.
    """
    n_cells, n_models, n_subjects = likelihood.shape
    for cell in range(n_cells):
        moved = 1.0
        while moved >= 1e-3**2:
            for i in range(n_subjects):
                mixed[i] = 0
            for k in range(n_models):
                weight[k] = scale = _exp_digamma(alpha[cell, k])
                for i in range(n_subjects):
                    mixed[i] += scale * likelihood[cell, k, i]
            for i in range(n_subjects):
                mixed[i] = 1 / mixed[i]
            moved = 0.0
            for k in range(n_models):
                users = 0.0
                for i in range(n_subjects):
                    users += likelihood[cell, k, i] * mixed[i]
                updated = 1 + weight[k] * users
                moved += (updated - alpha[cell, k]) ** 2
                alpha[cell, k] = updated

        total = math.lgamma(n_models) - math.lgamma(n_models + n_subjects)
        for k in range(n_models):
            total += math.lgamma(alpha[cell, k]) - (alpha[cell, k] - 1) * math.log(weight[k])
        for i in range(n_subjects):
            equal = 0.0
            for k in range(n_models):
                equal += likelihood[cell, k, i]
            total -= math.log(mixed[i] * equal / n_models)
        gain[cell] = total
