"""Removing the constant and the covariates from regressors and data."""

import numpy as np
from numpy.typing import ArrayLike

from vb_glm._blocks import column_blocks, map_on_threads
from vb_glm._checks import as_matrix, require_finite, working_type

# Few enough to stay in the cache through several passes.
BLOCK_VALUES = 2**18


def residualise(data: ArrayLike, covariates: ArrayLike | None) -> np.ndarray:
    """`data` (n_trials, n_series) less its least-squares fit by a constant and `covariates` (n_trials, k).

    float32 stays float32. A series of which only rounding error is left comes back as exact zeros.
    """
    y = as_matrix(data, "data", ("trial", "series"))
    basis = covariate_basis(covariates, len(y))
    cleared = np.empty(y.shape, working_type(y))

    def fill(block: slice) -> None:
        require_finite(y[:, block], "data", ("trial", "series"), block.start)
        cleared[:, block] = clear(y[:, block], basis)[0]

    map_on_threads(fill, column_blocks(y.shape, BLOCK_VALUES))
    return cleared


def rounding_level(values: np.ndarray) -> float:
    """The relative size under which a residual may be nothing but rounding error."""
    return max(float(np.finfo(working_type(values)).eps), 1e-12)


def covariate_basis(
    covariates: ArrayLike | None, n_trials: int, *, extending: np.ndarray | None = None
) -> np.ndarray:
    """Orthonormal columns (n_trials, rank) that span the constant, which comes first, and the covariates.

    With `extending`, an earlier result, the columns begin with those.
    """
    if n_trials == 0:
        raise ValueError("too few trials: got 0")
    constant = np.full((n_trials, 1), n_trials**-0.5)
    basis = constant if extending is None else extending
    if covariates is None:
        return basis
    given = as_matrix(covariates, "covariates", ("trial", "covariate"), n_trials)
    require_finite(given, "covariates", ("trial", "covariate"))
    centred, left, _ = clear(given, constant)
    varying = left > 0
    if not varying.any():
        return basis
    # Unit length makes the rank independent of each covariate's unit.
    rest, least = centred[:, varying] / np.sqrt(left[varying]), None
    # Eigenvectors of the columns' products are several times quicker than an SVD, and always converge. They
    # resolve only half the digits, so the weak directions are taken again from what the strong ones leave.
    while True:
        along = basis.T @ rest
        rest -= basis @ along
        power, vectors = np.linalg.eigh(rest.T @ rest)
        least = least or max(rounding_level(given), 1e-10) ** 2 * (power[-1] + np.sum(along**2))
        if not (strong := power > max(1e-7 * power[-1], least)).any():
            return basis
        new = rest @ (vectors[:, strong] / np.sqrt(power[strong]))
        new -= basis @ (basis.T @ new)
        basis = np.hstack([basis, new @ np.linalg.inv(np.linalg.cholesky(new.T @ new)).T])
        if strong.all():
            return basis
        rest = rest @ vectors[:, ~strong]


def clear(columns: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Project `basis` out of `columns` (n_trials, k), in double precision.

    Returns the residuals, their sums of squares, and the sums of squares about the mean beforehand.
    """
    residual = columns.astype(float)
    mean = residual.mean(axis=0)
    residual -= mean
    along = basis.T @ residual
    # The product takes the residual's memory order, or the subtraction would be a slow transposition.
    residual -= np.matmul(basis, along, out=np.empty_like(residual))
    left = np.einsum("tk,tk->k", residual, residual)
    total = left + (along[1:] ** 2).sum(axis=0)
    flat = left <= rounding_level(columns) ** 2 * (total + len(columns) * mean**2)
    residual[:, flat] = 0
    left[flat] = 0
    return residual, left, total
