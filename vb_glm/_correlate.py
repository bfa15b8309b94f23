"""Partial correlations of every regressor with a block of series, from one small matrix product."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from vb_glm._checks import require_finite, working_type
from vb_glm._clear import clear, rounding_level
from vb_glm._compile import kernel

# The eigendecomposition of a longer grid can cost more than it saves.
LONGEST_COMPRESSED_GRID = 512


class Correlator:
    """Holds each model's regressors (n_grid, n_trials), cleared of the covariates and of unit length."""

    def __init__(self, models: Sequence[np.ndarray], basis: np.ndarray) -> None:
        self.basis = basis
        self._models = models

    @cached_property
    def _double(self) -> tuple[np.ndarray, list[tuple[np.ndarray | None, int]]]:
        return np.vstack([self.basis.T, *self._models]), [(None, len(model)) for model in self._models]

    @cached_property
    def _single(self) -> tuple[np.ndarray, list[tuple[np.ndarray | None, int]]]:
        factors = [_factorise(model) for model in self._models]
        stacked = np.vstack([self.basis.T, *(rows for _, rows in factors)], dtype=np.float32)
        return stacked, [(mixing, len(rows)) for mixing, rows in factors]

    def factors(self, dtype: type) -> tuple[np.ndarray, list[tuple[np.ndarray | None, int]]]:
        """The basis and all models' rows in one matrix; each model's mixing matrix and number of rows."""
        return self._single if dtype is np.float32 else self._double

    def correlate(
        self, block: np.ndarray, *, clear_data: bool, first_series: int
    ) -> tuple[np.ndarray, Iterator[np.ndarray]]:
        """Which series of `block` (n_trials, k) are flat, and each model's correlations (n_grid, k)."""
        dtype = working_type(block)
        stacked, models = self.factors(dtype)
        basis = self.basis if clear_data else self.basis[:, :1]
        with np.errstate(invalid="ignore", over="ignore"):
            # A rough mean is enough to keep an offset out of the product; the basis removes the rest.
            offset = block[:: max(len(block) // 16, 1)].mean(axis=0, dtype=float)
            shifted = np.subtract(block, offset.astype(dtype), dtype=dtype, order="C")
        total = np.zeros(len(offset))
        _add_squares(shifted, total)
        if not np.isfinite(total).all():
            require_finite(block, "data", ("trial", "series"), first_series)
            raise ValueError(f"data must be small enough to square, got values up to {np.abs(block).max()}")

        # The regressors are orthogonal to the covariates, so these only change the data's length.
        product = stacked @ shifted
        left = total - np.square(product[: basis.shape[1]], dtype=float).sum(axis=0)
        # That difference loses digits where little is left; such series are cleared properly.
        rounding = rounding_level(block) ** 2 * len(block) * offset**2
        inexact = np.flatnonzero(left <= total / 8 + 4 * rounding)
        if inexact.size:
            residual, left[inexact], _ = clear(block[:, inexact], basis)
            product[:, inexact] = stacked @ residual.astype(dtype, copy=False)
        flat = left == 0
        product /= np.sqrt(np.where(flat, 1, left)).astype(dtype)

        def correlations() -> Iterator[np.ndarray]:
            start = self.basis.shape[1]
            for mixing, n_rows in models:
                rows = product[start : start + n_rows]
                yield rows if mixing is None else mixing @ rows
                start += n_rows

        return flat, correlations()


def _factorise(model: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """`mixing` and the fewest `rows` whose product is as good as `model`; (None, model) if that is no gain.

    A regressor that is off by a vector of length e has its r off by e at most, whatever the data, and its
    log Bayes factor, about n r^2 / 2, by n r e. That is under 1e-3 + 1e-4 n r^2 / 2 at every r when
    e < 4.4e-4 / sqrt(n). Half of this is allowed here, and half is left for rounding.
    """
    n_grid, n_trials = model.shape
    if not 1 < n_grid <= LONGEST_COMPRESSED_GRID:
        return None, model
    power, vectors = np.linalg.eigh(model @ model.T)
    worst_loss = np.cumsum(vectors**2 * power, axis=1).max(axis=0)
    needed = vectors[:, worst_loss > 2.2e-4**2 / n_trials]
    if needed.shape[1] * (n_grid + n_trials) >= n_grid * n_trials:
        return None, model
    return needed.astype(np.float32), needed.T @ model


@kernel()
def _add_squares(values: np.ndarray, total: np.ndarray) -> None:
    """total += (values ** 2).sum(axis=0), in double precision."""
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            value = np.float64(values[row, column])
            total[column] += value * value
