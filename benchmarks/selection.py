"""`bms.compare` beside SPM's Gibbs scheme and groupBMC, on evidence from simulated data."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numba
import numpy as np
from groupBMC.groupBMC import GroupBMC

import bms
import learners
import vb_glm
from benchmarks.evidence import STATISTICS, dirichlet_regressors, readouts, simulated_runs
from benchmarks.timing import Row, best_time

CLASSES = np.repeat(["null", "DC", "HMM", "rivals"], [1, 12, 12, 4])


def simulated_map(n_cells: int, n_subjects: int) -> np.ndarray:
    """Log Bayes factors (n_cells, n_subjects, 29) as in `CLASSES`; every tenth cell has an effect."""
    rng = np.random.default_rng(0)
    (run,) = simulated_runs(1, 800)
    kept = run != 2
    dirichlet = dirichlet_regressors([run])[..., kept]
    hidden = [
        x for s in STATISTICS for x in readouts(learners.hidden_markov(run[kept], statistic=s, n_symbols=2))
    ]
    rivals = [
        learners.change(run),
        learners.train_length(run),
        learners.adaptation(run, tau=learners.TAU_GRID),
        learners.habituation(run, decay=learners.HABITUATION_GRID),
    ]
    models = [*dirichlet, *(x[None] for x in hidden), *(np.atleast_2d(x)[:, kept] for x in rivals)]
    data = rng.standard_normal((kept.sum(), n_cells, n_subjects), dtype=np.float32)
    for cell in range(0, n_cells, 10):
        effect = dirichlet[rng.integers(12), 50]
        data[:, cell] += (effect / effect.std() * rng.uniform(0.02, 0.12))[:, None]
    evidence = vb_glm.scan(models, data.reshape(len(data), -1)).log_bayes_factor
    return np.pad(evidence.T, ((0, 0), (1, 0))).reshape(n_cells, n_subjects, -1)


@numba.njit(nogil=True)
def spm_gibbs(log_evidence: np.ndarray, prior: np.ndarray, n_sweeps: int = 20_000) -> np.ndarray:
    """SPM's scheme: draw the frequencies given the subjects' models, then the reverse."""
    n_subjects, n_models = log_evidence.shape
    likelihood = np.exp(log_evidence)
    counts, running, samples = np.zeros(n_models), np.empty(n_models), np.empty((n_sweeps, n_models))
    for frequency in samples:
        for k in range(n_models):
            frequency[k] = np.random.gamma(prior[k] + counts[k], 1.0)  # noqa: NPY002
        frequency /= frequency.sum()
        counts[:] = 0
        for i in range(n_subjects):
            total = 0.0
            for k in range(n_models):
                total += likelihood[i, k] * frequency[k]
                running[k] = total
            threshold, k = np.random.random() * total, 0  # noqa: NPY002
            while running[k] < threshold:
                k += 1
            counts[k] += 1
    return samples


def measure() -> Iterator[Row]:
    n_threads = numba.get_num_threads()
    evidence = simulated_map(1500, 40)

    def per_cell(cells: np.ndarray, **options: object) -> float:
        return best_time(partial(bms.compare, cells, **options), repeats=2) / len(cells)

    prior, few = np.repeat([1, 1 / 12], [1, 24]), evidence[: 10 * n_threads, :, :25].astype(float)
    with ThreadPoolExecutor(n_threads) as pool:
        gibbs = best_time(lambda: list(pool.map(partial(spm_gibbs, prior=prior), few)), repeats=2) / len(few)
    error = bms.compare(evidence[..., :25], families=CLASSES[:25]).monte_carlo_error
    yield Row(
        "family BMS, one cell: 40 subjects, 1 + 12 + 12 models",
        per_cell(evidence[..., :25], families=CLASSES[:25]),
        "SPM's Gibbs scheme in numba, 20,000 sweeps",
        gibbs,
        f"Monte Carlo error: RMS {np.sqrt(np.mean(error**2)):.3f}, largest {error.max():.3f}",
    )

    models = np.tile(evidence[..., 7:10], (15, 1, 1))
    peer = best_time(
        lambda: [GroupBMC(cell.T.astype(float)).get_result() for cell in models[:100]], repeats=2
    )
    for method in ("posterior", "variational"):
        yield Row(
            f"model BMS ({method}), one cell: 40 subjects, 3 models",
            per_cell(models, method=method),
            "groupBMC",
            peer / 100 / n_threads,
            "groupBMC runs on one thread, so its time is divided by the number of threads",
        )

    crowd = evidence[:1000].reshape(10, 10, 10, 40, -1).swapaxes(1, 2).reshape(100, 400, -1)
    for case, cells, families in [
        ("40 subjects, 1 + 12 + 12 + 4 models", evidence, CLASSES),
        ("40 subjects, 3 + 3 models", evidence[..., 7:13], np.repeat([0, 1], 3)),
        ("40 subjects, 3 + 3 + 3 models", evidence[..., 1:10], np.repeat([0, 1, 2], 3)),
        ("40 subjects, 3 + 3 + 6 models", evidence[..., 1:13], np.repeat([0, 1, 2], [3, 3, 6])),
        ("40 subjects, 5 families of 5", evidence[:500, :, :25], np.repeat(range(5), 5)),
        ("40 subjects, 10 models", evidence[:500, :, :10], None),
        ("3 subjects, 1 + 12 + 12 + 4 models", evidence[:, :3], CLASSES),
        ("400 subjects, 1 + 12 + 12 + 4 models", crowd, CLASSES),
        ("400 subjects, 3 models", crowd[..., 7:10], None),
    ]:
        yield Row(f"BMS, one cell: {case}", per_cell(cells, families=families))
