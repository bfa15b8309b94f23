"""Collapsed Gibbs sampling of the subjects' models, for cells whose evidence is too strong for the prior.

A cell runs `LANES` chains, which start with all subjects on one model, a different one for each chain. The
error comes from the spread between the chains, so a chain that is slow to leave its mode prolongs the run.
"""

import numpy as np

from bms._batch import Partition
from bms._compile import kernel
from bms._counts import add_summary, allowed_error, count_tables, result_rows
from bms._lanes import LANES, aligned_zeros, load, spread, store

SWEEPS_PER_RECORD = 4
# Records in each stage of a run, about a million sweeps over all chains. Cells can stop after the third.
STAGES = tuple(round(12 * 1.3**stage) for stage in range(21))


def sample(likelihood: np.ndarray, options: Partition, seed: int) -> np.ndarray:
    """Result rows for `likelihood` (n_cells, n_subjects, n_models), whose largest in each row is 1."""
    n_cells, n_subjects, n_models = likelihood.shape
    n_options = len(options.labels)
    single = np.where(likelihood > 1e-30, likelihood, 0).astype(np.float32)
    prior, tables = options.share.astype(np.float32), count_tables(n_subjects, n_options)
    best_first = np.argsort(-np.log(likelihood + 1e-30).sum(axis=1), axis=1, kind="stable")
    assigned = aligned_zeros((n_cells, n_subjects), np.float32)
    assigned[:] = best_first[:, None, np.arange(LANES) % n_models]
    scratch = [aligned_zeros((n,), np.float32) for n in (n_subjects, n_models, n_models)]
    counts = np.empty((LANES, n_options), np.int64)

    results = np.empty((n_cells, 2 * n_options + 2))
    cells = np.arange(n_cells)
    history: list[np.ndarray] = []
    keys = np.random.SeedSequence(seed).generate_state(len(STAGES), np.uint64)
    for stage, (n_records, key) in enumerate(zip(STAGES, keys, strict=True)):
        sums = np.zeros((len(cells), LANES, 2 * n_options + 1))
        _run(single, cells, prior, options.index, key, n_records, assigned, *scratch, counts, *tables, sums)
        history.append(sums)
        if stage < 2:
            continue
        first = max(1, stage - 6)  # the first sixth or so of a run is warm-up
        rows, done = _estimate(np.sum(history[first:], axis=0) / sum(STAGES[first : stage + 1]))
        results[cells] = rows
        cells, history = cells[~done], [past[~done] for past in history]
        if not cells.size:
            break
    return results


def _estimate(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Result rows from the chains' means (n_cells, LANES, 2 n_options + 1), and which are precise enough."""
    n_options = chains.shape[2] // 2
    mean, error = chains.mean(axis=1), chains.std(axis=1, ddof=1) / np.sqrt(LANES)
    exceedance_error = error[:, :n_options].max(axis=1)
    frequency_error = error[:, n_options:-1].max(axis=1) / (1 + mean[:, n_options:-1]).sum(axis=1)
    risk_error = error[:, -1] / (1 + mean[:, -1]) ** 2
    rows = result_rows(mean, np.maximum(exceedance_error, risk_error))
    return rows, (
        (exceedance_error <= allowed_error(rows[:, :n_options].max(axis=1)))
        & (risk_error <= allowed_error(rows[:, -2]))
        & (frequency_error <= 0.005)
    )


@kernel()
def _fill_uniform(state: np.uint64, out: np.ndarray) -> np.uint64:
    """Fill `out` (n, LANES) with numbers in (0, 1] from SplitMix64 (Steele et al. 2014); return its new state."""
    for row in range(len(out)):
        for lane in range(LANES):
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            out[row, lane] = np.float32(np.int32(bits >> np.uint64(40)) + 1) * np.float32(2.0**-24)
    return state


@kernel()
def _run(
    likelihood: np.ndarray,
    cells: np.ndarray,
    prior: np.ndarray,
    option_of: np.ndarray,
    key: np.uint64,
    n_records: int,
    assigned: np.ndarray,
    uniform: np.ndarray,
    users: np.ndarray,
    running: np.ndarray,
    counts: np.ndarray,
    cdf: np.ndarray,
    hazard: np.ndarray,
    log_density: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Advance the chains `assigned` (n_cells, n_subjects, LANES), adding records to `sums` (len(cells), ...).

    In a sweep, each subject i in turn takes model k with weight likelihood[i, k] (prior[k] + the others on k).
    Each lane is a chain. `uniform`, `users`, `running` and `counts` are scratch space.
    """
    _, n_subjects, n_models = likelihood.shape
    zero = spread(np.float32(0))
    for position in range(len(cells)):
        cell, state = cells[position], key
        for k in range(n_models):
            total = zero
            for i in range(n_subjects):
                total += load(assigned, cell * n_subjects + i) == k
            store(users, k, total)
        for sweep in range(1, n_records * SWEEPS_PER_RECORD + 1):
            state = _fill_uniform(state, uniform)
            for i in range(n_subjects):
                old, total, model = load(assigned, cell * n_subjects + i), zero, zero
                for k in range(n_models):
                    others = load(users, k) - (old == model)
                    store(users, k, others)
                    total += (others + prior[k]) * likelihood[cell, i, k]
                    store(running, k, total)
                    model += 1
                threshold, new, earlier = total * load(uniform, i), zero, zero + 1
                for k in range(n_models):
                    later = load(running, k) < threshold
                    store(users, k, load(users, k) + (earlier - later))
                    new += later
                    earlier = later
                store(assigned, cell * n_subjects + i, new)
            if sweep % SWEEPS_PER_RECORD == 0:
                for lane in range(LANES):
                    for option in range(counts.shape[1]):
                        counts[lane, option] = 0
                for k in range(n_models):
                    for lane in range(LANES):
                        counts[lane, option_of[k]] += np.int64(users[k, lane])
                add_summary(counts, cdf, hazard, log_density, sums[position])
