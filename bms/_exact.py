"""The exact posterior, by enumerating how many subjects use each model."""

import math
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import gammaln

from bms._batch import Partition
from bms._compile import kernel
from bms._counts import add_summary, count_tables, result_rows
from bms._lanes import LANES, aligned_zeros, load, spread, store


def is_affordable(n_subjects: int, n_models: int) -> bool:
    """Whether enumeration costs no more than sampling a hard cell, and stays in the range of a double."""
    return (
        n_subjects * math.log(n_models) < 580
        and math.comb(n_subjects + n_models - 1, n_subjects) <= 50_000
        and n_models * math.comb(n_subjects + n_models, n_subjects) <= 4_000_000
    )


class Enumeration:
    """Every way to share `n_subjects` among the models, with its prior weight and its consequences."""

    def __init__(self, n_subjects: int, options: Partition) -> None:
        n_models, n_options, prior = len(options.part_of), len(options.labels), options.share
        counts, self._parents = _count_vectors(n_subjects, n_models)
        self._reached = np.array([math.comb(i + n_models, i + 1) for i in range(n_subjects)])
        log_weight = (gammaln(prior + counts) - gammaln(prior)).sum(axis=1)
        log_weight += gammaln(n_options) - gammaln(n_options + n_subjects)
        summary = np.zeros((len(counts), 2 * n_options + 1))
        option_counts = counts @ np.eye(n_options, dtype=np.int64)[options.part_of]
        add_summary(option_counts, *count_tables(n_subjects, n_options), summary)
        self._values = np.column_stack([summary, np.ones(len(counts))]) * np.exp(log_weight)[:, None]

    def __call__(self, likelihood: np.ndarray) -> np.ndarray:
        """Result rows for `likelihood` (n_cells, n_subjects, n_models), whose largest in each row is 1."""
        sums = self._sums(likelihood)
        return result_rows(sums[:, :-1] / sums[:, -1:], np.zeros(len(sums)))

    def log_evidence(self, likelihood: np.ndarray) -> np.ndarray:
        """The log probability (n_cells,) of all subjects' data."""
        return np.log(self._sums(likelihood)[:, -1])

    def _sums(self, likelihood: np.ndarray) -> np.ndarray:
        sums = np.empty((len(likelihood), self._values.shape[1]))
        shapes = likelihood.shape[1:], (len(self._values) + 1,), self._values.shape[1:]
        scratch = (aligned_zeros(shape, np.float64) for shape in shapes)
        _expand(likelihood, self._parents, self._reached, self._values, *scratch, sums)
        return sums


def _count_vectors(n_subjects: int, n_models: int) -> tuple[np.ndarray, np.ndarray]:
    """All counts (n_states, n_models), and the state with one fewer of each model but the last.

    States are ranked by their running totals in the combinatorial number system. The last model takes
    whoever is left, so the states of fewer subjects come first. A missing parent is numbered n_states.
    """
    totals = np.array(list(combinations_with_replacement(range(n_subjects + 1), n_models - 1)), np.int64)
    places = np.arange(n_models - 1)
    value = np.array([[math.comb(t + j, j + 1) for j in range(n_models)] for t in range(n_subjects + 1)])
    totals = totals[np.argsort(value[totals, places].sum(axis=1))]
    counts = np.diff(totals, axis=1, prepend=0, append=n_subjects)
    step = np.cumsum((value[totals, places] - value[totals - 1, places])[:, ::-1], axis=1)[:, ::-1]
    parents = np.where(counts[:, :-1] > 0, np.arange(len(counts))[:, None] - step, len(counts))
    return counts, np.ascontiguousarray(parents, np.uint32)


@kernel()
def _expand(
    likelihood: np.ndarray,
    parents: np.ndarray,
    reached: np.ndarray,
    values: np.ndarray,
    factors: np.ndarray,
    coefficients: np.ndarray,
    totals: np.ndarray,
    sums: np.ndarray,
) -> None:
    """sums[cell] = sum_n c_n values[n], where prod_i sum_k likelihood[cell, i, k] x_k = sum_n c_n x^n.

    Each lane is a cell. `factors`, `coefficients` and `totals` are scratch space.
    """
    n_cells, n_subjects, n_models = likelihood.shape
    n_states, n_values = values.shape
    last = n_models - 1
    for start in range(0, n_cells, LANES):
        width = min(LANES, n_cells - start)
        for lane in range(width):
            for i in range(n_subjects):
                for k in range(n_models):
                    factors[i, k, lane] = likelihood[start + lane, i, k]
        for state in range(n_states):
            store(coefficients, state, state == 0)
        for i in range(n_subjects):
            unchanged = load(factors, i * n_models + last)
            for state in range(reached[i] - 1, -1, -1):
                # The floor is far below anything that counts, and keeps slow subnormal numbers out.
                coefficient = load(coefficients, state) * unchanged + 1e-290
                for k in range(last):
                    coefficient += load(coefficients, parents[state, k]) * load(factors, i * n_models + k)
                store(coefficients, state, coefficient)
        for column in range(n_values):
            total = spread(0.0)
            for state in range(n_states):
                total += load(coefficients, state) * values[state, column]
            store(totals, column, total)
            for lane in range(width):
                sums[start + lane, column] = totals[column, lane]
