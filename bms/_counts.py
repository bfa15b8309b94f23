"""What follows once it is known how many subjects use each option: frequencies ~ Dirichlet(1 + counts).

Every method ends in a row for each cell: the options' exceedance, their expected frequency, the omnibus
risk, and the Monte Carlo error.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import gammainc, gammaln, roots_legendre

from bms._compile import kernel
from bms._lanes import LANES, lane_sum, load, spread

# The standard error of an expected frequency at which sampling may stop.
FREQUENCY_ERROR = 0.008


def exceedance_ceiling(n_subjects: int, n_options: int) -> float:
    """The highest exceedance that a group can give: that of an option which every subject certainly uses."""
    if n_subjects < 0 or n_options < 1:
        raise ValueError(
            f"n_subjects must be 0 or more and n_options 1 or more, got {n_subjects}, {n_options}"
        )
    cdf, hazard = gamma_tables(np.array([1.0, 1 + n_subjects]), n_subjects, n_options)
    return min(float(np.sum(hazard[1] * cdf[1] * cdf[0] ** (n_options - 1))), 1.0)


def allowed_error(probability: np.ndarray) -> np.ndarray:
    """The standard error at which sampling stops: 0.012, falling to 0.004 at 0.95 and 0.0016 at 0.99."""
    return np.minimum(0.001 + 0.06 * np.minimum(probability, 1 - probability), 0.012)


@lru_cache(maxsize=16)
def _quadrature(n_subjects: int, n_options: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights that cover the largest of the options' Gamma(1 + count) variables."""
    # The square root of a gamma variable has a standard deviation near 1/2, whatever its shape.
    low, high = max(math.sqrt(n_subjects / n_options + 1) - 3.3, 0), math.sqrt(n_subjects + 1) + 3.3
    nodes, weights = roots_legendre(LANES * math.ceil((high - low) * (3.5 + math.log(n_options)) / LANES))
    roots = low + (nodes + 1) * (high - low) / 2
    return roots**2, weights * (high - low) * roots


def gamma_tables(shapes: np.ndarray, n_subjects: int, n_options: int) -> tuple[np.ndarray, np.ndarray]:
    """Gamma(shape)'s cdf, and its pdf / cdf times the quadrature weight; each (n_shapes, n_nodes)."""
    nodes, weights = _quadrature(n_subjects, n_options)
    shapes = shapes[:, None]
    cdf = gammainc(shapes, nodes)
    mass = weights * np.exp((shapes - 1) * np.log(nodes) - nodes - gammaln(shapes))
    return cdf, np.divide(mass, cdf, out=np.zeros_like(cdf), where=cdf > 0)


@lru_cache(maxsize=4)
def count_tables(n_subjects: int, n_options: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The tables of `add_summary`, with a row for each count."""
    shapes = np.arange(1.0, n_subjects + 2)
    common = gammaln(n_subjects + n_options) - gammaln(n_options) - n_subjects * math.log(n_options)
    return *gamma_tables(shapes, n_subjects, n_options), common / n_options - gammaln(shapes)


@kernel()
def add_summary(
    counts: np.ndarray, cdf: np.ndarray, hazard: np.ndarray, log_density: np.ndarray, sums: np.ndarray
) -> None:
    """For each row of `counts` (n, n_options), add to that of `sums` (n, 2 n_options + 1):

    - each option's exceedance: the integral of pdf_k prod_{l != k} cdf_l, for Gamma(1 + count) variables;
    - the counts themselves;
    - Dirichlet(u | 1 + counts) / Dirichlet(u | 1) at equal frequencies u.
    """
    n_options = counts.shape[1]
    n_parts = cdf.shape[1] // LANES
    for row in range(counts.shape[0]):
        for part in range(n_parts):
            all_below = spread(1.0)
            for k in range(n_options):
                all_below *= load(cdf, counts[row, k] * n_parts + part)
            for k in range(n_options):
                sums[row, k] += lane_sum(all_below * load(hazard, counts[row, k] * n_parts + part))
        log_ratio = 0.0
        for k in range(n_options):
            sums[row, n_options + k] += counts[row, k]
            log_ratio += log_density[counts[row, k]]
        sums[row, 2 * n_options] += math.exp(log_ratio)


def result_rows(summary: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Result rows from the posterior mean (n_cells, 2 n_options + 1) of what `add_summary` adds."""
    exceedance, counts = np.split(summary[:, :-1], 2, axis=1)
    shares = [values / values.sum(axis=1, keepdims=True) for values in (exceedance, 1 + counts)]
    return np.column_stack([*shares, summary[:, -1] / (1 + summary[:, -1]), error])
