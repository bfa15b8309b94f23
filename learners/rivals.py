"""Regressors that follow a sequence without learning its statistics."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from learners._checks import as_grid, as_symbols
from learners._leaky import leaky_counts, retention


def change(sequence: ArrayLike) -> NDArray[np.float64]:
    """(n_trials,): 1 where the stimulus differs from the one before, else 0."""
    symbols = as_symbols(sequence)
    return (np.diff(symbols, prepend=symbols[:1]) != 0).astype(np.float64)


def train_length(sequence: ArrayLike) -> NDArray[np.float64]:
    """(n_trials,): on a change, the log length of the train that it ends, else 0."""
    values = change(sequence)
    changes = np.flatnonzero(values)
    values[changes] = np.log(np.diff(changes, prepend=0))
    return values


def adaptation(sequence: ArrayLike, *, tau: ArrayLike) -> NDArray[np.float64]:
    """(n_trials,) or (n_tau, n_trials): earlier presentations of this stimulus, each exp(-tau (lag - 1))."""
    kept = retention(tau)
    counts = np.ascontiguousarray(leaky_counts(as_symbols(sequence), kept))
    return counts if kept.ndim else counts[0]


def habituation(sequence: ArrayLike, *, decay: ArrayLike) -> NDArray[np.float64]:
    """(n_trials,) or (n_decay, n_trials): exp(-t / decay), with t = 0 on the first trial."""
    decays = as_grid("decay", decay, "above 0", lambda values: values > 0)
    return np.exp(-np.arange(len(as_symbols(sequence))) / decays[..., None])
