"""The Dirichlet-Categorical learner with exponential forgetting (Gijsen et al. 2021)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from learners._compile import helper, kernel
from learners._lanes import (
    LN2,
    WIDTH,
    Lanes,
    exponent,
    fma,
    if_less,
    lane_rows,
    load,
    log,
    polynomial,
    spread,
    store,
    unit_scale,
)
from learners._leaky import NEGLIGIBLE, leaky_counts, retention
from learners._threads import share_out
from learners.expectations import from_counts
from learners.statistics import Events, check_conventions, to_events
from learners.surprise import Surprise, dirichlet_surprise

_LOG_GAMMA_SERIES = (-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_DIGAMMA_SERIES = (-691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12)
_MIN_THREAD_WORK = 20_000  # cell updates; fewer take less time than starting a thread


def dirichlet_categorical(
    sequence: ArrayLike,
    *,
    statistic: str,
    tau: ArrayLike,
    n_symbols: int,
    conventions: str = "standard",
    expectations: bool = False,
) -> Surprise:
    """Surprise of a learner that counts outcomes in each context, and forgets at the rate `tau`.

    Parameters
    ----------
    sequence : (n_trials,) symbols from 0 to `n_symbols` - 1
    statistic : "SP", "AP" or "TP<order>"
    tau : a number, or a grid (n_tau,); counts shrink by exp(-tau) on each trial
    conventions : "standard" for the paper's equations, "gijsen2021" for its authors' code
    expectations : also give `prediction`, `entropy` and `confidence`

    Returns
    -------
    Readouts of shape (n_trials,), or (n_tau, n_trials) for a grid.
    """
    check_conventions(conventions, expectations)
    events = to_events(sequence, statistic=statistic, n_symbols=n_symbols)
    kept = retention(tau)
    codes, dirichlet_size, normalised_over = events.codes, events.n_outcomes, events.contexts
    counts_first_trial = conventions == "gijsen2021" and statistic == "AP" and len(codes) > 0
    if counts_first_trial:
        codes = np.append(0, codes)
    if conventions == "gijsen2021":
        dirichlet_size, normalised_over = events.n_events, codes % events.n_contexts

    readouts = np.empty((3, kept.size, len(codes)))
    totals = events.n_outcomes + leaky_counts(normalised_over, kept)
    readouts[0] = np.log(totals / (1 + leaky_counts(codes, kept)))
    _divergences(codes, dirichlet_size, kept.ravel(), readouts[1:])
    if counts_first_trial:
        # The second trial starts from the flat prior again, but ends with the first counted as well.
        readouts[:, :, 1] = readouts[:, :, 0]
        readouts[1, :, 1] = 1 + kept - np.log(2 + kept) - codes[1] * np.log(1 + kept)
        readouts = readouts[:, :, 1:]
    extra = _expectations(events, kept) if expectations else {}
    return dirichlet_surprise(readouts, events, kept, dirichlet_size, **extra)


def _expectations(events: Events, kept: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    """An outcome's count is what its latest occurrence left, less what has been forgotten since."""
    shape, now = (*kept.shape, len(events.codes)), np.arange(len(events.codes))
    after = leaky_counts(events.codes, kept).reshape(shape) * kept[..., None] + 1
    counts = (
        np.where(latest < 0, 0, after[..., latest] * kept[..., None] ** (now - 1 - latest))
        for latest in map(events.latest, range(events.n_outcomes))
    )
    return from_counts(events, counts, leaky_counts(events.contexts, kept).reshape(shape))


def _divergences(
    codes: NDArray[np.int64], size: int, kept: NDArray[np.float64], out: NDArray[np.float64]
) -> None:
    """Fill `out` (2, n_tau, n_codes) with BS and CS. Each `size` consecutive codes form one Dirichlet."""
    cells, rows = _rank_by_first_visit(codes), _rank_by_first_visit(codes // size)
    n_cells, starts = cells.max(initial=0) + 1, range(0, len(kept), WIDTH)

    def work(share: slice) -> None:
        results = np.empty((2, len(codes), WIDTH))
        for start in starts[share]:
            some, counts = kept[start : start + WIDTH], (lane_rows(n_cells), lane_rows(n_cells))
            _learn(cells, rows, float(size), np.resize(some, WIDTH), *counts, *results)
            out[:, start : start + WIDTH] = results[..., : len(some)].swapaxes(1, 2)

    share_out(work, len(starts), min_share=1 + _MIN_THREAD_WORK // (n_cells * len(codes) + 1))


def _rank_by_first_visit(labels: NDArray[np.int64]) -> NDArray[np.int64]:
    _, first_visit, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_visit))[inverse]


@helper(forceinline=True)
def _log_gamma_and_digamma(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """ln Γ(x + 8) up to a constant, Γ(x + 8) / Γ(x), and ψ(x), for x >= 1, from Stirling's series."""
    pair = x * (x + 7.0)
    low, high = pair * (pair + 6.0), (pair + 10.0) * (pair + 12.0)
    product = low * high  # x (x + 1) ... (x + 7)
    slope = fma(x, 4.0, 14.0) * fma(pair + 3.0, high, (pair + 11.0) * low)
    z = x + 8.0
    log_z, both = log(z), 1.0 / (z * product)
    inverse = both * product
    square = inverse * inverse
    log_gamma = fma(z - 0.5, log_z, inverse * polynomial(_LOG_GAMMA_SERIES, square) - z)
    digamma = log_z - fma(square, polynomial(_DIGAMMA_SERIES, square), fma(inverse, 0.5, slope * z * both))
    return log_gamma, product, digamma


@helper(forceinline=True)
def _forget_and_count(
    counts: NDArray, n_visited: int, observed: int, kept: Lanes, prior: float
) -> tuple[Lanes, Lanes, Lanes]:
    """Update counts c. With a = prior + c: ψ(old a[observed]), Σ ln Γ(a) / Γ(prior), and Σ c ψ(a)."""
    at_prior, product_at_prior, _ = _log_gamma_and_digamma(spread(prior))
    before = _log_gamma_and_digamma(load(counts, observed) + prior)[2]
    log_gammas = weighted = halvings = spread(0.0)
    # One logarithm serves all the products.
    products, per_prior = spread(1.0), 1.0 / product_at_prior
    for i in range(n_visited):
        count = load(counts, i) * kept
        count = if_less(count, NEGLIGIBLE, 0.0, count) + (1.0 if i == observed else 0.0)
        store(counts, i, count)
        log_gamma, product, digamma = _log_gamma_and_digamma(count + prior)
        log_gammas += log_gamma - at_prior
        products *= product * per_prior
        if i % 4 == 3:
            halvings += exponent(products)
            products *= unit_scale(products)
        weighted = fma(count, digamma, weighted)
    return before, log_gammas - fma(halvings, LN2, log(products)), weighted


@kernel()
def _learn(
    cells: NDArray,
    rows: NDArray,
    size: float,
    retentions: NDArray,
    cell_counts: NDArray,
    row_counts: NDArray,
    bayesian: NDArray,
    corrected: NDArray,
) -> None:
    """KL(old, new) and KL(old, naive), summed over rows, with one tau in each lane.

    KL(a, b) = ln B(b) - ln B(a) + Σ (a - b) E[ln p], where E[ln p] = ψ(a) - ψ(Σ a). Here old - new is
    (1 - kept) counts - observed and old - naive is counts - observed, so ln B and Σ counts E[ln p] of each
    table serve both. Cells not yet visited add nothing to either.
    """
    kept = load(retentions, 0)
    log_beta = weighted = spread(0.0)
    log_beta_naive = log(spread(1 / size))
    n_cells = n_rows = np.int64(0)
    for t in range(len(cells)):
        n_cells, n_rows = max(n_cells, cells[t] + 1), max(n_rows, rows[t] + 1)
        cell_psi, cell_gammas, cell_weighted = _forget_and_count(cell_counts, n_cells, cells[t], kept, 1.0)
        row_psi, row_gammas, row_weighted = _forget_and_count(row_counts, n_rows, rows[t], kept, size)
        common = row_psi - cell_psi - log_beta
        log_beta = cell_gammas - row_gammas
        store(bayesian, t, common + log_beta + (1.0 - kept) * weighted)
        store(corrected, t, common + log_beta_naive + weighted)
        weighted = cell_weighted - row_weighted
