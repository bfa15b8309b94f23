"""An effect in the data's own units, from plain regression on its model."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

import vb_glm
from pipeline.analysis.effects.design import LEAST_LEFT, Design
from pipeline.analysis.effects.explanations import changes
from pipeline.analysis.effects.shapes import Bump
from pipeline.core.cells import Cells
from pipeline.core.epochs import Epochs
from pipeline.core.models import Model

CANDIDATE_SHARE = 0.9
"""The peak channel is the largest among those where the smooth pattern has this share of its maximum."""
MOST_CANDIDATES = 6


class Regression(NamedTuple):
    """What to regress on, and where the peak may be."""

    model: Model
    rows: np.ndarray
    """Of its grid: the best first, then others that the data allow."""
    beside_change: bool
    bump: Bump
    peak: np.ndarray
    """(candidate, cells.ndim): indices into the group's cells."""
    term: int = 0
    """The one whose slope is wanted, beside the model's others."""

    def by_term(self) -> list["Regression"]:
        return [self._replace(term=term) for term in range(len(self.model.terms) or 1)]


class Slopes(NamedTuple):
    """One subject's, for each SD of the regressor; NaN at channels that they lack."""

    map: np.ndarray
    map_error: np.ndarray
    """An upper bound, from each cell's whole variance."""
    peak: np.ndarray
    """(row, candidate)"""
    peak_error: np.ndarray


def peak_candidates(pattern: np.ndarray, bump: Bump, cells: Cells) -> np.ndarray:
    """Slopes compare only within a unit, so in that of the channel where `pattern` is clearest."""
    clearest = np.abs(pattern).argmax()
    size = np.abs(pattern) * (cells.units == cells.units[clearest] if cells.types[clearest] != "misc" else 1)
    channels = np.argsort(-size)[:MOST_CANDIDATES]
    where = [round(bump.band)] * (cells.frequency is not None) + [np.abs(cells.time - bump.time).argmin()]
    return np.array(
        [[channel, *where] for channel in channels if size[channel] >= CANDIDATE_SHARE * size.max()]
    )


def regress(epochs: Epochs, design: Design, regressions: list[Regression], cells: Cells) -> list[Slopes]:
    """All effects in one pass over a subject's epochs, on the group's `cells`."""
    fits = [[term_contrast(design, each, row) for row in each.rows] for each in regressions]
    contrasts = np.array([own[0][0] for own in fits], np.float32)
    index = cells.take(np.arange(epochs.cells.size, dtype=float).reshape(epochs.cells.shape), epochs.cells)
    wanted = [index[tuple(each.peak.T)] for each in regressions]
    columns = np.nan_to_num(np.concatenate(wanted)).astype(int)
    weights, start, series = np.r_[contrasts, np.full((1, len(epochs)), 1 / len(epochs), np.float32)], 0, []
    sums, squares = np.zeros((len(weights), epochs.cells.size)), np.zeros(epochs.cells.size)
    for block in epochs.epoch_blocks():
        flat = block.reshape(len(block), -1)
        sums += (weights[:, None, start : start + len(flat)] @ flat)[:, 0]  # a row at a time is quicker
        squares += np.einsum("tk,tk->k", flat, flat)
        series.append(flat[:, columns])
        start += len(flat)
    spread = np.sqrt(np.maximum(squares / len(epochs) - sums[-1] ** 2, 0))
    by_effect = np.split(
        np.concatenate(series).astype(float), np.cumsum([len(each) for each in wanted]), axis=1
    )
    slopes = []
    for own, total, data, where in zip(fits, sums, by_effect, wanted, strict=False):
        maps = np.array([total, spread * np.linalg.norm(own[0][0])], np.float32).reshape(
            2, *epochs.cells.shape
        )
        peak = np.where(np.isnan(where), np.nan, [_slope(data, *fit, design) for fit in own])
        if not own[0][0].any():
            maps[:] = np.nan
        slope, error = cells.take(maps, epochs.cells)
        slopes.append(Slopes(slope, error, peak[:, 0], peak[:, 1]))
    return slopes


def term_contrast(design: Design, regression: Regression, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights of the trials that give a term's slope, and the model's other cleared columns.

    Where a neighbour's copy of the effect falls within the epoch, its regressor is among those columns.
    """
    terms, overlap, bump = design.regressor(regression.model)[:, row], design.overlap, regression.bump
    first, last = overlap.span_s
    lags = overlap.lags_within(first - bump.time - 2 * bump.width, last - bump.time + 2 * bump.width)
    others = [*np.delete(terms, regression.term, axis=0)]
    others += [overlap.shifted(term, lag) for term in terms for lag in lags if lag in overlap.lags]
    others += [changes(design.trials)] * regression.beside_change
    return slope_contrast(design, terms[regression.term], others)


def slope_contrast(
    design: Design, term: np.ndarray, others: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Weights of the kept trials that give the slope for each SD of `term`, and all the cleared columns.

    The weights are zero if the covariates and the `others` leave too little of it.
    """
    x = term[design.kept]
    x = (x - x.mean()) / (x.std() or 1)
    cleared = design.clear(np.nan_to_num([x, *(np.asarray(each, float)[design.kept] for each in others)]), 0)
    cleared = cleared[np.r_[True, np.sum(cleared[1:] ** 2, axis=1) > 1e-12 * len(x)]]
    own = vb_glm.residualise(cleared[0][:, None], cleared[1:].T if len(cleared) > 1 else None)[:, 0]
    return own / (own @ own) if own @ own > LEAST_LEFT[0] * len(x) / 10 else 0 * own, cleared


def _slope(data: np.ndarray, contrast: np.ndarray, model: np.ndarray, design: Design) -> np.ndarray:
    """(2, cell): slopes, and errors that let each trial have its own variance."""
    if not contrast.any():
        return np.full((2, data.shape[1]), np.nan)
    residual = vb_glm.residualise(design.clear(data.T, 0).T, model.T)
    inflation = len(data) / max(design.freedom(0) - len(model), 1)
    return np.array([contrast @ data, np.sqrt(inflation * contrast**2 @ residual**2)])


class Pooled(NamedTuple):
    """A mean over subjects, and the multiple of its error that gives a 95% interval."""

    mean: np.ndarray
    error: np.ndarray
    critical: np.ndarray


def subject_weights(slope: np.ndarray, error: np.ndarray, *, population: bool) -> np.ndarray:
    """Inverse variances; for a population, with the variance between subjects (DerSimonian and Laird)."""
    known = np.isfinite(slope)
    if not known.any():
        return np.ones(len(slope))
    variance = np.maximum(error[known] ** 2, 1e-12 * np.mean(slope[known] ** 2) + 1e-300)
    if population and known.sum() > 1:
        w = variance.min() / variance
        excess = w @ (slope[known] - w @ slope[known] / w.sum()) ** 2 - (len(w) - 1) * variance.min()
        variance = variance + max(excess, 0) / max(w.sum() - w @ w / w.sum(), 1e-12)
    weights = np.full(len(slope), np.median(variance.min() / variance))
    weights[known] = variance.min() / variance
    return weights


def pool(slope: np.ndarray, error: np.ndarray, weights: np.ndarray, *, population: bool) -> Pooled:
    """Over the first axis. For a population the error comes from the subjects' scatter (Knapp and Hartung);
    otherwise from each subject's own, and the mean is that of these subjects only.
    """
    known = np.isfinite(slope)
    n, share = known.sum(axis=0), (known.T * weights.astype(slope.dtype)).T
    share = share / np.where(n > 0, share.sum(axis=0), np.nan).astype(slope.dtype)
    mean = np.sum(share * np.nan_to_num(slope), axis=0)
    if not population:
        return Pooled(
            mean, np.sqrt(np.sum(np.nan_to_num(share * error) ** 2, axis=0)), np.full(n.shape, ndtri(0.975))
        )
    scatter = np.sum(share * np.nan_to_num(slope - mean) ** 2, axis=0) / np.where(n > 1, n - 1, np.nan)
    return Pooled(mean, np.sqrt(scatter), stdtrit(np.arange(-1, len(slope)), 0.975)[n])
