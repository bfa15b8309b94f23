"""Find the strongest effect, take it out, and look again."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pipeline.analysis.effects.flips import Test, flip_test, restraint
from pipeline.analysis.effects.matching import Group, Match
from pipeline.analysis.effects.shapes import Bump, bumps_near, search_bumps

MOST_ROUNDS = 10
LATER_SHARE = 0.5
"""Of alpha, for each round after the first: what is left of a real effect adds to their chance findings."""
SAME_PATTERN = 0.65
"""The cosine between two whitened patterns above which they count as one."""
SAME_PROBE = 0.9
"""The share of a peak's squared z-value that another probe must reach, give or take chance, to explain it."""
FAINT, TRACE = 0.25, 0.04
"""Shares of an effect's squared z-value under which something nearby, or anywhere, may be its wake."""


class Peak(NamedTuple):
    """A bump that passed the test."""

    bump: Bump
    p: float
    strength: float
    probe: int
    """Among all probes."""
    pattern: np.ndarray
    """Weights of the group's patterns."""


@dataclass
class Effect:
    """A peak, and the later peaks that came from it."""

    peak: Peak
    flanks: list[Bump] = field(default_factory=list)
    """The rest of its own shape."""
    echoes: list[Bump] = field(default_factory=list)
    """Its copies from neighbouring trials, and what filters spread."""


class Search(NamedTuple):
    """The effects after the stimulus, in time order, and peaks before it that are not their echoes."""

    effects: list[Effect]
    early: list[Peak]
    first: Test
    """Of the first round."""
    match: Match

    def others(self, effect: Effect) -> list[Bump]:
        """Everything found that is not this effect's own shape."""
        bumps = [peak.bump for peak in self.early]
        for each in self.effects:
            bumps += each.echoes if each is effect else [each.peak.bump, *each.flanks, *each.echoes]
        return bumps


def test_match(group: Group, match: Match, alpha: float, rng: np.random.Generator) -> Test:
    return flip_test(restrained(group, match).z, group.overlaps, alpha=alpha, rng=rng)


def search(group: Group, *, alpha: float, rng: np.random.Generator) -> Search:
    """Each round is family-wise over probes, bumps and patterns, and runs if the last found something."""
    bumps, ignoring = search_bumps(group.cells), list[Bump]()
    rounds: list[tuple[Test, Match | None]] = []
    effects: list[Effect] = []
    early: list[tuple[Peak, Match]] = []
    while len(rounds) < MOST_ROUNDS:
        match = group.match(bumps, ignoring)
        share = LATER_SHARE if rounds else 1
        test = test_match(group, match, alpha * share, rng)
        rounds.append((test := test._replace(p=min(test.p / share, 1)), None if rounds else match))
        if test.p > alpha:
            break
        best = bumps[test.statistic.max(axis=0).argmax()]
        peak, there = _located(group, best, ignoring, max(each.p for each, _ in rounds))
        ignoring = [*ignoring, peak.bump]
        if not any(_absorbs(effect, peak, there, group) for effect in effects):
            if peak.bump.time < 0 < group.cells.time[-1]:
                early.append((peak, there))
            else:
                effects.append(Effect(peak))
    unexplained = [p for p, there in early if not any(_absorbs(e, p, there, group) for e in effects)]
    assert rounds[0][1] is not None
    found = Search(effects, unexplained, rounds[0][0], rounds[0][1])
    for effect in effects[:-1]:  # each was placed before the later ones were known
        peak = _located(group, effect.peak.bump, found.others(effect), effect.peak.p)[0]
        if peak.strength > 0 and (peak.bump.time >= 0 or effect.peak.bump.time < 0):
            effect.peak = peak
    effects.sort(key=lambda effect: effect.peak.bump)
    return found


def restrained(group: Group, match: Match) -> Match:
    """With loud subjects scaled down, where subjects are flipped."""
    if group.overlaps is not None:
        return match
    return match._replace(z=match.z * restraint(match.z)[:, None, None, None])


def _located(group: Group, bump: Bump, ignoring: list[Bump], p: float) -> tuple[Peak, Match]:
    """The best bump on a finer grid, and its own match."""
    for _ in range(2):
        match = restrained(group, group.match(bumps_near(bump, group.cells), ignoring))
        strength = match.strength()
        probe, index = np.unravel_index(strength.argmax(), strength.shape)
        bump = match.bumps[index]
        if index == 0:
            break
    there = match.at(int(index))
    pattern = there.axes[0] @ there.z[:, probe, 0].sum(axis=0)
    return Peak(bump, p, float(strength[probe, index]), int(group.probes[probe]), pattern), there


def _absorbs(effect: Effect, peak: Peak, there: Match, group: Group) -> bool:
    """Add a peak to an effect's flanks or echoes, if that is what it is."""
    summed, expected = there.z[:, :, 0].sum(axis=0), there.response[0] @ effect.peak.pattern
    seen, by_its_probe = summed[np.searchsorted(group.probes, [peak.probe, effect.peak.probe])]
    # A neighbour's copy follows the neighbour's regressor, but all else follows the effect's own.
    chance = 2 * np.sum(group.weights**2) * there.axis_weights.sum()
    related = by_its_probe @ by_its_probe + chance > SAME_PROBE * seen @ seen
    same = abs(seen @ expected) > SAME_PATTERN * np.linalg.norm(seen) * np.linalg.norm(expected)
    ours, theirs, share = effect.peak.bump, peak.bump, peak.strength / effect.peak.strength
    gap, reach = theirs.time - ours.time, ours.width + theirs.width
    in_band = abs(theirs.band - ours.band) <= 2 * (ours.band_width + theirs.band_width)
    near = in_band and abs(gap) < 2 * reach
    if same and near and ((related and share < FAINT) or abs(gap) < reach):
        effect.flanks.append(theirs)
        return True
    delays = np.vstack([summary.delays_s for summary in group.summaries])
    overlapping = in_band and ((delays[:, 0] - reach < gap) & (gap < delays[:, 1] + reach)).any()
    # A high-pass filter mixes the effect with its neighbour's copy there, so no one probe need fit both.
    smeared_back = theirs.time < 0 <= ours.time and share < (1 if related else FAINT)
    if (same and (overlapping or smeared_back)) or (related and share < TRACE and (same or near)):
        (effect.flanks if near else effect.echoes).append(theirs)
        return True
    return False


def detectable_sizes(group: Group, found: Search, rng: np.random.Generator) -> np.ndarray:
    """(probe,): the slope for each SD of a probe, at its best channel, that has 80% power.

    It is the median over expected patterns and later bumps, if every subject has the same effect, in the
    unit of the first channel.
    """
    match, comparable = found.match, group.cells.units == group.cells.units[0]
    weights = rng.standard_normal((group.patterns.shape[1], 200))
    weights /= np.maximum(np.abs(group.patterns[comparable] @ weights).max(axis=0), 1e-30)
    after = [bump.time >= min(0, group.cells.time[-1]) for bump in match.bumps]
    n_trials = np.mean([np.sqrt(summary.n_trials) for summary in group.summaries]) ** 2
    gain = len(group.summaries) * np.median(np.linalg.norm(match.response[after] @ weights, axis=1))
    noise = np.sum(group.weights**2) * match.axis_weights
    needed = np.sqrt(max(found.first.threshold - noise[1:].sum(), 0)) + 0.84 * np.sqrt(noise[0])
    left = np.mean([summary.variance_left for summary in group.summaries], axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(group.similarity.diagonal() > 0.25, needed / gain / np.sqrt(n_trials * left), np.inf)
