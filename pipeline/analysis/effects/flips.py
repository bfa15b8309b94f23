"""The one null distribution: flip the signs of subjects or, in a small group, of blocks of their trials."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

LEAST_SUBJECTS = 8
"""Fewer have too few ways to flip for a test with any power."""
BLOCKS = 24
FLIPS_AT_ONCE, MOST_FLIPS = 128, 2048
_VALUES_AT_ONCE = 4096
_PAIRED_AT_ONCE = 256
_LOUDEST = 1.5


class Test(NamedTuple):
    """The largest statistic, against the largest under flipped signs."""

    p: float
    statistic: np.ndarray
    """(probe, candidate)"""
    threshold: float


def flips_subjects(n_subjects: int, alpha: float) -> bool:
    return n_subjects >= LEAST_SUBJECTS and 2.0 ** (3 - n_subjects) < alpha


def block_overlaps(probes: np.ndarray, basis: np.ndarray, blocks: Sequence[slice]) -> np.ndarray:
    """(probe, block, block): M such that, for signs s, the flipped sum's variance is s'Ms = |(I - H) F x|^2.

    Clearing the covariates leaves a flipped sum less variance than the true one, which would give false
    positives (Hemerik, Goeman and Finos 2020).
    """
    along = np.stack([probes[:, block] @ basis[block] for block in blocks], axis=1)
    squares = np.stack([np.square(probes[:, block]).sum(axis=1) for block in blocks], axis=1)
    return squares[:, :, None] * np.eye(len(blocks), dtype=np.float32) - along @ along.swapaxes(1, 2)


def joined_overlaps(each: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Those of several subjects' blocks in a row, each subject's scores having been scaled by a weight."""
    edges = np.cumsum([0, *(own.shape[1] for own in each)])
    joined = np.zeros((len(each[0]), edges[-1], edges[-1]), np.float32)
    for start, stop, own, weight in zip(edges[:-1], edges[1:], each, weights, strict=True):
        joined[:, start:stop, start:stop] = weight**2 * own
    return joined


def trial_weights(n_trials: Sequence[int]) -> np.ndarray:
    """A z-value from few trials holds little of an effect."""
    return np.sqrt(np.minimum(1, np.asarray(n_trials) / np.median(n_trials)))


def restraint(z: np.ndarray) -> np.ndarray:
    """(subject,): factors that keep any one subject's (probe, candidate, axis) from ruling the null.

    They ignore signs, so the test stays exact.
    """
    loudest = np.sqrt(np.einsum("spca,spca->spc", z, z).max(axis=(1, 2)))
    usual = np.median(loudest[loudest > 0]) if loudest.any() else 1
    return np.minimum(1, _LOUDEST * usual / np.maximum(loudest, 1e-30)).astype(np.float32)


def most_flips(alpha: float) -> int:
    return int(np.clip(4 / alpha, MOST_FLIPS, 100_000))


def random_signs(n_flips: int, n_units: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(np.array([-1, 1], np.float32), (n_flips, n_units))


def variance_ratio(signs: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
    """(flip, probe): the unflipped sum's variance over each flipped one's, from `block_overlaps`."""
    variance, unflipped = np.einsum("pfb,fb->fp", signs @ overlaps, signs), overlaps.sum(axis=(1, 2))
    return unflipped / np.maximum(variance, 1e-3 * unflipped + 1e-30)


def flip_test(z: np.ndarray, overlaps: np.ndarray | None, *, alpha: float, rng: np.random.Generator) -> Test:
    """Test max |sum over units of z|^2, for `z` (unit, probe, candidate, axis), whose signs mean nothing if
    there is no effect. Units that are blocks of trials need their `block_overlaps`.

    Flipping stops once the outcome at `alpha` is beyond doubt (Besag and Clifford 1991).
    """
    flipped = _flipper(z, overlaps)
    statistic = flipped(np.ones((1, len(z)), np.float32))[0]
    # Ties count against an effect, also where rounding splits them.
    to_beat, maxima = statistic.max() * (1 - 1e-4), np.empty(0)
    while len(maxima) < most_flips(alpha):
        signs = random_signs(FLIPS_AT_ONCE, len(z), rng)
        maxima = np.r_[maxima, flipped(signs).max(axis=(1, 2))]
        beaten, allowed = np.count_nonzero(maxima >= to_beat), alpha * len(maxima)
        if beaten > allowed + 4 * np.sqrt(allowed) + 1:
            break
        if len(maxima) >= MOST_FLIPS / 2 and beaten + 1 < allowed - 4 * np.sqrt(allowed):
            break
    return Test((beaten + 1) / (len(maxima) + 1), statistic, float(np.quantile(maxima, 1 - alpha)))


def _flipper(z: np.ndarray, overlaps: np.ndarray | None) -> Callable[[np.ndarray], np.ndarray]:
    """A function from signs (flip, unit) to the statistic (flip, probe, candidate)."""
    # Few units have fewer pairs than they have values.
    squares = (_from_pairs if len(z) <= 2 * z.shape[-1] else _from_sums)(z.reshape(len(z), -1, z.shape[-1]))

    def flipped(signs: np.ndarray) -> np.ndarray:
        values = squares(signs).reshape(len(signs), *z.shape[1:3])
        return values if overlaps is None else values * variance_ratio(signs, overlaps)[..., None]

    return flipped


def _from_sums(z: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From signs s (flip, unit) to |Σ_u s_u z_u|^2 (flip, k), for `z` (unit, k, axis)."""
    n_axes, flat = z.shape[-1], z.reshape(len(z), -1)
    step, adding = _VALUES_AT_ONCE // n_axes, np.ones(n_axes, np.float32)

    def squares(signs: np.ndarray) -> np.ndarray:
        result = np.empty((len(signs), z.shape[1]), np.float32)
        for start in range(0, z.shape[1], step):
            sums = signs @ flat[:, start * n_axes : (start + step) * n_axes]
            added = np.square(sums, out=sums).reshape(-1, n_axes) @ adding
            result[:, start : start + step] = added.reshape(len(signs), -1)
        return result

    return squares


def _from_pairs(z: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The same, as the sum over pairs of units of s_u s_v z_u . z_v."""
    first, second = np.triu_indices(len(z))
    times = np.where(first == second, 1, 2).astype(np.float32)
    products = np.empty((len(first), z.shape[1]), np.float32)
    for start in range(0, z.shape[1], _PAIRED_AT_ONCE):
        some = z[:, start : start + _PAIRED_AT_ONCE].swapaxes(0, 1)
        products[:, start : start + len(some)] = (some @ some.swapaxes(1, 2).copy())[:, first, second].T
    return lambda signs: (times * signs[:, first] * signs[:, second]) @ products


def holm(p: np.ndarray) -> np.ndarray:
    """p-values corrected for their number."""
    order, corrected = np.argsort(p), np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)
