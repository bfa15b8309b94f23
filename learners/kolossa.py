"""The digital filter model of Kolossa et al. (2013): a long memory, a short one, and alternation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from learners._checks import as_grid
from learners._compile import kernel
from learners.expectations import Expectations, from_chances
from learners.grids import FILTER_WEIGHTS, SHORT_MEMORY
from learners.statistics import to_events

# The values that the authors fitted to P300 amplitudes.
_TAU_1, _TAU_2 = 33.6, 0.27
_RECENT_SHARE = 0.94


@dataclass(frozen=True)
class DigitalFilterReadouts(Expectations):
    """Each (n_trials,), or (n_grid, n_trials) for a grid."""

    predictive: NDArray[np.float64]  # -ln p(stimulus)
    prediction_error: NDArray[np.float64]  # 1 - p(stimulus)


def digital_filter(
    sequence: ArrayLike,
    *,
    short_memory: ArrayLike = SHORT_MEMORY,
    weights: ArrayLike = FILTER_WEIGHTS,
    expectations: bool = False,
) -> DigitalFilterReadouts:
    """Readouts of a weighted sum of three predictions of the next stimulus.

    Parameters
    ----------
    sequence : (n_trials,) symbols 0 and 1
    short_memory : the short memory's time constant in trials; a number, or a grid (n_grid,)
    weights : of the long memory (above 0), the short memory and alternation; they are scaled to sum to 1
    expectations : also give `prediction` and `entropy`
    """
    events = to_events(sequence, statistic="SP", n_symbols=2)
    constants = as_grid("short_memory", short_memory, "above 0", lambda values: values > 0)
    shares = as_grid("weights", weights, "0 or more", lambda values: values >= 0)
    if shares.shape != (3,) or shares[0] == 0:
        raise ValueError(f"weights must be three numbers, of which the first is above 0, got {weights!r}")
    n_trials, signs = len(events.codes), events.codes - 0.5  # so that 0 is no expectation either way

    long = _low_pass(signs, -np.expm1(-np.exp(-np.arange(1, n_trials + 1) / _TAU_1 - 1 / _TAU_2)))
    short = np.array([_low_pass(signs, np.full(n_trials, -np.expm1(-1 / c))) for c in constants.ravel()])
    taps = np.array([0, -_RECENT_SHARE, _RECENT_SHARE, _RECENT_SHARE - 1, 1 - _RECENT_SHARE]) / 2
    alternation = np.convolve(np.append(signs, 0), taps)[:n_trials]
    shares, short = shares / shares.sum(), short if constants.ndim else short[0]
    chance = 0.5 + shares[0] * long + shares[1] * short + shares[2] * alternation

    of_stimulus = np.where(events.codes, chance, 1 - chance)
    extra = from_chances(events, [1 - chance, chance]) if expectations else {}
    return DigitalFilterReadouts(-np.log(of_stimulus), 1 - of_stimulus, **extra)


@kernel()
def _low_pass(values: NDArray, rates: NDArray) -> NDArray:
    """out[t + 1] = out[t] + rates[t] (values[t] - out[t]), from 0."""
    out = np.zeros(len(values))
    for t in range(len(values) - 1):
        out[t + 1] = out[t] + rates[t] * (values[t] - out[t])
    return out
