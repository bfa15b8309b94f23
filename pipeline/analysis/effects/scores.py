"""One number a trial for each effect, and what a subject's numbers say about the verdicts and the models."""

from typing import NamedTuple

import numpy as np

from pipeline.analysis.effects.design import Design
from pipeline.analysis.effects.flips import (
    block_overlaps,
)
from pipeline.analysis.effects.summary import trial_blocks
from pipeline.core.epochs import Epochs
from pipeline.core.models import Model


class Scored(NamedTuple):
    """One subject's results; the first axis of each array is the effect."""

    n_trials: int
    freedom: int
    z: list[np.ndarray]
    """For each verdict, (effect, block, probe)."""
    explained: list[np.ndarray]
    """(effect, probe): the part of the first verdict's z-value that this one's covariates account for."""
    left: list[np.ndarray]
    """(probe,): what this verdict's z-value adds to that, for each unit of its own."""
    overlaps: list[np.ndarray | None]
    similarity: list[np.ndarray]
    correlation: dict[Model, np.ndarray]
    """(effect, 2, term, grid): partial, without and with change among the covariates."""
    with_change: np.ndarray
    """(effect, part): the partial correlations with `Design.change`."""
    scores: np.ndarray
    """(effect, trial): held out, and cleared of the covariates."""


def score_trials(epochs: Epochs, filters: np.ndarray) -> np.ndarray:
    """(effect, fold, trial), from `filters` (effect, fold, cell), which are scaled to unit length."""
    flat = _unit(filters.astype(float)).astype(np.float32).reshape(-1, filters.shape[-1]).T
    # Unlike `@`, this lets other threads run when its result is small.
    scores = np.concatenate([np.dot(block.reshape(len(block), -1), flat) for block in epochs.epoch_blocks()])
    return scores.T.reshape(*filters.shape[:2], -1).astype(float)


def assess_scores(scores: np.ndarray, design: Design, n_blocks: int) -> Scored:
    blocks, n_trials = trial_blocks(scores.shape[-1], n_blocks), scores.shape[-1]
    fold = np.concatenate([np.full(b.stop - b.start, i % scores.shape[1]) for i, b in enumerate(blocks)])

    def held_out(verdict: int) -> np.ndarray:
        """Of unit length. Each fold's filter passes the covariates differently, so they go first."""
        cleared = _unit(design.clear(scores, verdict))[:, fold, np.arange(n_trials)]
        return _unit(cleared).astype(np.float32)

    z, explained, shares, overlaps, similarity = [], [], [], [], []
    first = held_out(0)
    for verdict in range(3):
        probes, own = design.cleared(verdict), held_out(verdict)
        scale = np.sqrt(design.freedom(verdict))
        z.append(np.stack([scale * own[:, block] @ probes[:, block].T for block in blocks], axis=1))
        shares.append(np.einsum("pt,pt->p", probes, design.cleared(0)))
        explained.append(scale * first @ (design.cleared(0) - shares[-1][:, None] * probes).T)
        overlaps.append(block_overlaps(probes, design.basis(verdict), blocks) if n_blocks > 1 else None)
        similarity.append(probes @ probes.T)
    with_change, correlation = first @ design.change.T, {}
    unexplained = 1 - np.sum(with_change**2, axis=1)[:, None, None]
    for model in design.models:
        terms = design.terms(model)
        plain, shared = np.moveaxis(terms @ first.T, -1, 0), terms @ design.change.T
        left = 1 - np.sum(shared**2, axis=-1)
        partial = (plain - np.moveaxis(shared @ with_change.T, -1, 0)) / np.sqrt(
            np.maximum(left * unexplained, 1e-12)
        )
        correlation[model] = np.stack([plain, np.where(left > 1e-3, partial, 0)], axis=1).clip(-1, 1)
    # Each part of the response to change is judged beside the parts before it.
    with_change /= np.sqrt(np.maximum(1 - np.cumsum(with_change**2, axis=1) + with_change**2, 1e-12))
    cleared = design.clear(scores, 0)[:, fold, np.arange(n_trials)]
    return Scored(
        n_trials,
        design.freedom(0),
        z,
        explained,
        shares,
        overlaps,
        similarity,
        correlation,
        with_change,
        cleared,
    )


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-300)
