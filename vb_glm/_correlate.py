"""Partial correlations of every regressor with a block of series, from one small matrix product."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from vb_glm._blocks import map_on_threads
from vb_glm._checks import require_finite, working_type
from vb_glm._clear import clear, rounding_level
from vb_glm._compile import kernel
from vb_glm._terms import Terms, orthogonalise

# Compressing more rows than these can cost more than it saves.
MOST_COMPRESSED_ROWS = 512
MIXED_AT_ONCE = 256


class Factors(NamedTuple):
    """A model's regressors are its rows of `stacked`, times its mixing matrix if it has one."""

    stacked: np.ndarray  # the covariates' basis, the constant, then each model's rows
    rows: list[slice]
    mixing: list[np.ndarray | None]


class Correlator:
    """Holds the models' regressors (n_terms, n_grid, n_trials), cleared of the covariates and of unit length.

    Several terms are held as their orthonormal directions, which `terms` describes.
    """

    def __init__(self, models: Sequence[np.ndarray], basis: np.ndarray) -> None:
        self.basis = basis
        rows = self._rows([len(model) * model.shape[1] for model in models])
        stacked = np.empty((rows[-1].stop, len(basis)))
        stacked[: basis.shape[1]] = basis.T[::-1]

        def fill(index: int) -> tuple[float, Terms | None]:
            unit, shares = stacked[rows[index]].reshape(models[index].shape), []
            for term, out in zip(models[index], unit, strict=True):
                residual, left, total = clear(term.T, basis)
                np.multiply(residual.T, np.where(left > 0, left, 1)[:, None] ** -0.5, out=out)
                shares.append(np.mean(left / np.where(left > 0, total, 1)))
            return min(shares), orthogonalise(unit) if len(unit) > 1 else None

        variance_left, self.terms = zip(*map_on_threads(fill, range(len(models))), strict=True)
        self.variance_left = np.array(variance_left)
        self._double = Factors(stacked, rows, [None] * len(models))

    def _rows(self, sizes: Sequence[int]) -> list[slice]:
        edges = np.cumsum([self.basis.shape[1], *sizes])
        return list(map(slice, edges[:-1], edges[1:]))

    @cached_property
    def _single(self) -> Factors:
        return self._double._replace(stacked=self._double.stacked.astype(np.float32))

    @cached_property
    def _compressed(self) -> Factors:
        models = [self._double.stacked[rows] for rows in self._double.rows]
        mixing, parts = zip(*map_on_threads(_factorise, models), strict=True)
        stacked = np.vstack([self.basis.T[::-1], *parts], dtype=np.float32)
        return Factors(stacked, self._rows([len(part) for part in parts]), list(mixing))

    def factors(self, data: np.ndarray) -> Factors:
        """The regressors in the form that is quickest for `data`, worked out on first use."""
        if working_type(data) is np.float64:
            return self._double
        n_trials, n_series = data.shape
        repays_compression = n_series > 128 + 2**17 / n_trials
        return self._compressed if repays_compression else self._single

    def correlate(
        self, block: np.ndarray, factors: Factors, *, first_series: int
    ) -> tuple[np.ndarray, Iterator[np.ndarray]]:
        """Which series of `block` (n_trials, k) are flat, and each model's correlations (n_rows, k)."""
        dtype, rank = working_type(block), self.basis.shape[1]
        with np.errstate(invalid="ignore", over="ignore"):
            # A rough mean is enough to keep an offset out of the product; the basis removes the rest.
            offset = block[:: max(len(block) // 16, 1)].mean(axis=0, dtype=float)
        shifted, total = np.array(block, dtype, order="C"), np.zeros(len(offset))
        _shift_and_add_squares(shifted, offset.astype(dtype), total)
        if not np.isfinite(total).all():
            require_finite(block, "data", ("trial", "series"), first_series)
            raise ValueError(f"data must be small enough to square, got values up to {np.abs(block).max()}")

        # The regressors are orthogonal to the covariates, so these only change the data's length.
        product = factors.stacked @ shifted
        left = total - np.square(product[:rank], dtype=float).sum(axis=0)
        # That difference loses digits where little is left; such series are cleared properly.
        rounding = rounding_level(block) ** 2 * len(block) * offset**2
        inexact = np.flatnonzero(left <= total / 8 + 4 * rounding)
        if inexact.size:
            residual, left[inexact], _ = clear(block[:, inexact], self.basis)
            product[:, inexact] = factors.stacked @ residual.astype(dtype, copy=False)
        flat = left == 0
        product /= np.sqrt(np.where(flat, 1, left)).astype(dtype)
        return flat, (
            product[rows] if mixing is None else _mixed(mixing, product[rows])
            for rows, mixing in zip(factors.rows, factors.mixing, strict=True)
        )


def _mixed(mixing: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`mixing @ rows`, in pieces small enough for BLAS to multiply without packing them first."""
    product = np.empty((len(mixing), rows.shape[1]), rows.dtype)
    for start in range(0, rows.shape[1], MIXED_AT_ONCE):
        some = slice(start, start + MIXED_AT_ONCE)
        np.matmul(mixing, rows[:, some], out=product[:, some])
    return product


def _factorise(model: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """`mixing` and the fewest `rows` whose product is as good as `model`; (None, model) if that is no gain.

    A regressor that is off by a vector of length e has its r off by e at most, whatever the data, and its
    log Bayes factor, about n r^2 / 2, by n r e. That is under 1e-3 + 1e-4 n r^2 / 2 at every r when
    e < 4.4e-4 / sqrt(n). Half of this is allowed here, and half is left for rounding.
    """
    n_rows, n_trials = model.shape
    if not 1 < n_rows <= MOST_COMPRESSED_ROWS:
        return None, model
    allowed = 2.2e-4**2 / n_trials
    # Pivoted Cholesky finds rows that span the rest, for a fraction of an eigendecomposition's cost.
    factor, order, rank, _ = lapack.dpstrf(model @ model.T, tol=allowed / 8, lower=True)
    if rank == 0 or rank * (n_rows + n_trials) >= n_rows * n_trials:
        return None, model
    factor = np.tril(factor[:, :rank])
    axes = np.linalg.eigh(factor.T @ factor)[1]
    worst_loss = np.cumsum((factor @ axes) ** 2, axis=1).max(axis=0)
    axes = axes[:, worst_loss > allowed * 7 / 8]
    rows = np.linalg.solve(factor[:rank].T, axes).T @ model[order[:rank] - 1]
    return (factor @ axes)[np.argsort(order)].astype(np.float32), rows


@kernel()
def _shift_and_add_squares(values: np.ndarray, offset: np.ndarray, total: np.ndarray) -> None:
    """values -= offset, then total += (values ** 2).sum(axis=0) in double precision."""
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            values[row, column] -= offset[column]
            value = np.float64(values[row, column])
            total[column] += value * value
