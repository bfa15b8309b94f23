"""The evidence for one z-scored regressor, as a function of its correlation with the data."""

import math
from functools import lru_cache

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from vb_glm._compile import kernel
from vb_glm._fit import fit_orthogonal

# Up to this r squared, polynomials of these degrees match the fit to about the type's precision.
STRONG = 0.5
DEGREE: dict[np.dtype, int] = {np.dtype("float32"): 8, np.dtype("float64"): 16}
# exp(x) is the Taylor series of x / 32, squared five times. A call to `exp` would not be vectorised.
EXP_SERIES = {
    dtype: tuple(dtype.type(32.0**-power / math.factorial(power)) for power in range(degree, -1, -1))
    for dtype, degree in zip(DEGREE, (4, 10), strict=True)
}


def evidence_at(r: np.ndarray, n: int, weight_precision: float) -> tuple[np.ndarray, np.ndarray]:
    """The log Bayes factor of [1, x] against [1], and x's weight, for `n` trials that correlate at `r`."""
    log_bayes_factor, weight = np.empty_like(r), np.empty_like(r)
    polynomials = _polynomials(n, weight_precision, r.dtype)
    if _evaluate(r.reshape(-1), *polynomials, log_bayes_factor.reshape(-1), weight.reshape(-1)):
        strong = r * r > STRONG
        log_bayes_factor[strong], weight[strong] = _fitted(r[strong].astype(float), n, weight_precision)
    return log_bayes_factor, weight


def average_evidence(r: np.ndarray, n: int, weight_precision: float) -> np.ndarray | None:
    """Over a grid's `r` (n_grid, k): the log of the mean Bayes factor, then the means of r squared and of the
    weight in proportion to the Bayes factors. None if any r is too strong for the polynomials.
    """
    means = np.zeros((4, r.shape[1]), r.dtype)
    if _add_up(r, *_polynomials(n, weight_precision, r.dtype), EXP_SERIES[r.dtype], *means):
        return None
    means[0] += np.log(means[3] / len(r))
    return means[:3]


def _fitted(r: np.ndarray, n: int, weight_precision: float) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.sqrt([n, n - 1.0])
    null, *_ = fit_orthogonal(lengths[:1], np.zeros((1, 1)), np.array([n - 1.0]), n, weight_precision)
    projection = np.stack([np.zeros_like(r), r * lengths[1]])
    outside = (n - 1) * np.maximum(1 - r * r, 0)  # a perfect correlation can be rounded to above 1
    full, _, mean, _ = fit_orthogonal(lengths, projection, outside, n, weight_precision)
    return full - null, mean[1]


@lru_cache(maxsize=64)
def _polynomials(n: int, weight_precision: float, dtype: np.dtype) -> tuple[np.floating, tuple, tuple]:
    """The arguments of `_evaluate`, by interpolation at Chebyshev points."""
    degree = DEGREE[dtype]
    squared = (np.polynomial.chebyshev.chebpts1(degree + 1) + 1) * STRONG / 2
    evidence, weight = _fitted(np.sqrt(np.append(0, squared)), n, weight_precision)

    def coefficients(values: np.ndarray) -> tuple:
        powers = Chebyshev.fit(squared, values, degree, domain=[0, STRONG]).convert(kind=Polynomial).coef
        return tuple(np.pad(powers, (0, degree + 1 - len(powers)))[::-1].astype(dtype))

    gain = coefficients((evidence[1:] - evidence[0]) / squared)
    return dtype.type(evidence[0]), gain, coefficients(weight[1:] / np.sqrt(squared))


@kernel(fastmath={"contract"}, forceinline=True)
def _polyval(coefficients: tuple, x: float) -> float:
    total = coefficients[0]
    for power in range(1, len(coefficients)):
        total = total * x + coefficients[power]
    return total


@kernel(fastmath={"contract"})
def _evaluate(
    r: np.ndarray, at_zero: float, gain: tuple, slope: tuple, evidence: np.ndarray, weight: np.ndarray
) -> bool:
    """evidence = at_zero + r^2 polyval(gain, r^2) and weight = r polyval(slope, r^2). Is any r strong?"""
    strong = False
    for i in range(len(r)):
        squared = r[i] * r[i]
        evidence[i] = at_zero + squared * _polyval(gain, squared)
        weight[i] = r[i] * _polyval(slope, squared)
        strong |= squared > np.float32(STRONG)
    return strong


@kernel(fastmath={"contract"})
def _add_up(
    r: np.ndarray, at_zero: float, gain: tuple, slope: tuple, exp_series: tuple,
    highest: np.ndarray, explained: np.ndarray, weight: np.ndarray, total: np.ndarray,
) -> bool:  # fmt: skip
    """With `_evaluate`'s values and share = exp(evidence - highest), for each column of `r`: the highest
    evidence, the means of r^2 and of the weight by their shares, and the shares' total. Is any r strong?
    """
    n_grid, n_series = r.shape
    for g in range(n_grid):
        for i in range(n_series):
            highest[i] = max(highest[i], r[g, i] * r[g, i])
    strong = False
    for i in range(n_series):
        strong |= highest[i] > np.float32(STRONG)
        highest[i] *= _polyval(gain, highest[i])
    for g in range(n_grid):
        for i in range(n_series):
            squared = r[g, i] * r[g, i]
            share = _polyval(exp_series, max(squared * _polyval(gain, squared) - highest[i], np.float32(-40)))
            for _ in range(5):
                share *= share
            total[i] += share
            explained[i] += share * squared
            weight[i] += share * r[g, i] * _polyval(slope, squared)
    for i in range(n_series):
        highest[i] += at_zero
        explained[i] /= total[i]
        weight[i] /= total[i]
    return strong
