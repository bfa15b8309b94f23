"""Simulated single trials of known models, fitted as the EEG would be."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

import vb_glm
from pipeline.analysis.effects.design import Design
from pipeline.analysis.evidence.covariates import covariate_matrix, models_among
from pipeline.analysis.evidence.designs import Fitter, Level, grid_penalty, usable_levels
from pipeline.analysis.evidence.model_covariates import emptied
from pipeline.analysis.evidence.settings import Fit
from pipeline.analysis.recovery.settings import Recovery
from pipeline.analysis.recovery.verdicts import VerdictPower
from pipeline.analysis.regressors.compute import compute_regressors, regressors_of
from pipeline.analysis.timescale.rates import grid_row
from pipeline.core.errors import InputError
from pipeline.core.models import NULL, Learner, Model, list_models
from pipeline.core.threads import MOST_THREADS, map_subjects
from pipeline.core.trials import Trials

MAX_EVIDENCES = 250_000_000
BLOCK_VALUES = 10_000_000


class Simulated(NamedTuple):
    """The true models, and the fitted ones in `evidence`, start with the null."""

    evidence: np.ndarray
    """(noise level, true model, repeat, subject, fitted model)."""
    correlation: np.ndarray
    """(2, model, model), without the null: of the regressors as they are, and cleared of the covariates."""


def simulate(
    sequences: list[Trials],
    truths: list[Model],
    recovery: Recovery,
    learners: Mapping[str, Learner],
    fit: Fit,
    rng: np.random.Generator,
    verdicts: VerdictPower,
) -> Simulated:
    """y = x + noise, with x the true model's regressor, z-scored over a subject's kept trials.

    A subject keeps their sequence over the repeats. A repeat's noise is shared by all true models and noise
    levels, which spares random numbers and makes the differences between them more precise.
    """
    models, n_subjects = list_models(learners), max(recovery.n_subjects)
    shape = (len(recovery.noise_variance), len(truths), recovery.n_repeats, n_subjects, 1 + len(models))
    if np.prod(shape, dtype=float) > MAX_EVIDENCES:
        raise InputError(
            f"This recovery study needs {np.prod(shape, dtype=float):,.0f} model fits, and the limit is "
            f"{MAX_EVIDENCES:,}. Lower recovery.n_repeats, or list fewer noise levels, subjects or models."
        )
    beyond = models_among(fit.covariates, models)
    usable = [(t, usable_levels(t, fit, None, regressors_of(beyond, learners, t))) for t in sequences]
    if not (usable := [(trials, levels) for trials, levels in usable if levels]):
        raise InputError("No sequence of the recovery study has enough trials for fit.covariates.")
    evidence, gaps, correlations = np.zeros(shape, np.float32), np.zeros(len(models)), []
    spread = np.sqrt(recovery.noise_variance, dtype=np.float32)[:, None, None]

    def prepare(sequence: tuple[Trials, list[Level]]) -> tuple[np.ndarray, list[np.ndarray], Design, Fitter]:
        """All that needs no random numbers, and so can be done side by side."""
        trials, levels = sequence
        regressors = compute_regressors(learners, trials)
        typical = [
            _true_signal(values[..., trials.kept], learners[model.learner], model, recovery.half_life)
            for model, values in regressors.items()
        ]
        signals, cleared = (
            _z_scores(np.transpose(typical), c)
            for c in (None, covariate_matrix(fit.covariates, trials, None, regressors))
        )
        correlation = [each.T @ each / (len(each) - 1) for each in (signals, cleared)]
        signals = np.c_[np.zeros(len(signals)), signals][:, [[NULL, *models].index(m) for m in truths]]
        fitter = Fitter(emptied(regressors, beyond), trials, levels, fit)
        return signals, correlation, verdicts.design(trials, regressors), fitter

    batches = (usable[start : start + MOST_THREADS] for start in range(0, len(usable), MOST_THREADS))
    prepared = (each for batch in batches for each in map_subjects(prepare, batch))
    progress = tqdm(prepared, "Simulating subjects", len(usable), delay=5, mininterval=5)
    for first, (signals, correlation, design, fitter) in enumerate(progress):
        correlations.append(correlation)
        verdicts.add(design, signals, range(first, n_subjects, len(usable)))
        step = max(1, BLOCK_VALUES // (signals.size * len(spread)))
        for subject in range(first, n_subjects, len(usable)):
            for start in range(0, recovery.n_repeats, step):
                block = evidence[:, :, start : start + step, subject, 1:]
                noise = rng.standard_normal((block.shape[2], len(signals)), np.float32).T
                data = signals.astype(np.float32)[:, None, :, None] + spread * noise[:, None, None, :]
                for scan in fitter.scan(data, fit.tau):
                    block += scan.log_bayes_factor.T.reshape(block.shape)
                    if scan.gap is not None:
                        gaps += scan.gap.T.reshape(block.shape)[0, 0].sum(axis=0)
    # The paper's penalty is a mean over a map that is mostly noise, so the null's data give it here.
    evidence[..., 1:] -= grid_penalty(gaps / (n_subjects * recovery.n_repeats), models)
    return Simulated(evidence, np.mean(correlations, axis=0))


def _true_signal(values: np.ndarray, learner: Learner, model: Model, half_life: float) -> np.ndarray:
    """From a model's ([term,] grid, trial); its terms count equally."""
    terms = values[..., grid_row(learner, model, values.shape[-2], half_life), :]
    return terms if terms.ndim == 1 else _z_scores(terms.T, None).sum(axis=1)


def _z_scores(columns: np.ndarray, covariates: np.ndarray | None) -> np.ndarray:
    """Of what the covariates leave of each column; 0 where they leave nothing."""
    left = vb_glm.residualise(columns, covariates)
    spread = left.std(axis=0, ddof=1)
    return left / np.where(spread > 0, spread, 1)
