"""Telling whether an autoregressive series runs forward or backward (Meding et al. 2019).

Data: `series` (n_trials, n_samples) as shown, padded with NaN; `exponent`; `is_forward`; `chose_forward`;
and the columns from `with_scores`.
"""

from collections.abc import Callable, Iterable
from functools import partial
from math import gamma

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, ndtr, ndtri

from learners.observers.observer import Data, Observer, Parameter, choice_observer, with_lapses

FILTER = np.array([-0.05, -0.1, -0.2, -0.4, 1])
"""A residual is this times five samples in a row."""
ORDER = len(FILTER) - 1
NOISE_SD = 44.72
EXPONENTS = (0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.2, 1.3, 1.5, 1.8, 2, 4, 6)
LENGTHS = (50, 25, 20, 16, 12, 8, 4, 2)
EARLY_NOISE = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.6, 1, 2])
"""The levels of early noise that are simulated, in standard deviations of the series' own noise."""
_N_WARM_UP, _N_DRAWS = 200, 50

Score = Callable[[np.ndarray, float], np.ndarray]
"""From series (n_series, n_samples) and their exponent to G: above 0 for forward, and 0 for a guess."""


def noise_scale(exponent: float, noise_sd: float = NOISE_SD) -> float:
    """The c that gives c sign(Y) |Y|^exponent this standard deviation, for a standard normal Y."""
    return noise_sd / np.sqrt(2**exponent * gamma(exponent + 0.5) / np.sqrt(np.pi))


def forward_series(
    n_series: int, length: int, exponent: float, rng: np.random.Generator, *, noise_sd: float = NOISE_SD
) -> np.ndarray:
    """Stationary series that run forward, (n_series, length)."""
    normal = rng.standard_normal((_N_WARM_UP + length, n_series))
    x = noise_scale(exponent, noise_sd) * np.sign(normal) * np.abs(normal) ** exponent
    for t in range(ORDER, len(x)):
        x[t] -= FILTER[:-1] @ x[t - ORDER : t]
    return x[_N_WARM_UP:].T.copy()


def residuals(series: np.ndarray) -> np.ndarray:
    """What the true coefficients leave unexplained, from the fifth sample on."""
    n = max(series.shape[-1] - ORDER, 0)
    return np.sum([weight * series[..., lag : lag + n] for lag, weight in enumerate(FILTER)], axis=0)


def log_density(noise: np.ndarray, exponent: float, noise_sd: float = NOISE_SD) -> np.ndarray:
    """The log density of the noise that drives the series."""
    scale = noise_scale(exponent, noise_sd)
    log_z = np.log(np.maximum(np.abs(noise) / scale, 1e-12))
    constant = np.log(np.sqrt(2 * np.pi) * exponent * scale)
    return (1 / exponent - 1) * log_z - 0.5 * np.exp(2 / exponent * log_z) - constant


def _log_ratios(series: np.ndarray, exponent: float, noise_sd: float) -> np.ndarray:
    forward, backward = residuals(series), residuals(series[..., ::-1])[..., ::-1]
    return log_density(forward, exponent, noise_sd) - log_density(backward, exponent, noise_sd)


def ideal(series: np.ndarray, exponent: float, *, noise_sd: float = NOISE_SD) -> np.ndarray:
    """The log-likelihood of the series less that of its reverse."""
    return _log_ratios(series, exponent, noise_sd).sum(axis=-1)


def heuristic(series: np.ndarray, exponent: float) -> np.ndarray:
    """The jump into the most extreme inner sample less the jump out of it; negated for bimodal noise."""
    if series.shape[-1] < 3:
        return np.zeros(len(series))
    peak = np.abs(series[:, 1:-1]).argmax(axis=1, keepdims=True)
    into, out = np.abs(np.diff(np.take_along_axis(series, peak + np.arange(3), axis=1))).T
    return into - out if exponent > 1 else out - into


def residual_dependence(series: np.ndarray, exponent: float) -> np.ndarray:
    """How much more the residuals of a fitted AR(4) depend on the past when the series is reversed."""
    if series.shape[-1] <= 2 * ORDER:
        return np.zeros(len(series))
    pairs = np.flatnonzero(np.tri(series.shape[-1] - ORDER, k=-1))

    def kernel(values: np.ndarray) -> np.ndarray:
        squares = np.subtract.outer(values, values) ** 2
        ranked = np.sort(squares.take(pairs))  # several times faster than np.median at this size
        median = (ranked[(len(pairs) - 1) // 2] + ranked[len(pairs) // 2]) / 2
        return np.exp(squares * (-1 / (median or 1)))

    def dependence(x: np.ndarray) -> float:
        """HSIC = tr(K H L H) / m²."""
        past, now = sliding_window_view(x[:-1], ORDER), x[ORDER:]
        first, second = kernel(now - past @ np.linalg.lstsq(past, now)[0]), kernel(past[:, -1])
        rows, columns = first.mean(axis=0), second.mean(axis=0)
        return (
            np.vdot(first, second) / first.size - 2 * np.mean(rows * columns) + rows.mean() * columns.mean()
        )

    return np.array([dependence(x[::-1]) - dependence(x) for x in series])


def readouts(series: np.ndarray, *, exponent: float, noise_sd: float) -> dict[str, np.ndarray]:
    """The ideal observer at each sample. The first four have no residual (NaN) and no evidence (0)."""
    error, evidence = np.full(len(series), np.nan), np.zeros(len(series))
    error[ORDER:], evidence[ORDER:] = residuals(series), _log_ratios(series, exponent, noise_sd).cumsum()
    surprise = -log_density(error, exponent, noise_sd)
    return {"PE": error, "PS": surprise, "evidence": evidence, "belief": expit(evidence)}


def conditions(data: Data) -> dict[tuple[float, int], np.ndarray]:
    """The rows of each exponent and length."""
    pairs = np.column_stack([data["exponent"], data["length"]])
    kinds, kind = np.unique(pairs, axis=0, return_inverse=True)
    return {(float(r), int(n)): np.flatnonzero(kind == index) for index, (r, n) in enumerate(kinds)}


def noise_ratios(data: Data, noise_sd: float) -> np.ndarray:
    """The size of every forward residual over the median size that `noise_sd` predicts for it."""
    series = data["series"]
    forward = np.where(data["is_forward"][:, None] == 1, series, series[:, ::-1])
    median = np.array([noise_scale(r, noise_sd) * ndtri(0.75) ** r for r in data["exponent"]])
    ratios = np.abs(residuals(forward)) / median[:, None]
    return ratios[np.isfinite(ratios)]


def says_forward(score: np.ndarray) -> np.ndarray:
    """The probability of answering "forward" without noise: 1, 0, or ½ for a guess."""
    return 0.5 + 0.5 * np.sign(score)


def with_scores(
    data: Data, models: Iterable[str], *, noise_sd: float = NOISE_SD, n_epochs: int = 3, seed: int = 0
) -> dict[str, np.ndarray]:
    """The data with `length`, `series_id` and a column for each model: all that it needs of the series.

    With late noise that is G over its standard deviation in the condition. With early noise it is the
    probability of "forward" at each level of `EARLY_NOISE`, from 50 noisy copies of the series.
    """
    scores: dict[str, Score] = {
        "ideal": partial(ideal, noise_sd=noise_sd),
        "residual_dependence": residual_dependence,
        "heuristic": heuristic,
    }
    scored = {**data, "length": np.isfinite(data["series"]).sum(axis=1)}
    scored["series_id"], groups = np.empty(len(data["series"]), int), []
    for (exponent, length), rows in conditions(scored).items():
        shown = data["series"][rows, :length]
        series, first, index = np.unique(shown, axis=0, return_index=True, return_inverse=True)
        scored["series_id"][rows] = rows[first][index]
        groups.append((exponent, rows, series, index))
    for model in models:
        name = model.removesuffix("_early")
        if name == "network" and name not in scores:
            from learners.observers.network import trained_observer

            scores[name] = trained_observer(noise_sd=noise_sd, n_epochs=n_epochs, seed=seed)
        rng = np.random.default_rng([seed, _N_DRAWS])
        scored[model] = np.empty((len(data["series"]), *(() if name == model else EARLY_NOISE.shape)))
        for exponent, rows, series, index in groups:
            if name == model:
                score = scores[name](series, exponent)
                scored[model][rows] = score[index] / (score.std() or np.abs(score).max() or 1)
                continue
            forward = np.zeros((len(series), len(EARLY_NOISE)))
            for _ in range(_N_DRAWS):
                noise = noise_sd * rng.standard_normal(series.shape)
                for level, sd in enumerate(EARLY_NOISE):
                    forward[:, level] += says_forward(scores[name](series + sd * noise, exponent))
            scored[model][rows] = (forward[index] + 0.5) / (_N_DRAWS + 1)
    return scored


def _late(model: str, data: Data) -> Callable[..., np.ndarray]:
    return lambda gain, bias, lapse: with_lapses(ndtr(gain * data[model] + bias), lapse)


def _early(model: str, data: Data) -> Callable[..., np.ndarray]:
    def predict(early_noise: np.ndarray, lapse: np.ndarray) -> np.ndarray:
        weights = [np.interp(early_noise[:, 0], EARLY_NOISE, level) for level in np.eye(len(EARLY_NOISE))]
        return with_lapses((data[model] @ weights).T, lapse)

    return predict


def task(n_trials: int, rng: np.random.Generator, *, noise_sd: float = NOISE_SD) -> dict[str, np.ndarray]:
    """The paper's two experiments, mixed: 100 samples at many exponents, and shorter series at 0.5."""
    kinds = [(exponent, 100) for exponent in EXPONENTS] + [(0.5, length) for length in LENGTHS]
    order = rng.permutation(n_trials)
    kind, is_forward = order % len(kinds), order // len(kinds) % 2
    series = np.full((n_trials, 100), np.nan)
    for index, (exponent, length) in enumerate(kinds):
        rows = kind == index
        drawn = forward_series(rows.sum(), length, exponent, rng, noise_sd=noise_sd)
        series[rows, :length] = np.where(is_forward[rows, None], drawn, drawn[:, ::-1])
    return {"series": series, "exponent": np.array(kinds)[kind, 0], "is_forward": 1.0 * is_forward}


OBSERVERS = ("heuristic", "ideal", "residual_dependence", "network")
_LAPSE = {"lapse": Parameter(0, 0.5, 0.05)}
_LATE = {"gain": Parameter(0, 50, 5), "bias": Parameter(-3, 3, 0), **_LAPSE}
_EARLY = {"early_noise": Parameter(0, 2, 0.3), **_LAPSE}
MODELS: dict[str, Observer] = {
    **{
        name: choice_observer("chose_forward", partial(_late, name), _LATE, is_costly=name == "network")
        for name in OBSERVERS
    },
    **{
        name: choice_observer("chose_forward", partial(_early, name), _EARLY, is_costly=True)
        for name in (f"{observer}_early" for observer in OBSERVERS)
    },
}
