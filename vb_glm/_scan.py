"""Evidence for many models, each of one or more terms and with a parameter grid, over many series."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from vb_glm._blocks import column_blocks, map_on_threads
from vb_glm._checks import as_matrix, require_finite, require_precision, working_type
from vb_glm._clear import covariate_basis
from vb_glm._correlate import Correlator, Factors
from vb_glm._curve import STRONG, average_evidence, evidence_at
from vb_glm._terms import joint_evidence

Grid = Literal["average", "maximum", "all"]
# Enough for the matrix product to run at full speed.
BLOCK_VALUES = 2**21


@dataclass(frozen=True)
class Scan:
    """Maps of shape (n_models, n_series), or (n_models, n_grid, n_series) for `grid="all"`.

    They are float32 for float32 data, and float64 otherwise.
    """

    log_bayes_factor: np.ndarray  # against the covariates alone
    weight: np.ndarray  # posterior mean slope of the first term, in z-scored units
    explained: np.ndarray  # squared partial correlation, with all terms together
    flat_series: np.ndarray  # (n_series,) no variance was left, so r was taken as 0
    variance_left: np.ndarray  # (n_models,) share that the covariates leave (the grid's mean; the least term)
    flat_regressors: np.ndarray  # (n_models,) a term had no variance left at any value of the grid
    term_weights: list[np.ndarray]  # for each model, every term's slope: (n_terms, [n_grid,] n_series)
    collinearity: np.ndarray  # (n_models,) most of a term's variance that the others explain; the grid's mean
    best_index: np.ndarray | None = None  # for grid="maximum": where the best value is
    gap: np.ndarray | None = None  # for grid="maximum": the best log evidence minus the grid's mean


@dataclass(frozen=True)
class Prepared:
    """Regressors that are ready to be scanned against any number of blocks of data; made by `prepare`."""

    variance_left: np.ndarray
    flat_regressors: np.ndarray
    collinearity: np.ndarray
    weight_precision: float
    effective_trials: int
    grid_sizes: tuple[int, ...]
    term_counts: tuple[int, ...]
    _correlator: Correlator = field(repr=False)

    def scan(self, data: ArrayLike, *, grid: Grid = "average") -> Scan:
        """As `vb_glm.scan`."""
        if grid not in get_args(Grid):
            raise ValueError(f"grid must be one of {get_args(Grid)}, got {grid!r}")
        if grid == "all" and len(set(self.grid_sizes)) > 1:
            raise ValueError(f"grid='all' needs grids of one size, got sizes {self.grid_sizes}")
        y = as_matrix(data, "data", ("trial", "series"), len(self._correlator.basis))
        n_series = y.shape[1]
        grid_axis = self.grid_sizes[:1] if grid == "all" else ()
        dtype, n_maps = working_type(y), 4 if grid == "maximum" else 2
        maps = np.empty((n_maps, len(self.grid_sizes), *grid_axis, n_series), dtype)
        weights = np.empty((sum(self.term_counts), *grid_axis, n_series), dtype)
        flat = np.empty(n_series, bool)
        factors = self._correlator.factors(y)  # now, while all threads are free to help

        def fill(block: slice) -> None:
            flat[block] = self._scan_block(
                y[:, block], factors, maps[..., block], weights[..., block], grid, block.start
            )

        map_on_threads(fill, column_blocks(y.shape, BLOCK_VALUES))
        by_model = self._by_model(weights)
        return Scan(
            log_bayes_factor=maps[0],
            weight=weights if len(weights) == len(by_model) else np.array([terms[0] for terms in by_model]),
            explained=maps[1],
            flat_series=flat,
            variance_left=self.variance_left,
            flat_regressors=self.flat_regressors,
            term_weights=by_model,
            collinearity=self.collinearity,
            best_index=maps[2].astype(int) if grid == "maximum" else None,
            gap=maps[3] if grid == "maximum" else None,
        )

    def _by_model(self, weights: np.ndarray) -> list[np.ndarray]:
        return [weights[start:stop] for start, stop in pairwise(accumulate(self.term_counts, initial=0))]

    def _scan_block(
        self, block: np.ndarray, factors: Factors, maps: np.ndarray, weights: np.ndarray,
        grid: Grid, first_series: int,
    ) -> np.ndarray:  # fmt: skip
        """Fill `maps` (n_maps, n_models, ..., k) and all terms' `weights`; return which series are flat."""
        flat, correlations = self._correlator.correlate(block, factors, first_series=first_series)
        redo = np.zeros(len(flat), bool)
        models = zip(correlations, self._correlator.terms, self._by_model(weights), strict=True)
        for model, (r, terms, model_weights) in enumerate(models):
            if terms is None and grid == "average":
                means = average_evidence(r, self.effective_trials, self.weight_precision)
                if means is not None:
                    maps[:, model], model_weights[:] = means[:2], means[2]
                    continue
            if terms is None:
                explained = r * r
                evidence, weight = evidence_at(r, self.effective_trials, self.weight_precision)
                # Evidence rises with r squared, which has the finer resolution.
                slopes, merit = weight[None], explained
            else:
                r = r.reshape(len(model_weights), -1, len(flat))
                explained = np.einsum("dgk,dgk->gk", r, r)
                evidence, slopes = joint_evidence(r, terms, self.effective_trials, self.weight_precision)
                merit = evidence
            if r.dtype == np.float32:  # near r = 1 the evidence needs more digits of r than these
                redo |= explained.max(axis=0) > STRONG
            maps[:, model], model_weights[:] = _reduce(evidence, explained, slopes, merit, grid)
        if redo.any():
            new_maps, new_weights = (np.empty((*old.shape[:-1], redo.sum())) for old in (maps, weights))
            precise = block[:, redo].astype(float)
            factors = self._correlator.factors(precise)
            self._scan_block(precise, factors, new_maps, new_weights, grid, first_series)
            maps[..., redo], weights[..., redo] = new_maps, new_weights
        return flat


def _reduce(
    evidence: np.ndarray, explained: np.ndarray, weights: np.ndarray, merit: np.ndarray, grid: Grid
) -> tuple[list[np.ndarray], np.ndarray]:
    """One model's maps and weights, from its values (n_grid, k) and `weights` (n_terms, n_grid, k)."""
    if grid == "all":
        return [evidence, explained], weights
    if grid == "maximum":
        best = merit.argmax(axis=0), np.arange(merit.shape[1])
        gap = (evidence[best] - evidence).mean(axis=0)
        return [evidence[best], explained[best], best[0], gap], weights[:, *best]
    highest = evidence.max(axis=0)
    share = np.exp(evidence - highest)
    total = share.sum(axis=0)
    maps = [highest + np.log(total / len(share)), np.einsum("gk,gk->k", share, explained) / total]
    return maps, np.einsum("gk,dgk->dk", share, weights) / total


def _as_terms(model: ArrayLike, name: str, n_trials: int | None) -> np.ndarray:
    """A model as a finite array (n_terms, n_grid, n_trials)."""
    axes = ("term", "grid value", "trial")[0 if np.ndim(model) > 2 else 1 :]
    values = as_matrix(model, name, axes, n_trials)
    if 0 in values.shape[:-1]:
        raise ValueError(f"regressors must hold models of 1 or more terms and grid values, unlike {name}")
    require_finite(values, name, axes)
    return values if values.ndim == 3 else values[None]


def prepare(
    regressors: Iterable[ArrayLike],
    *,
    covariates: ArrayLike | None = None,
    weight_precision: float | None = None,
) -> Prepared:
    """Do the part of `scan` that does not depend on the data. The arguments are those of `scan`."""
    models: list[np.ndarray] = []
    for index, model in enumerate(regressors):
        models.append(_as_terms(model, f"regressors[{index}]", models[0].shape[2] if models else None))
    if not models:
        raise ValueError("regressors must hold models, got none")
    term_counts, grid_sizes, _ = zip(*(model.shape for model in models), strict=True)
    basis = covariate_basis(covariates, models[0].shape[2])
    n_trials, rank = basis.shape
    if n_trials < (needed := rank + max(term_counts) + 1):
        raise ValueError(
            f"too few trials: got {n_trials}, but {max(term_counts)} slope(s) beside the constant and "
            f"{rank - 1} independent covariates need at least {needed}; "
            "keep more trials or use fewer covariates"
        )
    effective_trials = n_trials - rank + 1
    precision = effective_trials / 4 if weight_precision is None else weight_precision
    require_precision(precision)

    correlator = Correlator(models, basis)
    left = correlator.variance_left
    collinearity = np.array([0.0 if terms is None else terms.collinearity for terms in correlator.terms])
    return Prepared(
        left, left == 0, collinearity, float(precision), effective_trials, grid_sizes, term_counts, correlator
    )


def scan(
    regressors: Iterable[ArrayLike],
    data: ArrayLike,
    *,
    covariates: ArrayLike | None = None,
    weight_precision: float | None = None,
    grid: Grid = "average",
) -> Scan:
    """The log Bayes factor of every model at every series.

    For a model's terms X and a series y, all cleared of the covariates and z-scored, this is the free energy
    that `fit` gives the design [1, X] minus that of [1]. Covariates of rank q, the constant included, leave
    n = n_trials - q + 1 trials. For float32 data it is within 1e-3 + 1e-4 |value| of the float64 result.
    Missing and masked values are refused.

    Parameters
    ----------
    regressors : (n_models, n_grid, n_trials), or a list of models whose grids may differ
        A model is (n_grid, n_trials), or (n_terms, n_grid, n_trials) for terms that share a grid.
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
