"""Whether groups of subjects, or conditions within subjects, use the same models (Rigoux et al. 2014).

Both questions are about options. A family counts as one model, whose evidence is the mean of its members',
so a change of model within a family is no difference.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from bms._batch import checked_evidence, log_option_means, map_cells, partition, relative, require_seed
from bms._compare import Comparison, as_comparison, posterior_solver, solve_block
from bms._compile import kernel
from bms._exact import Enumeration, is_affordable

MOST_COMBINATIONS = 1024
PARTICLES = 2048
REPEATS = 8


@dataclass(frozen=True)
class GroupComparison:
    """For each cell of the batch, whether the groups have the same frequencies of the options."""

    groups: tuple[Hashable, ...]
    same: np.ndarray  # (...) posterior probability, from a prior of 1/2
    monte_carlo_error: np.ndarray  # (...) its standard error; 0 if not sampled


def compare_groups(
    log_evidence: ArrayLike,
    groups: Iterable[Hashable],
    *,
    families: Iterable[Hashable] | None = None,
    seed: int = 0,
) -> GroupComparison:
    """Weigh one set of frequencies for all subjects against a separate set for each group.

    `log_evidence` is (..., n_subjects, n_models), and `groups` has one label for each subject. `families` and
    `seed` are as in `compare`, but a family's evidence in a subject is the mean of its models'.
    """
    values = checked_evidence(log_evidence)
    n_subjects, n_models = values.shape[-2:]
    options = partition(families, n_models, "families", "model")
    parts = partition(groups, n_subjects, "groups", "subject")
    if len(parts.labels) < 2:
        raise ValueError(f"groups must have 2 or more different labels, got {parts.labels}")
    require_seed(seed)
    rng = np.random.default_rng(seed)
    members = [np.arange(n_subjects), *(np.flatnonzero(parts.part_of == g) for g in range(len(parts.labels)))]
    estimators = [_evidence_estimator(subjects, len(options.labels), rng) for subjects in members]

    def solve(block: np.ndarray) -> np.ndarray:
        likelihood = np.exp(relative(log_option_means(block, options)))
        logs, variances = zip(*(estimate(likelihood) for estimate in estimators), strict=True)
        same = expit(logs[0] - sum(logs[1:]))
        return np.column_stack([same, same * (1 - same) * np.sqrt(sum(variances))])

    rows = map_cells(solve, values)
    return GroupComparison(parts.labels, rows[..., 0], rows[..., 1])


def compare_conditions(
    log_evidence: ArrayLike, *, families: Iterable[Hashable] | None = None, seed: int = 0
) -> Comparison:
    """Compare the options "same" (a subject uses one model in every condition) and "different".

    `log_evidence` is (..., n_conditions, n_subjects, n_models). Each combination of one option for each
    condition counts as a model, and these form the two families. `families` and `seed` are as in `compare`,
    but a family's evidence in a subject and condition is the mean of its models'.
    """
    values = checked_evidence(log_evidence, ("condition", "subject", "model"))
    n_conditions, n_subjects, n_models = values.shape[-3:]
    options = partition(families, n_models, "families", "model")
    n_options = len(options.labels)
    if min(n_conditions, n_options) < 2 or n_options**n_conditions > MOST_COMBINATIONS:
        raise ValueError(
            f"log_evidence must have 2 or more conditions and options, which combine in {MOST_COMBINATIONS} "
            f"ways at most, got {n_conditions} conditions and {n_options} options"
        )
    combinations = np.array(list(product(range(n_options), repeat=n_conditions)))
    labels = ["same" if len(set(combination)) == 1 else "different" for combination in combinations]
    kinds = partition(labels, len(labels), "families", "model")
    solver = posterior_solver(n_subjects, kinds, seed)

    def solve(block: np.ndarray) -> np.ndarray:
        by_option = log_option_means(block, options)
        joint = np.sum([by_option[:, c][..., chosen] for c, chosen in enumerate(combinations.T)], axis=0)
        return solve_block(joint, kinds, solver)

    return as_comparison(map_cells(solve, values, n_axes=3, growth=len(labels) // n_options), kinds)


def _evidence_estimator(
    subjects: np.ndarray, n_options: int, rng: np.random.Generator
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """A function from likelihoods to the log evidence (n_cells,) of `subjects`, and its sampling variance."""
    if is_affordable(len(subjects), n_options):
        exact = Enumeration(len(subjects), partition(None, n_options, "families", "model"))
        return lambda block: (exact.log_evidence(block.take(subjects, axis=1)), np.zeros(len(block)))
    # In the given order, unlike groups would follow one another, and lead the particles astray.
    orders = rng.permuted(np.tile(subjects, (REPEATS, 1)), axis=1)
    offsets = rng.random(orders.shape)

    def estimate(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logs = np.array(
            [[_filter(cell[o], u) for o, u in zip(orders, offsets, strict=True)] for cell in block]
        )
        logs = logs.reshape(-1, REPEATS)
        return np.logaddexp.reduce(logs, axis=1) - np.log(REPEATS), logs.var(axis=1, ddof=1) / REPEATS

    return estimate


@kernel()
def _filter(likelihood: np.ndarray, offsets: np.ndarray) -> float:
    """A particle filter's estimate of the log evidence, the sum over subjects i of

    log E[sum_k likelihood[i, k] (1 + n_k) / (n_options + i)], n being the counts of the subjects before i.

    Pairs of a particle and an option are resampled systematically, from `offsets` (n_subjects,) in [0, 1).
    """
    n_subjects, n_options = likelihood.shape
    alpha, following = np.ones((PARTICLES, n_options)), np.ones((PARTICLES, n_options))
    log_evidence = 0.0
    for i in range(n_subjects):
        total = 0.0
        for particle in range(PARTICLES):
            for k in range(n_options):
                total += alpha[particle, k] * likelihood[i, k]
        step = total / PARTICLES
        log_evidence += np.log(step / (n_options + i))
        running, filled = 0.0, 0
        for k in range(n_options):
            for particle in range(PARTICLES):
                running += alpha[particle, k] * likelihood[i, k]
                while filled < PARTICLES and (filled + offsets[i]) * step < running:
                    for other in range(n_options):
                        following[filled, other] = alpha[particle, other] + (other == k)
                    filled += 1
        alpha, following = following, alpha
    return log_evidence
