"""Which of several models, or families of models, is the most frequent in a population."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from bms import _chains, _variational
from bms._batch import (
    Partition,
    checked_evidence,
    log_option_means,
    map_cells,
    partition,
    relative,
    require_seed,
)
from bms._exact import Enumeration, is_affordable
from bms._importance import sampler_for

Method = Literal["posterior", "variational"]


@dataclass(frozen=True)
class Comparison:
    """Posterior beliefs about the options, for each cell of the batch."""

    options: tuple[Hashable, ...]  # the families' labels, or the models' positions
    expected_frequency: np.ndarray  # (..., n_options)
    exceedance: np.ndarray  # (..., n_options) probability of being the most frequent
    protected_exceedance: np.ndarray  # (..., n_options) the same, allowing that all may be equally frequent
    omnibus_risk: np.ndarray  # (...) probability that all are equally frequent
    fixed_effects: np.ndarray  # (..., n_options) probability if all subjects use one and the same model
    monte_carlo_error: np.ndarray  # (...) largest standard error of exceedance and risk; 0 if not sampled
    alpha: np.ndarray | None = None  # (..., n_options) the variational method's Dirichlet posterior


def compare(
    log_evidence: ArrayLike,
    *,
    families: Iterable[Hashable] | None = None,
    method: Method = "posterior",
    seed: int = 0,
) -> Comparison:
    """Compare models across subjects, each of whom may use a different one.

    The models' frequencies have a Dirichlet prior of 1 / (the size of the model's family), so every option
    is equally likely beforehand.

    Parameters
    ----------
    log_evidence : (..., n_subjects, n_models)
        The leading axes are cells, each compared on its own.
    families
        One label for each model. The options are the labels in order of first appearance, or else the models.
    method
        "posterior" is exact for small problems and samples larger ones, until the standard error is under
        0.012 (0.004 at an exceedance of 0.95, 0.002 at 0.99) or 400,000 sweeps are spent. "variational" is
        SPM's approximation, which is overconfident on weak evidence and is not valid for families.
    seed
        Fixes the result, whatever the number of threads and the other cells in the batch.
    """
    values = checked_evidence(log_evidence)
    n_subjects, n_models = values.shape[-2:]
    options = partition(families, n_models, "families", "model")
    n_options = len(options.labels)
    if method not in get_args(Method):
        raise ValueError(f"method must be one of {get_args(Method)}, got {method!r}")
    if method == "variational" and n_options < n_models:
        raise ValueError("method='variational' is not valid for families of several models; use 'posterior'")
    solve = (
        _variational.approximate if method == "variational" else posterior_solver(n_subjects, options, seed)
    )
    rows = map_cells(lambda block: solve_block(block, options, solve), values)
    return as_comparison(rows, options, n_subjects + n_options if method == "variational" else None)


def posterior_solver(n_subjects: int, options: Partition, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    """The cheapest way from likelihoods (n_cells, n_subjects, n_models) to result rows."""
    require_seed(seed)
    if is_affordable(n_subjects, len(options.part_of)):
        return Enumeration(n_subjects, options)
    from_prior = sampler_for(tuple(options.part_of.tolist()), seed)

    def solve(likelihood: np.ndarray) -> np.ndarray:
        rows = from_prior(likelihood)
        strong = np.isnan(rows[:, 0])
        if strong.any():
            rows[strong] = _chains.sample(likelihood[strong], options, seed)
        return rows

    return solve


def solve_block(
    block: np.ndarray, options: Partition, solve: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The fixed-effects posterior, then the result rows, for log evidence (n_cells, n_subjects, n_models)."""
    log_likelihood = relative(block)
    fixed = np.exp(relative(log_option_means(np.einsum("cik->ck", log_likelihood), options)))
    return np.hstack([fixed / fixed.sum(axis=1, keepdims=True), solve(np.exp(log_likelihood))])


def as_comparison(rows: np.ndarray, options: Partition, total_alpha: int | None = None) -> Comparison:
    """Name the columns that `solve_block` gives."""
    fixed, exceedance, frequency = np.split(rows[..., :-2], 3, axis=-1)
    risk = rows[..., -2]
    return Comparison(
        options=options.labels,
        expected_frequency=frequency,
        exceedance=exceedance,
        protected_exceedance=exceedance + risk[..., None] * (1 / len(options.labels) - exceedance),
        omnibus_risk=risk,
        fixed_effects=fixed,
        monte_carlo_error=rows[..., -1],
        alpha=None if total_alpha is None else frequency * total_alpha,
    )
