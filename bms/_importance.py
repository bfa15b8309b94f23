"""Importance sampling near the prior: quick wherever the evidence is weak, as in most cells of a map.

The options' frequencies are drawn in strata: one for each option, in which that option leads, and a last one
in which all are equally frequent. With Z a stratum's mean likelihood, exceedance is an option's share of the
options' Z, and the omnibus Bayes factor is the last Z over their mean.

All strata share one draw v of the frequencies within each family, whose noise partly cancels in those ratios.
Its prior, Dirichlet(a) with a = 1 / size, is the even mixture over models k of Dirichlet(a + e_k), whose
density is v_k / a times the prior's. Each cell mixes these unevenly, toward the models that fit it best.
"""

from functools import cache, lru_cache

import numpy as np

from bms._batch import Partition, partition
from bms._compile import kernel
from bms._counts import FREQUENCY_ERROR, allowed_error
from bms._lanes import LANES, aligned_copy, aligned_zeros, lane_sum, load, spread, store, where, widen

# Draws, round by round.
ROUNDS = (256, 256, 256, 512, 768, 1024, 2048, 3072, 4096, 8192, 12288, 16384, 16384)
# A cell that looks like needing more draws than this is quicker by Markov chains.
MOST_DRAWS = 50_000
MOST_STORED_VALUES = 2**24
# About the largest standard deviation that a frequency has within a stratum.
FREQUENCY_SPREAD = 0.16
# A model is favoured by its likelihood at this frequency. The even share keeps any weight from growing large.
FAVOURED_FREQUENCY, EVEN_SHARE = 0.3, 0.2
NEGLIGIBLE = 1e-18
# Their product fits in single precision.
SUBJECTS_AT_ONCE = 20


@lru_cache(maxsize=8)
def sampler_for(option_of: tuple[int, ...], seed: int) -> "ImportanceSampler":
    """A map is compared in several calls, and the draws can take a third of the time of each."""
    return ImportanceSampler(partition(option_of, len(option_of), "families", "model"), seed)


class ImportanceSampler:
    def __init__(self, options: Partition, seed: int) -> None:
        self._seed, self._n_options = seed, len(options.labels)
        self._order = np.argsort(options.part_of, kind="stable")
        self._prior, self._sizes = options.share[self._order], np.bincount(options.part_of)
        self._edges = np.r_[0, np.cumsum(self._sizes)]
        stored = np.cumsum(ROUNDS) * (len(self._order) + 4 * self._n_options)
        self._rounds = ROUNDS[: np.count_nonzero(stored <= MOST_STORED_VALUES)]
        self._draws = cache(self._draw)

    def __call__(self, likelihood: np.ndarray) -> np.ndarray:
        """Result rows for `likelihood` (n_cells, n_subjects, n_models); NaN where it needs too many draws."""
        n_cells, n_subjects, n_models = likelihood.shape
        n_options, n_strata = self._n_options, self._n_options + 1
        # Relative to the prior's mean, products stay near 1. Added subjects of likelihood 1 change nothing.
        scaled = np.ones((n_cells, -(-n_subjects // 4) * 4, n_models), np.float32)
        by_family = likelihood.astype(np.float32).take(self._order, axis=2)
        typical = np.einsum("cik,k->ci", by_family, (self._prior / n_options).astype(np.float32))
        np.divide(by_family, typical[..., None], out=scaled[:, :n_subjects])
        scaled[scaled < NEGLIGIBLE] = 0
        mixture = self._mixture(scaled)

        results = np.full((n_cells, 2 * n_options + 2), np.nan)
        sums = np.zeros((n_cells, n_strata + 2, n_strata))
        cells, scratch = np.arange(n_cells), self._scratch()
        for index, n_draws in enumerate(np.cumsum(self._rounds)):
            if not cells.size:
                break
            _weigh(scaled, mixture, self._edges, cells, *self._draws(index), *scratch, sums)
            with np.errstate(all="ignore"):  # strong evidence overflows; NaN then fails both tests below
                rows, excess = _estimate(sums[cells], n_draws)
            results[cells[excess <= 1]] = rows[excess <= 1]
            cells = cells[(excess > 1) & (excess * n_draws < MOST_DRAWS)]
        return results

    def _scratch(self) -> list[np.ndarray]:
        n = self._n_options
        singles = [aligned_zeros((size,), np.float32) for size in (len(self._prior), SUBJECTS_AT_ONCE * n)]
        return [*singles, aligned_zeros((n + 1,), np.float64), aligned_zeros((n + 3, n + 1), np.float64)]

    def _mixture(self, likelihood: np.ndarray) -> np.ndarray:
        """(n_cells, n_models): how often each model is the favoured one of its family."""

        def over_family(function: np.ufunc, values: np.ndarray) -> np.ndarray:
            return np.repeat(function.reduceat(values, self._edges[:-1], axis=1), self._sizes, axis=1)

        log_fit = np.einsum("cik->ck", np.log(likelihood + np.float32(1 / FAVOURED_FREQUENCY - 1)))
        fit = np.exp(log_fit - over_family(np.maximum, log_fit))
        return ((1 - EVEN_SHARE) * fit / over_family(np.add, fit) + EVEN_SHARE * self._prior).astype(
            np.float32
        )

    def _draw(self, index: int) -> tuple[np.ndarray, ...]:
        """A round's draws for `_weigh`, each (n_tiles, n, LANES). The options come twice, leader last."""
        rng = np.random.default_rng([self._seed, index])
        n_options, n_tiles = self._n_options, self._rounds[index] // LANES
        within = rng.standard_gamma(self._prior[:, None], (n_tiles, len(self._prior), LANES))
        # A draw from Dirichlet(a + e_k) is one from Dirichlet(a) that yields a uniform share to model k.
        bonus, choice = rng.random((2, n_tiles, n_options, LANES))
        within *= np.repeat(
            (1 - bonus) / np.add.reduceat(within, self._edges[:-1], axis=1), self._sizes, axis=1
        )
        within[within < NEGLIGIBLE] = 0

        # A randomly shifted Kronecker sequence spreads the options' frequencies more evenly than chance.
        ratio = 2.0
        for _ in range(60):
            ratio = (1 + ratio) ** (1 / (n_options + 1))
        steps = np.arange(n_tiles * LANES).reshape(n_tiles, 1, LANES) / ratio ** np.c_[1 : n_options + 1]
        gammas = -np.log1p(-((steps + rng.random((n_options, 1))) % 1))
        order = (gammas.argmax(axis=1, keepdims=True) + np.c_[1 : 2 * n_options + 1]) % n_options
        options = np.take_along_axis(gammas, order, axis=1) / gammas.sum(axis=1, keepdims=True)
        return tuple(aligned_copy(values, np.float32) for values in (within, bonus, choice, options))


def _estimate(sums: np.ndarray, n_draws: int) -> tuple[np.ndarray, np.ndarray]:
    """Result rows, and each cell's worst error variance as a multiple of what is allowed."""
    sums = np.ascontiguousarray(sums.transpose(1, 2, 0))
    total, frequency, n_options = sums[-2], sums[-1, :-1], sums.shape[1] - 1
    exceedance = total[:-1] / total[:-1].sum(axis=0)
    risk = total[-1] / (total[-1] + total[:-1].mean(axis=0))

    # The covariance of the strata's log means. Few effective draws tend to understate a variance.
    divisor, strata = np.where(total > 0, total, np.inf), np.arange(n_options + 1)
    covariance = sums[:-2] / divisor / divisor[:, None]
    inverse_draws = np.where(covariance[strata, strata] > 0, covariance[strata, strata], 1)
    covariance -= 1 / n_draws
    covariance[strata, strata] = np.maximum(inverse_draws - 1 / n_draws, 0) * (1 + 30 * inverse_draws)
    # And the variance of each log mean less that of the options' total.
    with_total = (covariance[:, :-1] * exceedance).sum(axis=1)
    variance = covariance[strata, strata] - 2 * with_total + (with_total[:-1] * exceedance).sum(axis=0)
    of_exceedance = (exceedance**2 * variance[:-1]).max(axis=0)
    of_risk = (risk * (1 - risk)) ** 2 * variance[-1]
    of_frequency = ((FREQUENCY_SPREAD * exceedance) ** 2 * inverse_draws[:-1]).sum(axis=0)

    excess = [
        of_exceedance / allowed_error(exceedance.max(axis=0)) ** 2,
        of_risk / allowed_error(risk) ** 2,
        of_frequency / FREQUENCY_ERROR**2,
    ]
    error = np.sqrt(np.maximum(of_exceedance, of_risk).clip(min=0))
    return np.vstack([exceedance, frequency / frequency.sum(axis=0), risk, error]).T, np.max(excess, axis=0)


@kernel()
def _weigh(
    likelihood: np.ndarray, mixture: np.ndarray, edges: np.ndarray, cells: np.ndarray,
    within: np.ndarray, bonus: np.ndarray, choice: np.ndarray, options: np.ndarray,
    models: np.ndarray, families: np.ndarray, weights: np.ndarray, totals: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """Add up, over draws, the strata's weights w: the rows of sums[cell] gain w w', w and Σ_s w_s q_s.

    Family o has the models from `edges[o]` to `edges[o + 1]`. Their frequencies v are `within`, plus `bonus`
    for the model that `choice` picks from `mixture`. Stratum s has the options' frequencies q_s, which are
    `options` turned so that s leads. With sums over k running within family o,

        w_s = Π_i Σ_o q_so Σ_k v_k likelihood[i, k] / Π_o (size_o Σ_k v_k mixture[k]).

    Each lane is a draw. Subjects go four at a time, so that a draw is loaded once for all four.
    `models`, `families`, `weights` and `totals` are scratch space.
    """
    _, n_subjects, n_models = likelihood.shape
    n_options = len(edges) - 1
    n_strata, zero = n_options + 1, spread(np.float32(0))
    for cell in cells:
        for row in range(totals.size // LANES):
            store(totals, row, 0)
        for tile in range(len(within)):
            density = zero + 1
            for o in range(n_options):
                left, unspent = load(choice, tile * n_options + o), load(bonus, tile * n_options + o)
                mixed = zero
                for k in range(edges[o], edges[o + 1]):
                    left = left - (mixture[cell, k] if k + 1 < edges[o + 1] else np.float32(2))
                    still_unspent = where(left > 0, unspent, zero)
                    frequency = load(within, tile * n_models + k) + (unspent - still_unspent)
                    store(models, k, frequency)
                    mixed, unspent = mixed + frequency * mixture[cell, k], still_unspent
                density *= mixed * (edges[o + 1] - edges[o])
            prior_ratio = widen((zero + 1) / density)
            for s in range(n_strata):
                store(weights, s, prior_ratio)

            leader = (2 * tile + 1) * n_options - 1
            for first in range(0, n_subjects, SUBJECTS_AT_ONCE):
                n_here = min(SUBJECTS_AT_ONCE, n_subjects - first)
                for i in range(first, first + n_here, 4):
                    for o in range(n_options):
                        a = b = c = d = zero
                        for k in range(np.uint64(edges[o]), np.uint64(edges[o + 1])):
                            frequency = load(models, k)
                            a += frequency * likelihood[cell, np.uint64(i), k]
                            b += frequency * likelihood[cell, np.uint64(i + 1), k]
                            c += frequency * likelihood[cell, np.uint64(i + 2), k]
                            d += frequency * likelihood[cell, np.uint64(i + 3), k]
                        row = (i - first) * n_options + 4 * o
                        store(families, row, a)
                        store(families, row + 1, b)
                        store(families, row + 2, c)
                        store(families, row + 3, d)
                for s in range(n_strata):
                    product = zero + 1
                    for row in range(0, n_here * n_options, 4 * n_options):
                        a = b = c = d = zero
                        for o in range(n_options):
                            frequency = (
                                load(options, leader - s + o) if s < n_options else zero + 1 / n_options
                            )
                            a += frequency * load(families, row + 4 * o)
                            b += frequency * load(families, row + 4 * o + 1)
                            c += frequency * load(families, row + 4 * o + 2)
                            d += frequency * load(families, row + 4 * o + 3)
                        product *= a * b * (c * d)
                    store(weights, s, load(weights, s) * widen(product))

            for s in range(n_strata):
                weight, row = load(weights, s), n_strata * n_strata + s
                store(totals, row, load(totals, row) + weight)
                for row in range(s * n_strata, s * n_strata + s + 1):
                    store(totals, row, load(totals, row) + weight * load(weights, row - s * n_strata))
            for o in range(n_options):
                row = (n_strata + 1) * n_strata + o
                total = load(totals, row)
                for s in range(n_options):
                    total += load(weights, s) * widen(load(options, leader - s + o))
                store(totals, row, total)
        for s in range(n_strata + 2):
            for t in range(min(s + 1, n_strata)):
                sums[cell, s, t] += lane_sum(load(totals, s * n_strata + t))
                if s < n_strata:
                    sums[cell, t, s] = sums[cell, s, t]
