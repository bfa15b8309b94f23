"""The evidence for one z-scored regressor, as a function of its correlation with the data."""

from functools import lru_cache

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from vb_glm._compile import kernel
from vb_glm._fit import fit_orthogonal

# Up to this r squared, polynomials of these degrees match the fit to about the type's precision.
STRONG = 0.5
DEGREE = {"float32": 8, "float64": 16}


def evidence_at(r: np.ndarray, n: int, weight_precision: float) -> tuple[np.ndarray, np.ndarray]:
    """The log Bayes factor of [1, x] against [1], and x's weight, for `n` trials that correlate at `r`."""
    log_bayes_factor, weight = np.empty_like(r), np.empty_like(r)
    polynomials = _polynomials(n, weight_precision, r.dtype.name)
    if _evaluate(r.reshape(-1), *polynomials, log_bayes_factor.reshape(-1), weight.reshape(-1)):
        strong = r * r > STRONG
        log_bayes_factor[strong], weight[strong] = _fitted(r[strong].astype(float), n, weight_precision)
    return log_bayes_factor, weight


def _fitted(r: np.ndarray, n: int, weight_precision: float) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.sqrt([n, n - 1.0])
    null, *_ = fit_orthogonal(lengths[:1], np.zeros((1, 1)), np.array([n - 1.0]), n, weight_precision)
    projection = np.stack([np.zeros_like(r), r * lengths[1]])
    outside = (n - 1) * np.maximum(1 - r * r, 0)  # a perfect correlation can be rounded to above 1
    full, _, mean, _ = fit_orthogonal(lengths, projection, outside, n, weight_precision)
    return full - null, mean[1]


@lru_cache(maxsize=64)
def _polynomials(n: int, weight_precision: float, dtype: str) -> tuple[np.floating, tuple, tuple]:
    """The arguments of `_evaluate`, by interpolation at Chebyshev points."""
    degree, cast = DEGREE[dtype], np.dtype(dtype).type
    squared = (np.polynomial.chebyshev.chebpts1(degree + 1) + 1) * STRONG / 2
    evidence, weight = _fitted(np.sqrt(np.append(0, squared)), n, weight_precision)

    def coefficients(values: np.ndarray) -> tuple:
        powers = Chebyshev.fit(squared, values, degree, domain=[0, STRONG]).convert(kind=Polynomial).coef
        return tuple(np.pad(powers, (0, degree + 1 - len(powers)))[::-1].astype(dtype))

    gain = coefficients((evidence[1:] - evidence[0]) / squared)
    return cast(evidence[0]), gain, coefficients(weight[1:] / np.sqrt(squared))


@kernel(fastmath={"contract"})
def _evaluate(
    r: np.ndarray, at_zero: float, gain: tuple, slope: tuple, evidence: np.ndarray, weight: np.ndarray
) -> bool:
    """evidence = at_zero + r^2 polyval(gain, r^2) and weight = r polyval(slope, r^2). Is any r strong?"""
    strong = False
    for i in range(len(r)):
        squared = r[i] * r[i]
        g, s = gain[0], slope[0]
        for power in range(1, len(gain)):
            g = g * squared + gain[power]
            s = s * squared + slope[power]
        evidence[i] = at_zero + squared * g
        weight[i] = r[i] * s
        strong |= squared > np.float32(STRONG)
    return strong
