"""Evidence for many one-regressor models, each with a parameter grid, over many series."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from vb_glm._blocks import column_blocks, map_on_threads
from vb_glm._checks import as_matrix, require_finite, require_precision, working_type
from vb_glm._clear import covariate_basis
from vb_glm._correlate import Correlator
from vb_glm._curve import STRONG, evidence_at

Grid = Literal["average", "maximum", "all"]
# Enough for the matrix product to run at full speed.
BLOCK_VALUES = 2**21


@dataclass(frozen=True)
class Scan:
    """Maps of shape (n_models, n_series), or (n_models, n_grid, n_series) for `grid="all"`.

    They are float32 for float32 data, and float64 otherwise.
    """

    log_bayes_factor: np.ndarray  # against the covariates alone
    weight: np.ndarray  # posterior mean slope, in z-scored units
    explained: np.ndarray  # squared partial correlation
    flat_series: np.ndarray  # (n_series,) no variance was left, so r was taken as 0
    variance_left: np.ndarray  # (n_models,) share that the covariates leave, averaged over the grid
    flat_regressors: np.ndarray  # (n_models,) no variance was left at any value of the grid
    best_index: np.ndarray | None = None  # for grid="maximum": where the best value is
    gap: np.ndarray | None = None  # for grid="maximum": the best log evidence minus the grid's mean


@dataclass(frozen=True)
class Prepared:
    """Regressors that are ready to be scanned against any number of blocks of data; made by `prepare`."""

    variance_left: np.ndarray
    flat_regressors: np.ndarray
    weight_precision: float
    effective_trials: int
    grid_sizes: tuple[int, ...]
    _correlator: Correlator = field(repr=False)

    def scan(self, data: ArrayLike, *, grid: Grid = "average", clear_data: bool = True) -> Scan:
        """As `vb_glm.scan`. With `clear_data=False` the data are centred, but keep their covariates' part."""
        if grid not in get_args(Grid):
            raise ValueError(f"grid must be one of {get_args(Grid)}, got {grid!r}")
        if grid == "all" and len(set(self.grid_sizes)) > 1:
            raise ValueError(f"grid='all' needs grids of one size, got sizes {self.grid_sizes}")
        y = as_matrix(data, "data", ("trial", "series"), len(self._correlator.basis))
        n_series = y.shape[1]
        grid_axis = self.grid_sizes[:1] if grid == "all" else ()
        n_maps = 5 if grid == "maximum" else 3
        maps = np.empty((n_maps, len(self.grid_sizes), *grid_axis, n_series), working_type(y))
        flat = np.empty(n_series, bool)
        self._correlator.factors(working_type(y))  # now, while all threads are free to help

        def fill(block: slice) -> None:
            flat[block] = self._scan_block(y[:, block], maps[..., block], grid, clear_data, block.start)

        map_on_threads(fill, column_blocks(y.shape, BLOCK_VALUES))
        best = (maps[3].astype(int), maps[4]) if grid == "maximum" else (None, None)
        return Scan(maps[0], maps[1], maps[2], flat, self.variance_left, self.flat_regressors, *best)

    def _scan_block(
        self, block: np.ndarray, maps: np.ndarray, grid: Grid, clear_data: bool, first_series: int
    ) -> np.ndarray:
        """Fill `maps` (n_maps, n_models, ..., k), and return which series are flat."""
        flat, correlations = self._correlator.correlate(
            block, clear_data=clear_data, first_series=first_series
        )
        redo = np.zeros(len(flat), bool)
        for model, r in enumerate(correlations):
            explained = r * r
            if r.dtype == np.float32:  # near r = 1 the evidence needs more digits of r than these
                redo |= explained.max(axis=0) > STRONG
            evidence, weight = evidence_at(r, self.effective_trials, self.weight_precision)
            maps[:, model] = _reduce(evidence, weight, explained, grid)
        if redo.any():
            precise = np.empty((*maps.shape[:-1], redo.sum()))
            self._scan_block(block[:, redo].astype(float), precise, grid, clear_data, first_series)
            maps[..., redo] = precise
        return flat


def _reduce(evidence: np.ndarray, weight: np.ndarray, explained: np.ndarray, grid: Grid) -> list[np.ndarray]:
    """One model's maps from its values (n_grid, k)."""
    if grid == "all":
        return [evidence, weight, explained]
    if grid == "maximum":
        best = explained.argmax(axis=0)  # evidence rises with r squared, which has the finer resolution
        maps = [values[best, np.arange(len(best))] for values in (evidence, weight, explained)]
        return [*maps, best, (maps[0] - evidence).mean(axis=0)]
    highest = evidence.max(axis=0)
    share = np.exp(evidence - highest)
    total = share.sum(axis=0)
    averages = [np.einsum("gk,gk->k", share, values) / total for values in (weight, explained)]
    return [highest + np.log(total / len(share)), *averages]


def prepare(
    regressors: Iterable[ArrayLike],
    *,
    covariates: ArrayLike | None = None,
    weight_precision: float | None = None,
) -> Prepared:
    """Do the part of `scan` that does not depend on the data. The arguments are those of `scan`."""
    axes = ("grid value", "trial")
    models = [as_matrix(model, f"regressors[{index}]", axes) for index, model in enumerate(regressors)]
    grid_sizes = tuple(len(model) for model in models)
    if not grid_sizes or 0 in grid_sizes:
        raise ValueError(f"regressors must hold models of 1 or more grid values, got sizes {grid_sizes}")
    basis = covariate_basis(covariates, models[0].shape[1])
    n_trials, rank = basis.shape
    if n_trials < rank + 2:
        raise ValueError(
            f"too few trials: got {n_trials}, but a slope beside the constant and {rank - 1} independent "
            f"covariates needs at least {rank + 2}; keep more trials or use fewer covariates"
        )
    effective_trials = n_trials - rank + 1
    precision = effective_trials / 4 if weight_precision is None else weight_precision
    require_precision(precision)

    for index, model in enumerate(models):
        name = f"regressors[{index}]"
        require_finite(as_matrix(model, name, axes, n_trials), name, axes)
    correlator = Correlator(models, basis)
    left = correlator.variance_left
    return Prepared(left, left == 0, float(precision), effective_trials, grid_sizes, correlator)


def scan(
    regressors: Iterable[ArrayLike],
    data: ArrayLike,
    *,
    covariates: ArrayLike | None = None,
    weight_precision: float | None = None,
    grid: Grid = "average",
) -> Scan:
    """The log Bayes factor of every model at every series.

    For a regressor x and a series y, both cleared of the covariates and z-scored, this is the free energy
    that `fit` gives the design [1, x] minus that of [1]. Covariates of rank q, the constant included, leave
    n = n_trials - q + 1 trials. For float32 data it is within 1e-3 + 1e-4 |value| of the float64 result.

    Parameters
    ----------
    regressors : (n_models, n_grid, n_trials), or a list of (n_grid, n_trials) whose grids may differ
    data : (n_trials, n_series)
    covariates : (n_trials, n_covariates)
        Part of every model and of the null. The constant is always added.
    weight_precision
        The precision of the weights' prior; n / 4 by default.
    grid
        "average": the log of the mean Bayes factor; the other maps are averaged in proportion to the Bayes
        factors. "maximum": the maps at the best value of the grid. "all": the maps at every value.
    """
    return prepare(regressors, covariates=covariates, weight_precision=weight_precision).scan(data, grid=grid)
