"""Importance sampling from the prior: quick wherever the evidence is weak, as in most cells of a map.

Frequencies are drawn in strata: one for each option, in which that option leads, and a last one in which all
options are equally frequent. With Z a stratum's mean likelihood, exceedance is an option's share of the
options' Z, and the omnibus Bayes factor is the last Z over their mean. All cells use the same draws.
"""

from functools import cache, lru_cache

import numpy as np

from bms._batch import Partition, partition
from bms._compile import kernel
from bms._counts import FREQUENCY_ERROR, allowed_error
from bms._lanes import LANES, aligned_zeros, lane_sum, load, spread, store, widen

# Draws in each stratum, round by round.
ROUNDS = (512, 512, 1024, 1024, 2048, 3072, 4096, 6144, 8192, 12288, 16384)
# A cell that looks like needing more draws than this is quicker by Markov chains.
MOST_DRAWS = 60_000
MOST_STORED_VALUES = 2**24
# About the largest standard deviation that a frequency has within a stratum.
FREQUENCY_SPREAD = 0.16
NEGLIGIBLE = 1e-18


@lru_cache(maxsize=1)
def sampler_for(option_of: tuple[int, ...], seed: int) -> "ImportanceSampler":
    """A map is compared in several calls, and the draws can take a third of the time of each."""
    return ImportanceSampler(partition(option_of, len(option_of), "families", "model"), seed)


class ImportanceSampler:
    def __init__(self, options: Partition, seed: int) -> None:
        self._options, self._seed = options, seed
        self._n_options = len(options.labels)
        stored = np.cumsum(ROUNDS) * len(options.part_of) * (self._n_options + 1)
        self._rounds = ROUNDS[: np.count_nonzero(stored <= MOST_STORED_VALUES)]
        self._draws = cache(self._draw)

    def __call__(self, likelihood: np.ndarray) -> np.ndarray:
        """Result rows for `likelihood` (n_cells, n_subjects, n_models); NaN where it needs too many draws."""
        n_cells, n_subjects, n_models = likelihood.shape
        n_strata = self._n_options + 1
        # Relative to the prior's mean, products stay near 1. Added subjects of likelihood 1 change nothing.
        scaled = np.ones((n_cells, -(-n_subjects // 4) * 4, n_models), np.float32)
        typical = np.einsum("cik,k->ci", likelihood, self._options.share / self._n_options)
        np.divide(likelihood, typical[..., None], out=scaled[:, :n_subjects], casting="same_kind")
        scaled[scaled < NEGLIGIBLE] = 0

        results = np.full((n_cells, 2 * self._n_options + 2), np.nan)
        sums = np.zeros((n_strata, n_cells, 3 + self._n_options))
        scratch = aligned_zeros((sums.shape[2],), np.float64)
        cells = np.arange(n_cells)
        wanted = np.ones((n_strata, n_cells), bool)
        for index, size in enumerate(self._rounds):
            if not cells.size:
                break
            # Even a stratum that seems not to matter keeps growing, in case its best region was missed.
            n_tiles = np.ascontiguousarray(np.where(wanted, size // LANES, size // LANES // 8))
            for stratum, (models, options) in enumerate(zip(*self._draws(index), strict=True)):
                _weigh(scaled, cells, n_tiles[stratum], models, options, scratch, sums[stratum])
            with np.errstate(all="ignore"):  # strong evidence overflows; NaN then fails both tests below
                rows, excess = _estimate(sums[:, cells])
                done = excess.sum(axis=0) <= 1
                needed = (excess * sums[:, cells, 0]).sum(axis=0)
                going = ~done & (needed < MOST_DRAWS)
                wanted = (excess >= excess.max(axis=0) / 4)[:, going]
            results[cells[done]] = rows[done]
            cells = cells[going]
        return results

    def _draw(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A round's frequencies of models and of options, each (n_strata, n_tiles, n, LANES)."""
        rng = np.random.default_rng([self._seed, index])
        option_of, n_options, n_tiles = self._options.part_of, self._n_options, self._rounds[index] // LANES
        within = rng.standard_gamma(self._options.share[:, None], (n_tiles, len(option_of), LANES))
        for option in range(n_options):
            within[:, option_of == option] /= within[:, option_of == option].sum(axis=1, keepdims=True)

        # A randomly shifted Kronecker sequence spreads the options' frequencies more evenly than chance.
        ratio = 2.0
        for _ in range(60):
            ratio = (1 + ratio) ** (1 / (n_options + 1))
        steps = np.arange(n_tiles * LANES).reshape(n_tiles, 1, LANES) / ratio ** np.c_[1 : n_options + 1]
        gammas = -np.log1p(-((steps + rng.random((n_options, 1))) % 1))
        order = (gammas.argmax(axis=1, keepdims=True) + np.c_[:n_options]) % n_options
        leader_first = np.take_along_axis(gammas, order, axis=1) / gammas.sum(axis=1, keepdims=True)

        options = aligned_zeros((n_options + 1, n_tiles, n_options), np.float32)
        models = aligned_zeros((n_options + 1, n_tiles, len(option_of)), np.float32)
        for stratum in range(n_options + 1):
            options[stratum] = (
                np.roll(leader_first, stratum, axis=1) if stratum < n_options else 1 / n_options
            )
            models[stratum] = options[stratum][:, option_of] * within
        models[models < NEGLIGIBLE] = 0
        return models, options


def _estimate(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Result rows, and each stratum's part (n_strata, n_cells) of the worst error variance; 1 is allowed."""
    n, total, squares = np.moveaxis(sums[..., :3], -1, 0)
    mean = total / n
    inverse_draws = np.where(squares > 0, squares / total / total, 1)
    # The relative variance of a mean, which few effective draws tend to understate.
    variance = np.maximum(inverse_draws - 1 / n, 0) * (1 + 30 * inverse_draws)

    evidence = mean[:-1].sum(axis=0)
    exceedance = mean[:-1] / evidence
    frequency = (sums[:-1, :, 3:] / n[:-1, :, None]).sum(axis=0)
    risk = mean[-1] / (mean[-1] + evidence / len(exceedance))

    # parts[q, s] is what stratum s adds to the variance of quantity q (by the delta method): each option's
    # exceedance, the risk, and the frequencies.
    n_options = len(exceedance)
    parts = np.zeros((n_options + 2, *mean.shape))
    parts[:-2, :-1] = (exceedance[:, None] * (np.eye(n_options)[..., None] - exceedance)) ** 2 * variance[:-1]
    parts[-2] = (risk * (1 - risk)) ** 2 * variance
    parts[-2, :-1] *= exceedance**2
    parts[-1, :-1] = (FREQUENCY_SPREAD * exceedance) ** 2 * inverse_draws[:-1]
    error = np.sqrt(parts[:-1].sum(axis=1).max(axis=0))
    parts[:-2] /= allowed_error(exceedance.max(axis=0)) ** 2
    parts[-2] /= allowed_error(risk) ** 2
    parts[-1] /= FREQUENCY_ERROR**2
    excess = np.take_along_axis(parts, parts.sum(axis=1).argmax(axis=0)[None, None], axis=0)[0]
    return np.column_stack([exceedance.T, frequency / frequency.sum(axis=1)[:, None], risk, error]), excess


@kernel()
def _weigh(
    likelihood: np.ndarray,
    cells: np.ndarray,
    n_tiles: np.ndarray,
    models: np.ndarray,
    options: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """sums[cell] += sum over draws of (1, w, w^2, *(w options)); w = prod_i likelihood[cell, i] @ models.

    Each lane is a draw. Subjects go four at a time, so that a draw is loaded once for all four.
    """
    _, n_subjects, n_models = likelihood.shape
    n_options = options.shape[1]
    for position in range(len(cells)):
        cell = cells[position]
        for row in range(len(scratch)):
            store(scratch, row, 0)
        for tile in range(n_tiles[position]):
            weight = spread(1.0)
            for i in range(0, n_subjects, 4):
                a = b = c = d = spread(np.float32(0))
                for k in range(n_models):
                    frequency = load(models, tile * n_models + k)
                    a += frequency * likelihood[cell, i, k]
                    b += frequency * likelihood[cell, i + 1, k]
                    c += frequency * likelihood[cell, i + 2, k]
                    d += frequency * likelihood[cell, i + 3, k]
                weight *= widen(a * b * (c * d))
            store(scratch, 0, load(scratch, 0) + 1)
            store(scratch, 1, load(scratch, 1) + weight)
            store(scratch, 2, load(scratch, 2) + weight * weight)
            for k in range(n_options):
                store(
                    scratch, 3 + k, load(scratch, 3 + k) + weight * widen(load(options, tile * n_options + k))
                )
        for row in range(len(scratch)):
            sums[cell, row] += lane_sum(load(scratch, row))
