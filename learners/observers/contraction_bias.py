"""Comparing a remembered magnitude with a present one, under a prior (Ashourian & Loewenstein 2011).

Data: `stim1` and `stim2`, above 0; `chose_first`; the prior's columns from `with_priors`; and, for the
response curve, `subject`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, ndtr

from learners.observers._bounded import Posterior, belief_first, probability_first
from learners.observers.observer import Data, Parameter, choice_observer, with_lapses
from learners.observers.statistics import line_slope, mean_present, resample_counts

N_BINS = 8


def on_unit_scale(stimulus: np.ndarray, low: ArrayLike, high: ArrayLike) -> np.ndarray:
    """A magnitude's logarithm, scaled so that `low` is 0 and `high` is 1."""
    return np.log(stimulus / low) / np.log(np.divide(high, low))


def with_priors(data: Data, prior_range: tuple[float, float] | None = None) -> dict[str, np.ndarray]:
    """The data with priors for its stimuli: the range of the first, and the mean and SD of all logarithms."""
    logs = np.log([data["stim1"], data["stim2"]])
    low, high = prior_range or (data["stim1"].min(), data["stim1"].max())
    if not 0 < low < high:
        raise ValueError(f"the prior must run from above 0 to a larger value, got {low:g} to {high:g}")
    priors = {"prior_low": low, "prior_high": high, "prior_mean": logs.mean(), "prior_sd": logs.std()}
    return {**data, **{name: np.full(logs.shape[1], float(value)) for name, value in priors.items()}}


def unit_stimuli(data: Data) -> np.ndarray:
    """Both stimuli on the uniform prior's scale, (2, n_trials)."""
    return on_unit_scale(np.array([data["stim1"], data["stim2"]]), data["prior_low"], data["prior_high"])


def _uniform(data: Data) -> Callable[..., np.ndarray]:
    (u_1, u_2), pair = np.unique(unit_stimuli(data), axis=1, return_inverse=True)

    def predict(sigma_1: np.ndarray, sigma_2: np.ndarray, bias: np.ndarray, lapse: np.ndarray) -> np.ndarray:
        sets = list(np.broadcast(sigma_1, sigma_2, bias))
        first = {key: probability_first(u_1 + key[2], u_2, *key[:2]) for key in dict.fromkeys(sets)}
        return with_lapses(np.array([first[key] for key in sets])[:, pair], lapse)

    return predict


def _normal(data: Data) -> Callable[..., np.ndarray]:
    y_1, y_2 = np.log([data["stim1"], data["stim2"]]) - data["prior_mean"]
    variance = data["prior_sd"] ** 2

    def predict(sigma_1: np.ndarray, sigma_2: np.ndarray, bias: np.ndarray, lapse: np.ndarray) -> np.ndarray:
        w_1, w_2 = variance / (variance + sigma_1**2), variance / (variance + sigma_2**2)
        noise = np.sqrt((w_1 * sigma_1) ** 2 + (w_2 * sigma_2) ** 2)
        return with_lapses(ndtr((w_1 * (y_1 + bias) - w_2 * y_2) / noise), lapse)

    return predict


def _no_prior(data: Data) -> Callable[..., np.ndarray]:
    difference = np.log(data["stim1"] / data["stim2"])
    return lambda sigma, bias, lapse: with_lapses(ndtr((difference + bias) / (sigma * np.sqrt(2))), lapse)


def _noise(typical: float) -> Parameter:
    return Parameter(0.01, 2, typical, log=True)


_CHOICE = {"bias": Parameter(-0.5, 0.5, 0), "lapse": Parameter(0, 0.2, 0.02)}
_TWO_NOISES = {"sigma_1": _noise(0.13), "sigma_2": _noise(0.1), **_CHOICE}
PREDICTORS = {"uniform_prior": _uniform, "normal_prior": _normal, "no_prior": _no_prior}
MODELS = {
    name: choice_observer(
        "chose_first", predictor, {"sigma": _noise(0.16), **_CHOICE} if name == "no_prior" else _TWO_NOISES
    )
    for name, predictor in PREDICTORS.items()
}


def readouts(u_1: np.ndarray, u_2: np.ndarray, *, sigma_1: float, sigma_2: float) -> dict[str, np.ndarray]:
    """Per-trial quantities under the uniform prior, had both stimuli been measured without error."""
    remembered = Posterior(u_1, sigma_1).mean()
    belief = np.clip(belief_first(u_1, u_2, sigma_1, sigma_2), 0, 1)  # rounding can pass either end
    entropy = entr(belief) + entr(1 - belief)
    return {"contraction": remembered - u_1, "PE": u_2 - remembered, "belief": belief, "entropy": entropy}


class Curve(NamedTuple):
    """P(first) on equal trials, in bins of the first stimulus."""

    u: np.ndarray
    """(n_bins,) on the prior's scale."""
    chose_first: np.ndarray
    """(1 + n_resamples, n_bins): the mean over subjects, for the data and then for each resample."""

    @property
    def slope(self) -> np.ndarray:
        """The least-squares slope of each curve; NaN with under three bins."""
        has_bins = np.isfinite(self.chose_first).sum(axis=-1) >= 3
        return np.where(has_bins, line_slope(self.u, self.chose_first), np.nan)


def response_curve(data: Data, *, n_resamples: int = 0, rng: np.random.Generator | None = None) -> Curve:
    """The curve of trials with equal or nearly equal stimuli, resampled within each subject.

    Smaller, equal and larger second stimuli weigh the same in a bin. Smaller or larger ones alone are left
    out, since they would tilt the curve. Without resamples, `chose_first` may hold probabilities.
    """
    u, rng = unit_stimuli(data)[0], rng or np.random.default_rng(0)
    levels, index = np.unique(u, return_inverse=True)
    if len(levels) > N_BINS:
        index = np.unique(
            np.digitize(u, np.linspace(u.min(), u.max(), N_BINS + 1)[1:-1]), return_inverse=True
        )[1]
        levels = np.bincount(index, u) / np.bincount(index)
    cell = 3 * index + np.sign(data["stim2"] - data["stim1"]).astype(int) + 1
    total, n_subjects = np.zeros((2, 1 + n_resamples, len(levels), 3))
    for subject in np.unique(data["subject"]):
        own = data["subject"] == subject
        chosen = data["chose_first"][own]
        counts = np.array([np.bincount(cell[own], each, 3 * len(levels)) for each in (chosen, 1 - chosen)])
        if n_resamples:
            counts = resample_counts(counts.astype(int), n_resamples, rng)
        first, second = counts.reshape(-1, 2, len(levels), 3).swapaxes(0, 1)
        with np.errstate(invalid="ignore"):
            share = first / (first + second)
        total += np.nan_to_num(share)
        n_subjects += np.isfinite(share)
    with np.errstate(invalid="ignore"):
        share = total / n_subjects
    share[..., ::2] = share[..., ::2].mean(axis=-1, keepdims=True)
    return Curve(levels, mean_present(share, -1))


def fit_curve(u: np.ndarray, chose_first: np.ndarray) -> tuple[float, float]:
    """The paper's fit: sigma_1 and sigma_2 by least squares on an equal-trial curve shifted to mean ½."""
    from scipy.optimize import least_squares

    target = chose_first - chose_first.mean() + 0.5
    found = least_squares(lambda sd: probability_first(u, u, *sd) - target, [0.13, 0.1], bounds=(0.01, 2))
    return float(found.x[0]), float(found.x[1])


def task(n_trials: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Bars of 150 to 600 pixels; the second is equal on half of the trials, and else within 30%."""
    first = 150 * 4 ** rng.random(n_trials)
    change = rng.uniform(-0.3, 0.3, n_trials) * (rng.random(n_trials) < 0.5)
    return {"stim1": first.round(), "stim2": (first * (1 + change)).round()}
