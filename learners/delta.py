"""The delta rule (Rescorla-Wagner): probabilities move a fixed share of the way to each outcome."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from learners._checks import as_grid
from learners._compile import kernel
from learners.statistics import to_events


@dataclass(frozen=True)
class DeltaReadouts:
    """Each (n_trials,), or (n_rate, n_trials) for a grid."""

    predictive: NDArray[np.float64]  # -ln p(outcome)
    prediction_error: NDArray[np.float64]  # 1 - p(outcome)


def delta_rule(sequence: ArrayLike, *, statistic: str, rate: ArrayLike, n_symbols: int) -> DeltaReadouts:
    """Readouts of p += rate (outcome - p), with one flat p for each context, updated when that occurs."""
    events = to_events(sequence, statistic=statistic, n_symbols=n_symbols)
    rates = as_grid("rate", rate, "above 0 and below 1", lambda values: (values > 0) & (values < 1))
    surprise = _track(events.codes, events.n_contexts, events.n_outcomes, rates.ravel())
    predictive = events.per_trial(surprise if rates.ndim else surprise[0], np.log(events.n_outcomes))
    return DeltaReadouts(predictive, -np.expm1(-predictive))


@kernel()
def _track(codes: NDArray, n_contexts: int, n_outcomes: int, rates: NDArray) -> NDArray:
    """-ln p of each event. In logs, because p itself underflows for an outcome that stays away for long."""
    surprise = np.empty((len(rates), len(codes)))
    for g, rate in enumerate(rates):
        log_p, log_kept = np.full(n_contexts * n_outcomes, -np.log(n_outcomes)), np.log1p(-rate)
        for t, code in enumerate(codes):
            surprise[g, t] = -log_p[code]
            first = code - code % n_outcomes
            for cell in range(first, first + n_outcomes):
                log_p[cell] += log_kept
            log_p[code] = np.log(np.exp(log_p[code]) + rate)
    return surprise
