"""The variational fit of y = X b + e, with a Gaussian prior on b and a Gamma prior on e's precision."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vb_glm._checks import as_matrix, require_finite, require_precision

PRIOR_SHAPE = 0.1
PRIOR_RATE = 0.1
MAX_ITERATIONS = 100_000


class Fit(NamedTuple):
    """The posterior of each series."""

    free_energy: np.ndarray  # (n_series,) lower bound on the log evidence
    noise_precision: np.ndarray  # (n_series,) posterior mean
    mean: np.ndarray  # (n_series, p)
    covariance: np.ndarray  # (n_series, p, p)


def fit(design: ArrayLike, data: ArrayLike, *, weight_precision: float) -> Fit:
    """Fit one design to many series, each on its own. Nothing is centred or scaled.

    Parameters
    ----------
    design : (n_trials, p)
        May be rank-deficient, or have more columns than rows.
    data : (n_trials, n_series)
    weight_precision
        The weights' prior is N(0, I / weight_precision). The noise precision's is Gamma(shape 0.1, scale 10).
    """
    require_precision(weight_precision)
    x = as_matrix(design, "design", ("trial", "column")).astype(float, copy=False)
    n_trials, p = x.shape
    if n_trials == 0:
        raise ValueError(f"design must have at least 1 trial, got shape {x.shape}")
    y = as_matrix(data, "data", ("trial", "series"), n_trials).astype(float, copy=False)
    require_finite(x, "design", ("trial", "column"))
    require_finite(y, "data", ("trial", "series"))

    left, singular, axes = np.linalg.svd(x, full_matrices=p > n_trials)
    projection = left.T @ y
    residual = y - left @ projection
    unseen = (0, p - len(singular))
    free_energy, precision, mean, variance = fit_orthogonal(
        np.pad(singular, unseen),
        np.pad(projection, (unseen, (0, 0))),
        np.einsum("ts,ts->s", residual, residual),
        n_trials,
        weight_precision,
    )
    return Fit(free_energy, precision, mean.T @ axes, (axes.T * variance.T[:, None, :]) @ axes)


def fit_orthogonal(
    lengths: np.ndarray, projection: np.ndarray, outside: np.ndarray, n_trials: int, weight_precision: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fit for orthogonal columns, where the weights' posterior covariance is diagonal.

    `lengths` (p,) are the columns' norms, `projection` (p, n_series) is the data along their directions, and
    `outside` (n_series,) is the sum of squares that lies along none. Returns the free energy and the noise
    precision (n_series,), and the weights' means and variances (p, n_series).
    """
    lengths = lengths[:, None]
    shape = PRIOR_SHAPE + n_trials / 2
    precision = np.full(len(outside), PRIOR_SHAPE / PRIOR_RATE)
    moving = np.arange(len(outside))
    for _ in range(MAX_ITERATIONS):
        before = precision[moving]
        variance = 1 / (before * lengths**2 + weight_precision)
        misfit = (weight_precision * variance * projection[:, moving]) ** 2 + variance * lengths**2
        precision[moving] = after = shape / (PRIOR_RATE + (outside[moving] + misfit.sum(axis=0)) / 2)
        moving = moving[np.abs(after - before) > 1e-14 * after]
        if not moving.size:
            break

    variance = 1 / (precision * lengths**2 + weight_precision)
    mean = precision * variance * lengths * projection
    shrinkage = weight_precision * variance
    weights_divergence = (shrinkage + weight_precision * mean**2 - 1 - np.log(shrinkage)).sum(axis=0) / 2
    # At the fixed point, the expected log likelihood and the noise precision's divergence add up to this.
    noise_terms = (
        shape * np.log(precision / shape)
        + math.lgamma(shape)
        - math.lgamma(PRIOR_SHAPE)
        + PRIOR_SHAPE * math.log(PRIOR_RATE)
        - n_trials / 2 * math.log(2 * math.pi)
    )
    return noise_terms - weights_divergence, precision, mean, variance
