"""Psychometric functions, the bootstrap and agreement between observers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, ndtr

from learners.observers.fitting import fit
from learners.observers.observer import Data, Parameter, choice_observer, with_lapses


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class Psychometric(NamedTuple):
    """A cumulative normal. `threshold` is where it is halfway between its asymptotes."""

    threshold: float
    width: float
    """The normal's standard deviation; negative if the curve falls."""
    lapse: float
    is_accuracy: bool

    def __call__(self, level: ArrayLike) -> np.ndarray:
        return _curve(np.asarray(level), *self)


def _curve(level: np.ndarray, threshold: float, width: float, lapse: float, is_accuracy: bool) -> np.ndarray:
    rise = ndtr((level - threshold) / width)
    return 0.5 + (0.5 - lapse) * rise if is_accuracy else with_lapses(rise, lapse)


def fit_psychometric(
    level: np.ndarray, chosen: np.ndarray, *, is_accuracy: bool = False, rising: bool = True
) -> Psychometric:
    """Fit choices of 0 or 1 by maximum likelihood: λ/2 + (1 - λ) Φ, or ½ + (½ - λ) Φ for accuracy.

    The threshold is NaN if there are under three levels, if the curve does not pass its midpoint within
    them, or if it is no better than a flat line by BIC.
    """
    if len(np.unique(level)) < 3:
        return Psychometric(np.nan, np.nan, np.nan, is_accuracy)
    low, high, sign = level.min(), level.max(), 1 if rising else -1
    span = high - low
    parameters = {
        "threshold": Parameter(low - span / 2, high + span / 2, np.median(level)),
        "width": Parameter(span / 500, span * 5, span / 5, log=True),
        "lapse": Parameter(0, 0.25, 0.02),
    }
    levels, index = np.unique(level, return_inverse=True)

    def predictor(data: Data) -> Callable[..., np.ndarray]:
        return lambda threshold, width, lapse: _curve(levels, threshold, sign * width, lapse, is_accuracy)[
            :, index
        ]

    curve = fit(choice_observer("chosen", predictor, parameters), {"chosen": chosen})
    rate = {"rate": Parameter(0, 1, 0.5)}
    flat = fit(choice_observer("chosen", lambda _: lambda rate: rate, rate), {"chosen": chosen}, n_starts=1)
    threshold, width, lapse = curve.parameters.values()
    if not low <= threshold <= high or flat.bic <= curve.bic:
        return Psychometric(np.nan, np.nan, np.nan, is_accuracy)
    return Psychometric(threshold, sign * width, lapse, is_accuracy)


def resample_counts(counts: np.ndarray, n_resamples: int, rng: np.random.Generator) -> np.ndarray:
    """Counts after drawing as many observations again with replacement, (1 + n_resamples, *counts.shape).

    The first entry is the original, so any statistic of the result is ready for `basic_interval`.
    """
    drawn = rng.multinomial(counts.sum(), counts.ravel() / counts.sum(), n_resamples)
    return np.concatenate([counts[None], drawn.reshape(n_resamples, *counts.shape)])


def basic_interval(statistic: np.ndarray) -> Estimate:
    """The basic bootstrap interval, from the statistic of the data followed by those of its resamples."""
    value, resampled = statistic[0], statistic[1:][np.isfinite(statistic[1:])]
    if not resampled.size:
        return Estimate(float(value), np.nan, np.nan)
    return Estimate(float(value), *(2 * value - np.quantile(resampled, [0.975, 0.025])).tolist())


def bootstrap_mean(values: np.ndarray, *, n_resamples: int, seed: int = 0) -> Estimate:
    """The mean of one value for each subject, less any NaN. A single subject gives no interval."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else np.nan, np.nan, np.nan)
    weights = resample_counts(np.ones(len(values), int), n_resamples, np.random.default_rng(seed))
    return basic_interval(weights @ values / len(values))


def mean_present(values: np.ndarray, axis: int) -> np.ndarray:
    """The mean of the values that are not NaN, or NaN without a warning if there are none."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis) / np.isfinite(values).sum(axis)


def line_slope(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The least-squares slope of each `y` (..., n) on `x` (n,), over the points that are not NaN."""
    x = np.where(np.isnan(y), np.nan, x)
    centred = x - mean_present(x, -1)[..., None]
    with np.errstate(invalid="ignore"):
        return np.nansum(centred * y, -1) / np.nansum(centred**2, -1)


def expected_agreement(accuracy_1: ArrayLike, accuracy_2: ArrayLike) -> np.ndarray:
    """How often two independent observers with these accuracies give the same answer."""
    first, second = np.asarray(accuracy_1), np.asarray(accuracy_2)
    return first * second + (1 - first) * (1 - second)


def wilson_band(share: ArrayLike, n: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The 95% Wilson interval about a share of `n` trials."""
    share, weight = np.asarray(share), 1.96**2 / np.asarray(n)
    centre, half = share + weight / 2, np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return (centre - half) / (1 + weight), (centre + half) / (1 + weight)


def sign_test(n_above: int, n_below: int) -> float:
    """The two-sided p-value of as uneven a split."""
    return min(1.0, 2 * float(bdtr(min(n_above, n_below), n_above + n_below, 0.5)))
