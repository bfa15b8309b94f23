"""How one reach's error changes the next reach (Kim, Chua & Hu 2025, and the rivals that they fitted).

Data, in order of `subject` and `trial`: `hand` and `rotation` in degrees; `feedback`, `is_probe` and
`is_baseline`, each 0 or 1; and `motor_sd`. A gap in `trial` is a reach that was left out.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from learners.observers.observer import Data, Observer, Parameter, log_normal
from learners.observers.statistics import mean_present

N_BASELINE, N_FOR_MOTOR_SD, N_QUANTILES = 70, 50, 5
Value = np.ndarray | float


class Reach(NamedTuple):
    """What a model knows of each trial. `visual` is the variance of the seen cursor."""

    hand: np.ndarray
    rotation: np.ndarray
    feedback: Value
    motor_sd: Value
    cursor: np.ndarray
    visual: np.ndarray


def _reach(hand: np.ndarray, rotation: np.ndarray, feedback: Value, motor_sd: Value) -> Reach:
    cursor = hand + rotation
    return Reach(hand, rotation, feedback, motor_sd, cursor, (1.179 + 0.384 * np.abs(cursor)) ** 2)


def _causes(x: Reach, sigma_r: Value, sigma_c: Value, bias: Value) -> tuple[np.ndarray, ...]:
    """The cursor less the felt hand, its variance if unperturbed, and the log odds of a perturbation."""
    weight = x.motor_sd**2 / (x.motor_sd**2 + sigma_c**2)
    error, variance = x.cursor - bias - weight * (x.hand - bias), weight * sigma_c**2 + x.visual
    unperturbed = variance / (variance + sigma_r**2)
    return error, variance, 0.5 * (error**2 / variance * (1 - unperturbed) + np.log(unperturbed))


def _piece(x: Reach, sigma_r: Value, sigma_c: Value, bias: Value) -> np.ndarray:
    belief = expit(_causes(x, sigma_r, sigma_c, bias)[2])
    return -x.feedback * x.rotation * belief * sigma_r**2 / (sigma_r**2 + x.visual)


def _piece_cue_only(x: Reach, sigma_r: Value, sigma_c: Value, bias: Value) -> np.ndarray:
    error, variance, log_odds = _causes(x, sigma_r, sigma_c, bias)
    return -x.feedback * expit(log_odds) * error * sigma_r**2 / (sigma_r**2 + variance)


def _pea(x: Reach, sigma_i: Value, rate: Value, bias: Value) -> np.ndarray:
    return -x.feedback * x.cursor * (rate * sigma_i**2) / (sigma_i**2 + x.visual)


def _rem(x: Reach, sigma: Value, scale: Value, irrelevance: Value, bias: Value) -> np.ndarray:
    with np.errstate(divide="ignore"):  # g / (g + c) as a logistic, which is 1 rather than 0 / 0 at c = 0
        relevance = expit(x.cursor**2 / (-2 * sigma**2) - np.log(irrelevance))
    return -x.feedback * x.cursor * scale * relevance


def _premo(
    x: Reach, rate: Value, sigma_u: Value, sigma_v: Value, sigma_p: Value, eta: Value, bias: Value
) -> np.ndarray:
    cursor = x.feedback * x.cursor
    seen, felt = (
        sigma_u**2 / (sigma_u**2 + sd**2) * cue for sd, cue in ((sigma_v, cursor), (sigma_p, x.hand))
    )
    return -rate * (felt + np.minimum(5, eta * np.abs(seen - felt)) * np.where(cursor > x.hand, 1.0, -1.0))


def _linear(x: Reach, rate: Value, bias: Value) -> np.ndarray:
    return -x.feedback * x.rotation * rate


def correction(model: str, data: Data, **parameters: float) -> np.ndarray:
    """The change that each trial brings to the next reach."""
    return _RULES[model][0](_reach(*(data[name] for name in Reach._fields[:4])), **parameters)


def readouts(
    hand: np.ndarray, rotation: np.ndarray, *, sigma_r: float, sigma_c: float, motor_sd: float, bias: float
) -> dict[str, np.ndarray]:
    """PIECE at feedback: the prediction error, its surprise, and the belief in a perturbation."""
    error, variance, log_odds = _causes(_reach(hand, rotation, 1, motor_sd), sigma_r, sigma_c, bias)
    with np.errstate(invalid="ignore"):  # NaN marks trials without a cursor
        surprise = np.log(2) - log_normal(error, 0, variance) - np.logaddexp(0, log_odds)
    return {"PE": error, "PS": surprise, "belief": expit(log_odds)}


def with_motor_sd(data: Data) -> dict[str, np.ndarray]:
    """The data with each subject's motor noise: the SD of their last 50 baseline reaches."""
    motor_sd = np.empty(len(data["hand"]))
    for subject in np.unique(data["subject"]):
        own = data["subject"] == subject
        motor_sd[own] = data["hand"][own & (data["is_baseline"] == 1)][-N_FOR_MOTOR_SD:].std(ddof=1)
    return {**data, "motor_sd": motor_sd}


def follows(data: Data) -> np.ndarray:
    """Which trials come straight after the row above."""
    return np.append(False, (np.diff(data["trial"]) == 1) & (data["subject"][1:] == data["subject"][:-1]))


def is_modelled(data: Data) -> np.ndarray:
    """Reaches after the baseline whose correction is known: none on trial 1, else from the reach before."""
    is_first = (data["trial"] == 1) & np.append(True, data["subject"][1:] != data["subject"][:-1])
    return (follows(data) | is_first) & (data["is_baseline"] == 0)


def _likelihood(rule: Callable[..., np.ndarray], data: Data) -> Callable[..., np.ndarray]:
    rows = np.flatnonzero(is_modelled(data))
    # A reach on target without a cursor brings no correction in any model, so it stands in before trial 1.
    cues = (data[name][rows - 1] * follows(data)[rows] for name in ("hand", "rotation", "feedback"))
    before = _reach(*cues, data["motor_sd"][rows])  # type: ignore[call-arg]
    hand, variance = data["hand"][rows], data["motor_sd"][rows] ** 2
    constant, scale = log_normal(np.zeros(1), 0, variance), -0.5 / variance
    return lambda **sets: constant + scale * (hand - sets["bias"] - rule(before, **sets)) ** 2


def _simulate(rule: Callable[..., np.ndarray], data: Data, rng: np.random.Generator, **values: float) -> Data:
    uncorrected = values["bias"] + data["motor_sd"] * rng.standard_normal(len(data["trial"]))
    hand, linked = uncorrected, follows(data)
    # Each pass settles at least one more trial, and in practice all within a few dozen.
    for _ in hand:
        change = rule(_reach(hand, data["rotation"], data["feedback"], data["motor_sd"]), **values)
        previous, hand = hand, uncorrected + linked * np.roll(change, 1)
        if np.abs(hand - previous).max() < 1e-12:
            break
    simulated = {**data, "hand": hand}
    return with_motor_sd(simulated) if data["is_baseline"].any() else simulated


def triplets(data: Data) -> np.ndarray:
    """For each probe with both neighbours, its rotation, its hand angle and the adaptation; (3, n_probes).

    Adaptation is the next hand angle less the previous. Less the probe's own, it would hold its predictor.
    """
    linked = follows(data)
    rows = np.flatnonzero((data["is_probe"] == 1) & linked & np.append(linked[1:], False))
    hand = data["hand"]
    return np.array([data["rotation"][rows], hand[rows], hand[rows + 1] - hand[rows - 1]])


def triplet_slopes(data: Data, *, intercept: bool = False) -> np.ndarray:
    """Adaptation regressed on the external and the internal error together; NaN if they cannot be parted."""
    rotation, hand, adaptation = triplets(data)
    design = np.column_stack([rotation, hand] + [np.ones(len(hand))] * intercept)
    slopes, _, rank, _ = np.linalg.lstsq(design, adaptation)
    return slopes[:2] if rank == design.shape[1] else np.full(2, np.nan)


def binned_triplets(subjects: list[Data]) -> np.ndarray:
    """`triplets` averaged in cells of rotation by quintile of hand angle, then over subjects; (3, n_cells).

    More than nine different rotations are put in five bins.
    """
    each = [triplets(data) for data in subjects]
    levels = np.unique(np.concatenate([own[0] for own in each]))
    edges = levels[1:] if len(levels) <= 9 else np.linspace(levels[0], levels[-1], 6)[1:-1]
    means = np.full((len(each), 3, len(edges) + 1, N_QUANTILES), np.nan)
    for own, cells in zip(each, means, strict=True):
        level = np.digitize(own[0], edges)
        for index in np.unique(level):
            probes = own[:, level == index]
            if probes.shape[1] >= N_QUANTILES:
                parts = np.array_split(probes[:, probes[1].argsort()], N_QUANTILES, axis=1)
                cells[:, index] = np.transpose([part.mean(axis=1) for part in parts])
    group = mean_present(means, 0).reshape(3, -1)
    return group[:, np.isfinite(group[0])]


def task(n_trials: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """70 baseline reaches, then probes of 0, ±2 or ±4° between unrotated reaches, half without a cursor."""
    index = np.arange(-N_BASELINE, n_trials)
    is_probe, is_between = (index >= 0) & (index % 2 == 0), (index >= 0) & (index % 2 == 1)
    rotation, feedback = np.zeros(len(index)), np.ones(len(index))
    rotation[is_probe] = rng.permutation(np.resize([0, -2, 2, -4, 4], is_probe.sum()))
    feedback[is_between] = rng.permutation(is_between.sum()) % 2
    flags = {"feedback": feedback, "is_probe": 1.0 * is_probe, "is_baseline": 1.0 * (index < 0)}
    one = np.ones(len(index))
    return {"subject": one, "trial": one.cumsum(), "rotation": rotation, **flags, "motor_sd": 1.87 * one}


def _sd(typical: float) -> Parameter:
    return Parameter(0.01, 10, typical, log=True)


_CAUSAL = {"sigma_r": Parameter(0.01, 30, 5, log=True), "sigma_c": Parameter(0.2, 10, 0.4, log=True)}
_RULES: dict[str, tuple[Callable[..., np.ndarray], dict[str, Parameter]]] = {
    "PIECE": (_piece, _CAUSAL),
    "PIECE_cue_only": (_piece_cue_only, _CAUSAL),
    "PEA": (_pea, {"sigma_i": _sd(7), "rate": Parameter(0, 1, 0.3)}),
    "REM": (_rem, {"sigma": _sd(7), "scale": Parameter(0, 10, 1), "irrelevance": Parameter(0, 10, 2)}),
    "PReMo": (
        _premo,
        {"rate": Parameter(0, 1, 0.5), "sigma_u": _sd(3), "sigma_v": _sd(2), "sigma_p": _sd(4)}
        | {"eta": Parameter(0, 1, 0.8)},
    ),
    "linear": (_linear, {"rate": Parameter(0, 1, 0.5)}),
}
MODELS = {
    name: Observer(
        {**own, "bias": Parameter(-5, 5, 0.5)}, partial(_likelihood, rule), partial(_simulate, rule)
    )
    for name, (rule, own) in _RULES.items()
}
