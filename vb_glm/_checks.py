"""Checks on the arguments of the public functions."""

import numpy as np
from numpy.typing import ArrayLike


def as_matrix(values: ArrayLike, name: str, axes: tuple[str, str], n_trials: int | None = None) -> np.ndarray:
    """`values` as a real two-dimensional array, whose axis "trial" has `n_trials` entries if given."""
    matrix = np.asarray(values)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be real numbers with the axes ({', '.join(axes)}), "
            f"got {matrix.dtype} of shape {matrix.shape}"
        )
    if n_trials is not None and matrix.shape[axes.index("trial")] != n_trials:
        raise ValueError(
            f"{name} must have {n_trials} trials, like the other arguments, on the axes "
            f"({', '.join(axes)}), got shape {matrix.shape}"
        )
    return matrix


def require_finite(matrix: np.ndarray, name: str, axes: tuple[str, str], first_column: int = 0) -> None:
    """Refuse NaN and infinity. `matrix` may be a block of `name` that starts at `first_column`."""
    finite = np.isfinite(matrix)
    if not finite.all():
        row, column = np.unravel_index(finite.argmin(), matrix.shape)
        raise ValueError(
            f"{name} must be finite, got {matrix[row, column]} at {axes[0]} {row}, "
            f"{axes[1]} {first_column + column} (counted from 0); repair or drop that trial"
        )


def require_precision(weight_precision: float) -> None:
    if not 0 < weight_precision < np.inf:
        raise ValueError(f"weight_precision must be a positive finite number, got {weight_precision}")


def working_type(values: np.ndarray) -> type[np.floating]:
    """Single precision stays single; all else is computed in double precision."""
    return np.float32 if values.dtype.kind == "f" and values.dtype.itemsize <= 4 else np.float64
