"""Matched filters: how well each subject's slopes match a bump in time with any expected scalp pattern."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from pipeline.analysis.effects.flips import joined_overlaps, trial_weights
from pipeline.analysis.effects.patterns import channel_scales, leading_patterns
from pipeline.analysis.effects.shapes import Bump, Waves
from pipeline.analysis.effects.summary import Summary
from pipeline.core.cells import group_cells
from pipeline.core.threads import map_subjects

ALIKE = 0.95
"""A probe that correlates more with an earlier one adds nothing to the search."""
EFFECT_SIZE = 50
"""The squared z-value, summed over axes, of an effect near the threshold: the axes are weighted for it."""
MOST_AXES = 20
LEAST_INFORMATION = 0.05
"""A bump of which less is left, once those found are taken out, is not tried."""


class Match(NamedTuple):
    """Some bumps, tried on every unit (a subject or a block of trials)."""

    bumps: list[Bump]
    z: np.ndarray
    """(unit, probe, bump, axis): zero on average without an effect. The axes are the group's."""
    axes: np.ndarray
    """(bump, pattern, axis): turns z-values into weights of the group's `patterns`."""
    response: np.ndarray
    """(bump, axis, pattern): turns weights of the patterns into the z-values of a mean subject."""
    axis_weights: np.ndarray
    """(axis,): the variance of a subject's z-values without an effect."""
    guides: np.ndarray
    """(subject, guide, bump, axis): as `z`, for `Design.guides`."""

    def at(self, index: int) -> "Match":
        """One of the bumps."""
        one = slice(index, index + 1)
        z, guides = self.z[:, :, one], self.guides[:, :, one]
        return Match(self.bumps[one], z, self.axes[one], self.response[one], self.axis_weights, guides)

    def strength(self) -> np.ndarray:
        """(probe, bump)."""
        return np.square(self.z.sum(axis=0)).sum(axis=-1)


class _Matcher:
    """One subject's generalised least squares. With P the precision, b a probe's products with the data, g
    a bump and L the patterns, the scores are (g x L)'P b and their information is (g x L)'P (g x L).
    """

    def __init__(self, summary: Summary, patterns: np.ndarray, probes: np.ndarray):
        self.waves, self.filters, self.precision = Waves(summary.cells), summary.filters, summary.precision
        self.whitener = summary.whitener
        self.patterns = (summary.filters.T @ patterns).astype(np.float32)
        self.weighted = self.precision @ self.patterns
        self.information = (self.patterns.T @ self.weighted).reshape(len(self.precision), -1)
        self.products = np.concatenate([*summary.products[:, probes], summary.guides]).swapaxes(0, 1).copy()
        """(wave, block x probe and then guide, component)"""
        self._ignored: list[Bump] | None = None

    def courses(self, bumps: list[Bump]) -> np.ndarray:
        """(bump, wave)."""
        return self.waves.of_bumps(bumps).astype(np.float32) @ self.whitener

    def ignore(self, bumps: list[Bump]) -> None:
        """Give the shapes round these bumps a free pattern, so that they reach no other filter."""
        if bumps == self._ignored:
            return
        self._ignored = list(bumps)
        self.shapes = np.linalg.qr(self.whitener.T @ self.waves.around(bumps))[0].astype(np.float32)
        n_shapes, n = self.shapes.shape[1], self.precision.shape[1]
        pairs = (self.shapes[:, :, None] * self.shapes[:, None]).reshape(len(self.shapes), -1)
        system = (pairs.T @ self.precision.reshape(len(pairs), -1)).reshape(n_shapes, n_shapes, n, n)
        system = system.swapaxes(1, 2).reshape(n_shapes * n, n_shapes * n).astype(float)
        root = np.linalg.cholesky(system)
        self.root = (lapack.dtrtri(root.T)[0].T if n_shapes else root).astype(np.float32)
        self.scores = self._without_shapes(self.products) @ self.weighted

    def _without_shapes(self, values: np.ndarray) -> np.ndarray:
        """`values` (wave, k, component) less their fit by the ignored shapes."""
        if not self.shapes.size:
            return values
        moments = np.tensordot(self.shapes, values @ self.precision, (0, 0)).swapaxes(0, 1)
        fitted = moments.reshape(len(moments), -1) @ self.root.T @ self.root
        return values - np.tensordot(self.shapes, fitted.reshape(moments.shape), (1, 1))

    def information_at(self, courses: np.ndarray) -> np.ndarray:
        """(bump, pattern, pattern), for `courses` (bump, wave)."""
        n = self.patterns.shape[1]
        information = (courses**2 @ self.information).reshape(-1, n, n)
        if self.shapes.size:
            whole = np.einsum("bpp->b", information)
            by_shape = self.root.reshape(len(self.root), self.shapes.shape[1], -1)
            lost = np.tensordot(courses, np.tensordot(self.shapes, by_shape, (1, 1)) @ self.weighted, 1)
            information -= lost.swapaxes(1, 2) @ lost
            information *= (np.einsum("bpp->b", information) > LEAST_INFORMATION * whole)[:, None, None]
        return information

    def filter(self, bump: Bump, weights: np.ndarray) -> np.ndarray:
        """Over the subject's cells: gives a trial's score for one bump and weighting of the patterns."""
        wanted = self.courses([bump]).T[..., None] * (self.patterns @ weights)
        by_wave = (self._without_shapes(wanted.astype(np.float32)) @ self.precision)[:, 0]
        return self.waves.to_cells(self.filters @ (self.whitener @ by_wave).T).ravel().astype(np.float32)


class Group:
    """Subjects' summaries, on common patterns and probes."""

    def __init__(self, summaries: Sequence[Summary]):
        self.summaries = summaries
        self.cells = group_cells([summary.cells for summary in summaries])
        self.noise = self._noise()
        self.patterns = leading_patterns(self.cells, self.noise)
        self.similarity = np.mean([summary.similarity for summary in summaries], axis=0)
        self.probes = distinct_probes(self.similarity)
        self.weights = trial_weights([summary.n_trials for summary in summaries])
        self.matchers = [_Matcher(each, self._own_patterns(each), self.probes) for each in summaries]
        self.n_blocks = len(summaries[0].products)
        own = [each.overlaps[self.probes] for each in summaries if each.overlaps is not None]
        self.overlaps = joined_overlaps(own, self.weights) if own else None

    def _noise(self) -> np.ndarray:
        """The mean covariance, in which a noisy subject counts no more than another."""
        total, count = np.zeros((2, len(self.cells.channels), len(self.cells.channels)))
        usual = np.median([np.median(summary.noise.diagonal()) for summary in self.summaries])
        for summary in self.summaries:
            rows = summary.cells.rows(self.cells)
            total[np.ix_(rows, rows)] += (
                summary.noise * (usual or 1) / (np.median(summary.noise.diagonal()) or 1)
            )
            count[np.ix_(rows, rows)] += 1
        return total / np.maximum(count, 1)

    def pattern_at(self, bump: Bump, probe: int, ignoring: list[Bump]) -> np.ndarray:
        """(channel,): the posterior mean of an effect's pattern, in multiples of each channel's noise."""
        column = np.flatnonzero(self.probes == probe)[0]
        score, information = np.zeros(self.patterns.shape[1]), np.zeros([self.patterns.shape[1]] * 2)
        for matcher, summary in zip(self.matchers, self.summaries, strict=True):
            matcher.ignore(ignoring)
            course = matcher.courses([bump])
            own = np.tensordot(course[0], matcher.scores[:, : self.n_blocks * len(self.probes)], 1)
            own = own.reshape(self.n_blocks, len(self.probes), -1)
            score += np.sqrt(summary.n_trials) * own[:, column].sum(axis=0)
            information += summary.n_trials * matcher.information_at(course)[0]
        power, vectors = np.linalg.eigh(information)
        power, along = np.maximum(power, 1e-9 * power.max() + 1e-300), vectors.T @ score
        # The prior's scale is the one that makes the scores likeliest.
        spread = 1 + np.logspace(0, 6, 25)[:, None] * power / power.sum()
        spread = spread[np.sum(along**2 / power / spread + np.log(spread), axis=1).argmin()]
        scales = channel_scales(self.cells, self.noise)
        variance, directions = np.linalg.eigh(self.noise / np.outer(scales, scales))
        held = directions[:, variance > 1e-5]  # the data show no part of a pattern that referencing removes
        return held @ (held.T @ (self.patterns @ vectors @ ((1 - 1 / spread) * along / power) / scales))

    def _own_patterns(self, summary: Summary) -> np.ndarray:
        return self.patterns[summary.cells.rows(self.cells)]

    def match(self, bumps: list[Bump], ignoring: list[Bump]) -> Match:
        """Try `bumps`, blind to anything that has the shape of those in `ignoring`."""
        scores, guides, scales, mean = [], [], [], np.zeros((len(bumps), *[self.patterns.shape[1]] * 2))

        def tried(matcher: _Matcher) -> tuple[np.ndarray, np.ndarray]:
            matcher.ignore(ignoring)
            return (course := matcher.courses(bumps)), matcher.information_at(course)

        courses, informations = zip(*map_subjects(tried, self.matchers), strict=True)
        for information in informations:
            scales.append(scale := np.einsum("bpp->b", information))
            mean += information * _inverse(scale)[:, None, None] / len(self.matchers)
        power, vectors = np.linalg.eigh(mean)
        power, vectors = np.maximum(power[:, ::-1][:, :MOST_AXES], 0), vectors[..., ::-1][..., :MOST_AXES]
        # The best weights for a pattern like the expected ones; the same for all bumps, like their null.
        usual = power.sum(axis=0) / max(power.sum(), 1e-30)
        weights = EFFECT_SIZE * usual / (1 + EFFECT_SIZE * usual)
        axes = vectors * np.sqrt(weights * _inverse(power * (power > 1e-6)))[:, None]
        for matcher, course, scale, weight in zip(self.matchers, courses, scales, self.weights, strict=True):
            own = (axes * weight * np.sqrt(_inverse(scale))[:, None, None]).astype(np.float32)
            matched = np.tensordot(course, matcher.scores, 1) @ own
            z, of_guides = np.split(matched, [self.n_blocks * len(self.probes)], axis=1)
            guides.append(of_guides.swapaxes(0, 1))
            scores.append(z.reshape(len(bumps), self.n_blocks, len(self.probes), -1).transpose(1, 2, 0, 3))
        gain = np.mean(self.weights[:, None] * np.sqrt(np.maximum(scales, 0)), axis=0)
        response = gain[:, None, None] * axes.swapaxes(1, 2) @ mean
        return Match(bumps, np.concatenate(scores), axes, response, weights, np.array(guides))


def distinct_probes(similarity: np.ndarray) -> np.ndarray:
    """The probes that are not empty, and not `ALIKE` to an earlier one; at least one."""
    size, chosen = np.sqrt(np.maximum(similarity.diagonal(), 1e-30)), list[int]()
    for probe in np.flatnonzero(similarity.diagonal() > 0.25):
        if not (np.abs(similarity[probe, chosen]) > ALIKE * size[probe] * size[chosen]).any():
            chosen.append(int(probe))
    return np.array(chosen or [0])


def _inverse(values: np.ndarray) -> np.ndarray:
    return (values > 0) / np.where(values > 0, values, 1)
