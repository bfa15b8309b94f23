"""Residuals with the same variance in every group of trials."""

import numpy as np
from numpy.typing import ArrayLike

from vb_glm._blocks import column_blocks, map_on_threads
from vb_glm._checks import as_matrix, require_finite, working_type
from vb_glm._clear import BLOCK_VALUES, clear, covariate_basis


def standardised_residuals(data: ArrayLike, covariates: ArrayLike | None, groups: ArrayLike) -> np.ndarray:
    """(y - C b) / s for each series y of `data` (n_trials, n_series), with C the constant and `covariates`.

    s is the SD of the ordinary residuals within each trial's group, on that group's degrees of freedom, and b
    minimises the sum of squares of the result. Scaling ordinary residuals instead would pass the noisy
    groups' errors in b on to the quiet ones. float32 stays float32, and a series of which only rounding
    error is left comes back as zeros.
    """
    y = as_matrix(data, "data", ("trial", "series"))
    if np.shape(groups) != (len(y),):
        raise ValueError(
            f"groups must have one label for each of {len(y)} trials, got shape {np.shape(groups)}"
        )
    group = np.unique(groups, return_inverse=True)[1]
    members = [np.flatnonzero(group == index) for index in range(group.max(initial=0) + 1)]
    basis = covariate_basis(covariates, len(y))
    grams = np.array([basis[rows].T @ basis[rows] for rows in members])
    freedom = np.maximum(np.bincount(group) - np.trace(grams, axis1=1, axis2=2), 1e-3)
    # Weights change nothing along directions that lie within single groups, so solve for the rest only.
    within, directions = np.linalg.eigh((grams @ grams).sum(axis=0))
    shared = directions[:, within < 1 - 1e-9]
    across, grams = [basis[rows] @ shared for rows in members], shared.T @ grams @ shared
    result = np.empty(y.shape, working_type(y))

    def fill(block: slice) -> None:
        require_finite(y[:, block], "data", ("trial", "series"), block.start)
        residual = clear(y[:, block], basis)[0]
        parts = [residual[rows] for rows in members]
        variance = np.array([np.einsum("tk,tk->k", part, part) for part in parts]) / freedom[:, None]
        # The covariates can fit a very rare group exactly; its rounding errors must not be scaled up.
        largest = variance.max(axis=0)
        weight = 1 / np.where(variance > 1e-6 * largest, variance, np.where(largest > 0, largest, 1))
        moments = np.sum(
            [w * (own.T @ part) for w, own, part in zip(weight, across, parts, strict=True)], axis=0
        )
        correction = np.linalg.solve(np.tensordot(weight.T, grams, 1), moments.T[..., None])[..., 0].T
        for w, rows, own, part in zip(weight, members, across, parts, strict=True):
            part -= own @ correction
            part *= np.sqrt(w)
            result[rows, block] = part

    map_on_threads(fill, column_blocks(y.shape, BLOCK_VALUES))
    return result
