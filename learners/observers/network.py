"""A small convolutional network that learns the arrow of time. It needs the `network` extra (autograd).

Convolution, batch normalisation, ReLU and a dense layer. The dense layer's weights are shared over time, so
one network reads series of any length.
"""

from functools import cache
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd import grad
from autograd.misc.optimizers import adam
from numpy.lib.stride_tricks import sliding_window_view

from learners.observers.arrow_of_time import Score, forward_series

N_SERIES, LENGTH, BATCH, N_FILTERS, WIDTH = 30_000, 40, 100, 16, 5
TRAINING_EXPONENTS = {False: (0.5, 0.6, 0.7, 0.8), True: (1.2, 1.4, 1.7, 2.0)}
"""For bimodal and for heavy-tailed noise, each of which gets its own network."""


def _logits(weights: Any, windows: np.ndarray, moments: tuple[np.ndarray, np.ndarray]) -> Any:
    """The log odds of "forward" for windows (n_series, n_windows, WIDTH).

    A filter is linear, so the batch's `moments` (the windows' mean and covariance) give the mean and variance
    of its output, and normalisation folds into the filter.
    """
    filters, gain, offset, dense, bias = weights
    mean, covariance = moments
    filters = filters * gain / anp.sqrt(anp.sum(filters * anp.dot(covariance, filters), axis=0) + 1e-5)
    outputs = anp.dot(windows.reshape(-1, WIDTH), filters) + (offset - anp.dot(mean, filters))
    evidence = anp.dot(outputs * (outputs > 0), dense)
    return anp.sum(anp.reshape(evidence, windows.shape[:2]) + bias, axis=1)


def _moments(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    flat = windows.reshape(-1, WIDTH)
    return flat.mean(axis=0), np.cov(flat.T)


def _train(exponents: tuple[float, ...], n_epochs: int, rng: np.random.Generator) -> tuple[Any, Any]:
    series = np.concatenate(
        [forward_series(N_SERIES // len(exponents), LENGTH, r, rng, noise_sd=1) for r in exponents]
    )
    n_steps = n_epochs * N_SERIES // BATCH
    batches = np.concatenate([rng.permutation(N_SERIES) for _ in range(n_epochs)]).reshape(n_steps, BATCH)
    direction = np.repeat([1, -1], BATCH)

    def loss(weights: Any, step: int) -> Any:
        batch = series[batches[step]]
        windows = sliding_window_view(np.concatenate([batch, batch[:, ::-1]]), WIDTH, axis=1).copy()
        return anp.mean(anp.logaddexp(0, -direction * _logits(weights, windows, _moments(windows))))

    filters, offset, dense = rng.standard_normal((WIDTH, N_FILTERS)), *rng.standard_normal((2, N_FILTERS))
    weights = [filters, np.ones(N_FILTERS), 0.5 * offset, 0.01 * dense, np.zeros(1)]
    settling = n_steps // 5
    weights = adam(grad(loss), weights, step_size=0.01, num_iters=n_steps - settling)
    weights = adam(lambda w, step: grad(loss)(w, -1 - step), weights, step_size=0.001, num_iters=settling)
    sample = series[batches[:20].ravel()]
    return weights, _moments(sliding_window_view(np.concatenate([sample, sample[:, ::-1]]), WIDTH, axis=1))


def trained_observer(*, noise_sd: float, n_epochs: int = 3, seed: int = 0) -> Score:
    """The network's score. Each kind of noise is trained for when it is first met."""

    @cache
    def network(is_heavy_tailed: bool) -> tuple[Any, Any]:
        # A stream of its own, so that it never trains on the series of a task simulated with the same seed.
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(N_SERIES, int(is_heavy_tailed))))
        return _train(TRAINING_EXPONENTS[is_heavy_tailed], n_epochs, rng)

    def score(series: np.ndarray, exponent: float) -> np.ndarray:
        if series.shape[1] < WIDTH:
            return np.zeros(len(series))
        weights, moments = network(exponent > 1)
        return _logits(weights, sliding_window_view(series / noise_sd, WIDTH, axis=1), moments)

    return score
