"""The filters that score each trial for an effect, chosen without that trial.

A faint effect shows its own pattern poorly. It often shares it with a far larger response that the covariates
hold (`Design.guides`), which also shows how each subject's pattern differs from the group's. So the pattern
is a posterior mean over hypotheses: that it is any smooth one, or mostly that of one guide.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from pipeline.analysis.effects.matching import EFFECT_SIZE, Group, Match
from pipeline.analysis.effects.search import Effect, Search, restrained
from pipeline.analysis.effects.shapes import bumps_near

FOLDS = 4
"""In a small group, each subject's trials are scored in this many parts, by filters from the other parts."""
GUIDED_SHARES = (0.97, 0.6)
"""Of an effect's squared length, what a guide is supposed to explain."""
LEAST_AXES = 4
"""With fewer, a pattern would resemble a guide by chance, and needs none."""


class HeldOut(NamedTuple):
    """One effect's filters."""

    filters: list[np.ndarray]
    """For each subject, (fold, cell). A fold is the subject or, where blocks are flipped, some blocks."""
    inflation: float
    """How much more a sum of scores varies than if independent, since each unit's noise steers the others."""


def held_out_filters(group: Group, found: Search, effect: Effect) -> HeldOut:
    """Each filter's bump and pattern are chosen without its fold's trials."""
    match = restrained(group, group.match(bumps_near(effect.peak.bump, group.cells), found.others(effect)))
    space = _Space(match, group.weights)
    units = space.coordinates(match.z)
    total, n_folds = units.sum(axis=(0, 1)), min(FOLDS, group.n_blocks)
    gains, log_priors = _hypotheses(space, max(EFFECT_SIZE, np.square(total).sum(axis=-1).max()))
    filters, inflations = [], []
    for subject, (matcher, own) in enumerate(zip(group.matchers, units, strict=True)):
        folds = []
        for fold in range(n_folds):
            rest = (total - own[fold::n_folds].sum(axis=0)).swapaxes(0, 1)[:, None]
            evidence = np.sum((rest @ gains) * rest, axis=-1) / 2 + log_priors[..., None]
            bump, probe = np.unravel_index(logsumexp(evidence, axis=1).argmax(), evidence.shape[::2])
            gain = np.tensordot(softmax(evidence[bump, :, probe]), gains[bump], 1)
            mean = gain @ rest[bump, 0, probe]
            length = np.linalg.norm(mean) or 1
            inflations.append(1 + (np.sum(gain**2) - np.sum((gain @ mean / length) ** 2)) / length**2)
            # Probes differ in sign, and the scores must not.
            expected = match.response[bump] @ effect.peak.pattern
            sign = np.copysign(1, space.to_axes(mean, bump) @ expected)
            direction = sign * space.to_axes(mean / length, bump, subject)
            folds.append(matcher.filter(match.bumps[bump], match.axes[bump] @ direction))
        filters.append(np.array(folds))
    return HeldOut(filters, float(np.mean(inflations).clip(max=2)))


class _Space:
    """Coordinates in which the group's summed z-values are standard normal without an effect.

    The first are the axes that all subjects share. Each guide adds one, for subjects' departures from it.
    """

    def __init__(self, match: Match, weights: np.ndarray):
        self.axis_weights, shares = match.axis_weights, weights**2
        self.scale = (match.axis_weights > 0) / np.sqrt(np.maximum(match.axis_weights, 1e-30) * shares.sum())
        n_guides = match.guides.shape[1] * (np.count_nonzero(match.axis_weights > 0.01) >= LEAST_AXES)
        # (subject, guide, bump, axis), with errors of variance 1 / (share x the sum of the shares)
        own = match.guides[:, :n_guides] * self.scale / shares[:, None, None, None]
        self.shared = np.tensordot(shares, own, 1)
        departures = shares.sum() * own - self.shared
        scatter = np.einsum("s,sgba,sgba->gb", shares, departures, departures) / shares.sum()
        real = np.maximum(scatter - (len(shares) - 1) * np.count_nonzero(self.scale), 0) * (scatter > 1e-6)
        self.departures = departures * (real > 0)[..., None] / np.sqrt(np.maximum(scatter, 1e-6))[..., None]
        self.departing = real / np.sqrt(np.maximum(scatter, 1e-6))
        """(guide, bump): the length of the true departures along the measured ones."""

    def coordinates(self, z: np.ndarray) -> np.ndarray:
        """(subject, block, probe, bump, coordinate) from a match's z."""
        shared = z.reshape(len(self.departures), -1, *z.shape[1:]) * self.scale
        return np.concatenate([shared, np.einsum("skpba,sgba->skpbg", shared, self.departures)], axis=-1)

    def to_axes(self, vector: np.ndarray, bump: int, subject: int | None = None) -> np.ndarray:
        """The weights of the axes that give this vector's product with one subject's coordinates."""
        shared, departing = np.split(vector, [len(self.scale)])
        own = 0 if subject is None else departing @ self.departures[subject, :, bump]
        return (shared + own) * self.scale


def _hypotheses(space: _Space, size: float) -> tuple[np.ndarray, np.ndarray]:
    """For prior covariances S of trace `size`: the gains S (S + I)^-1, as (bump, hypothesis, n, n); and the
    log of each one's prior probability over sqrt det(S + I). The unguided one has half of that probability.
    """
    n_guides, n_bumps = space.departing.shape
    odds = space.axis_weights / (1 - space.axis_weights)
    smooth = np.diag(np.r_[odds / max(odds.sum(), 1e-30), np.zeros(n_guides)])
    priors = [np.tile(smooth, (n_bumps, 1, 1))]
    for guide, (shared, departing) in enumerate(zip(space.shared, space.departing, strict=True)):
        for follows_subjects in (0, 1):
            vector = np.c_[shared, follows_subjects * np.outer(departing, np.arange(n_guides) == guide)]
            vector /= np.maximum(np.linalg.norm(vector, axis=1, keepdims=True), 1e-30)
            along = vector[:, :, None] * vector[:, None]
            priors += [share * along + (1 - share) * smooth for share in GUIDED_SHARES]
    spread = size * np.stack(priors, axis=1) + np.eye(len(smooth))
    odds = np.r_[max(len(priors) - 1, 1), np.ones(len(priors) - 1)]
    return np.eye(len(smooth)) - np.linalg.inv(spread), np.log(odds) - np.linalg.slogdet(spread)[1] / 2
