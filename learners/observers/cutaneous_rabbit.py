"""Taps on the skin, perceived under a prior for slow movement (Goldreich & Tong 2013).

Data: `positions` (n_trials, n_taps, n_dims) in cm and `intervals` (n_trials, n_taps - 1) in seconds, both
padded with NaN; `attended` (n_trials, n_taps), 1 for an attended tap; and one kind of response:
`felt_positions` like `positions`, `felt_length` from the first tap to the last, or `last_longer`, 1 if the
last span felt longer than the first.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from learners.observers.observer import (
    Data,
    Observer,
    Parameter,
    as_sets,
    log_bernoulli,
    log_normal,
    with_lapses,
)

Prior = Literal["low_speed", "low_acceleration"]

PARAMETERS = {
    "tau": Parameter(0.005, 2, 0.1, log=True),
    "sigma_s": Parameter(0.05, 5, 1, log=True),
    "attention": Parameter(0.1, 2, 0.5, log=True),
    "sigma_report": Parameter(0.01, 5, 0.5, log=True),
    "lapse": Parameter(0, 0.2, 0.02),
}
RESPONSES = {"positions": "felt_positions", "length": "felt_length", "comparison": "last_longer"}


def _penalty(intervals: np.ndarray, prior: Prior) -> np.ndarray:
    """DᵀD, where D gives velocities or their changes. A NaN interval leaves the tap after it unlinked."""
    if prior not in MODELS:
        raise ValueError(f"prior must be one of {list(MODELS)}, got {prior!r}")
    if (intervals <= 0).any():
        raise ValueError(f"intervals must be above 0, got {np.nanmin(intervals):g}")
    rows = np.diff(np.eye(intervals.shape[-1] + 1), axis=0) / intervals[..., None]
    if prior == "low_acceleration":
        rows = np.diff(rows, axis=-2, prepend=0)
    rows = np.nan_to_num(rows)
    return rows.mT @ rows


def _posterior(penalty: np.ndarray, sd: np.ndarray, sigma_v: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The gain A = C W from measurements to percepts, and the covariance C = (W + DᵀD / sigma_v²)⁻¹."""
    precision = sd[..., None, :] ** -2.0
    covariance = np.linalg.inv(np.eye(sd.shape[-1]) * precision + penalty / np.square(sigma_v))
    return covariance * precision, covariance


def perceive(
    measured: ArrayLike,
    intervals: ArrayLike,
    *,
    sigma_s: ArrayLike = 1.0,
    sigma_v: float = 10.0,
    prior: Prior = "low_speed",
) -> tuple[np.ndarray, np.ndarray]:
    """The percept of taps (n_taps,) or (n_taps, n_dims), and its covariance in each dimension.

    `sigma_s` is the spatial noise, which may differ from tap to tap; attention lowers it.
    """
    measured = np.asarray(measured, float)
    sd = np.broadcast_to(np.asarray(sigma_s, float), len(measured))
    gain, covariance = _posterior(_penalty(np.broadcast_to(intervals, len(sd) - 1), prior), sd, sigma_v)
    return gain @ measured, covariance


def equal_span(intervals: ArrayLike, *, tau: float, prior: Prior = "low_speed") -> float:
    """How many times the first span the second must be, for three taps in a line to feel evenly spaced.

    Infinite if the last tap comes so soon that no distance suffices.
    """
    weights = np.array([1, -2, 1]) @ perceive(np.eye(3), intervals, sigma_v=1 / tau, prior=prior)[0]
    return float(-weights[1] / weights[2] - 1) if weights[2] > 0 else np.inf


def length_ratio(intervals: ArrayLike, *, tau: float) -> np.ndarray:
    """The perceived over the true distance of two taps, for each interval between them."""
    gain, _ = _posterior(_penalty(np.asarray(intervals)[..., None], "low_speed"), np.ones(2), 1 / tau)
    return gain[..., 1, 1] - gain[..., 0, 1]


def fit_tau(predict: Callable[[float], ArrayLike], means: np.ndarray) -> float:
    """The tau whose `predict(tau)` is nearest to the conditions' means, by least squares."""
    from scipy.optimize import minimize_scalar

    def error(share: np.ndarray) -> float:
        squares = np.sum((predict(float(PARAMETERS["tau"].from_share(share))) - means) ** 2)
        return np.arctan(squares)  # the same minimum, but finite where a prediction is not

    nearest = min(np.linspace(0.05, 0.95, 19), key=error)
    return float(
        PARAMETERS["tau"].from_share(minimize_scalar(error, bounds=(nearest - 0.05, nearest + 0.05)).x)
    )


def readouts(taps: np.ndarray, intervals: np.ndarray, *, tau: float, sigma_s: float) -> dict[str, np.ndarray]:
    """The low-speed percept of taps (n_taps, n_dims) as it unfolds, by a Kalman filter and smoother.

    PE is the innovation and PS its surprise (NaN at the first tap); shift is the smoothed less the filtered
    position. PE and shift are signed in one dimension, and lengths in two.
    """
    step = (sigma_s / tau * intervals) ** 2
    filtered, variance = taps.astype(float), np.full(len(taps), float(sigma_s) ** 2)
    error, surprise = np.full(taps.shape, np.nan), np.full(len(taps), np.nan)
    for i in range(1, len(taps)):
        predicted = variance[i - 1] + step[i - 1]
        gain = predicted / (predicted + sigma_s**2)
        error[i] = taps[i] - filtered[i - 1]
        filtered[i], variance[i] = filtered[i - 1] + gain * error[i], (1 - gain) * predicted
    surprise[1:] = -log_normal(error[1:], 0, (variance[:-1] + step + sigma_s**2)[:, None]).sum(axis=1)
    shift = np.zeros(taps.shape)
    for i in reversed(range(len(taps) - 1)):
        shift[i] = variance[i] / (variance[i] + step[i]) * (filtered[i + 1] + shift[i + 1] - filtered[i])
    error, shift = (v[:, 0] if taps.shape[1] == 1 else np.linalg.norm(v, axis=1) for v in (error, shift))
    return {"PE": error, "PS": surprise, "shift": shift}


def _span_weights(positions: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Weights on positions that give a span's length along its true direction (along x, if it has none)."""
    taps = np.eye(positions.shape[1])
    ends = (taps[end] - taps[start])[:, :, None]
    span = (ends * np.nan_to_num(positions)).sum(axis=1, keepdims=True)
    span[..., 0] += ~span.any(axis=-1)
    return ends * span / np.linalg.norm(span, axis=-1, keepdims=True)


def response_weights(data: Data) -> np.ndarray:
    """Weights (n_trials, n_taps, n_dims) that give the length, or the last less the first span."""
    positions = data["positions"]
    last = np.isfinite(positions[..., 0]).sum(axis=1) - 1
    first = np.zeros_like(last)
    if "last_longer" in data:
        return _span_weights(positions, last - 1, last) - _span_weights(positions, first, first + 1)
    return _span_weights(positions, first, last)


def predictor(data: Data, prior: Prior) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
    """From parameters (n_sets, 1) to the mean and spread of each trial's response.

    For positions these are (n_sets, n_trials, n_taps, n_dims) and the Cholesky factor of the covariance
    between taps; otherwise the mean and variance (n_sets, n_trials) of the length or difference of lengths.
    """
    n_taps = data["positions"].shape[1]
    kinds = np.nan_to_num(np.hstack([data["attended"], data["intervals"]]))
    kinds, kind = np.unique(kinds, axis=0, return_inverse=True)
    attended, intervals = kinds[:, :n_taps] == 1, np.where(kinds[:, n_taps:] > 0, kinds[:, n_taps:], np.nan)
    penalty, positions = _penalty(intervals, prior), np.nan_to_num(data["positions"])
    weights = None if "felt_positions" in data else response_weights(data)

    def predict(**sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tau, sigma_s, attention, sigma_report = (sets[name][..., None, None] for name in list(PARAMETERS)[:4])
        sd = sigma_s[..., 0] * np.where(attended, attention[..., 0], 1)
        gain, covariance = _posterior(penalty, sd, sigma_s / tau)
        mean, scatter = gain[:, kind] @ positions, gain @ covariance  # A W⁻¹ Aᵀ = A C
        if weights is None:
            return mean, np.linalg.cholesky(scatter + sigma_report**2 * np.eye(n_taps))[:, kind]
        variance = (weights * (scatter[:, kind] @ weights)).sum(axis=(-2, -1))
        added = 0 if "last_longer" in data else sets["sigma_report"] ** 2
        return (weights * mean).sum(axis=(-2, -1)), variance + added

    return predict


def _probability(mean: np.ndarray, variance: np.ndarray, lapse: np.ndarray | float) -> np.ndarray:
    return with_lapses(ndtr(mean / np.sqrt(variance)), lapse)


def _likelihood(data: Data, prior: Prior) -> Callable[..., np.ndarray]:
    predict = predictor(data, prior)

    def likelihood(**sets: np.ndarray) -> np.ndarray:
        mean, spread = predict(**sets)
        if "last_longer" in data:
            return log_bernoulli(data["last_longer"], _probability(mean, spread, sets["lapse"]))
        if "felt_length" in data:
            return log_normal(data["felt_length"], mean, spread)
        # Each tap given the earlier ones, by forward substitution. Padding comes last, and drops out as NaN.
        sd = np.diagonal(spread, axis1=-2, axis2=-1)[..., None]
        z = (data["felt_positions"] - mean) / sd
        for tap in range(z.shape[-2] - 1):
            z[..., tap + 1 :, :] -= (
                spread[..., tap + 1 :, tap, None] / sd[..., tap + 1 :, :] * z[..., [tap], :]
            )
        return np.nansum(log_normal(z, 0, 1.0) - np.log(sd), axis=(-2, -1))

    return likelihood


def _simulate(data: Data, rng: np.random.Generator, *, prior: Prior, **values: float) -> Data:
    mean, spread = (each[0] for each in predictor(data, prior)(**as_sets(values)))
    if "last_longer" in data:
        chosen = rng.random(len(mean)) < _probability(mean, spread, values["lapse"])
        return {**data, "last_longer": chosen.astype(float)}
    noise = rng.standard_normal(mean.shape)
    if "felt_length" in data:
        return {**data, "felt_length": mean + np.sqrt(spread) * noise}
    return {**data, "felt_positions": np.where(np.isnan(data["positions"]), np.nan, mean + spread @ noise)}


def _unused(data: Data) -> set[str]:
    unused = {"sigma_report" if "last_longer" in data else "lapse"}
    # Unless some taps are attended and some are not, attention cannot be told from sigma_s.
    attended = data["attended"][np.isfinite(data["positions"][..., 0])] == 1
    return unused if attended.any() and not attended.all() else unused | {"attention"}


def task(n_trials: int, rng: np.random.Generator, *, report: str = "positions") -> dict[str, np.ndarray]:
    """Trials without responses: the tau effect for a comparison, else also pairs and five-tap rabbits."""
    positions, intervals = np.full((n_trials, 5, 1), np.nan), np.full((n_trials, 4), np.nan)
    attended = np.zeros((n_trials, 5))
    for trial, kind in enumerate(rng.permutation(n_trials) % 4):
        if report == "comparison" or kind == 0:
            taps, gaps = (
                [0, 3, 3 + rng.choice([1, 2, 3, 4, 6, 8])],
                [0.25, rng.choice([0.125, 0.18, 0.25, 0.5])],
            )
        elif kind == 1:
            taps, gaps = [0, 0, 5, 5, 10], [rng.choice([0.05, 0.1])] * 4
            attended[trial, rng.choice([0, 4])] = 1
        else:
            taps, gaps = [0, 10], [rng.choice([0.03, 0.06, 0.1, 0.15, 0.25, 0.5, 1])]
        positions[trial, : len(taps), 0], intervals[trial, : len(gaps)] = taps, gaps
    blank = np.full(positions.shape if report == "positions" else n_trials, np.nan)
    return {"positions": positions, "intervals": intervals, "attended": attended, RESPONSES[report]: blank}


PRIORS: list[Prior] = ["low_speed", "low_acceleration"]
MODELS: dict[str, Observer] = {
    prior: Observer(PARAMETERS, partial(_likelihood, prior=prior), partial(_simulate, prior=prior), _unused)
    for prior in PRIORS
}
