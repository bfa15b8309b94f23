"""How often a planned study reaches each verdict."""

from collections.abc import Mapping

import numpy as np

from pipeline.analysis.effects.design import Design
from pipeline.analysis.effects.explanations import VERDICTS
from pipeline.analysis.evidence.settings import Fit
from pipeline.analysis.recovery.settings import Recovery
from pipeline.core.models import Learner, Model
from pipeline.core.trials import Trials

NULL_DRAWS = 2000


class VerdictPower:
    """Sums subjects' z-values, as the test of each verdict does on an effect's trial scores.

    The noise is white and its size is known, so the threshold is drawn from the distribution that flipping
    signs would estimate.
    """

    def __init__(self, recovery: Recovery, learners: Mapping[str, Learner], fit: Fit, seed: int):
        self.recovery, self.learners, self.fit = recovery, learners, fit
        self.rng, self.sizes = np.random.default_rng([seed, 1]), np.unique(recovery.n_subjects)
        self.sums: list[np.ndarray] = []
        """For each verdict, (group size, noise level, true model, repeat, probe)."""
        self.covariances: list[np.ndarray] = []

    def design(self, trials: Trials, regressors: dict[Model, np.ndarray]) -> Design:
        """A sequence's, with the slow part of `add` already done."""
        design = Design(trials, None, self.learners, self.fit, regressors)
        for verdict in range(len(VERDICTS)):
            design.cleared(verdict)
        return design

    def add(self, design: Design, signals: np.ndarray, subjects: range) -> None:
        """The `subjects` who have this sequence, given each true model's `signals` (trial, model)."""
        spread = np.sqrt(self.recovery.noise_variance, dtype=np.float32)[:, None, None, None]
        for subject in subjects:
            noise = self.rng.standard_normal((self.recovery.n_repeats, len(signals)), np.float32)
            for verdict in range(len(VERDICTS)):
                probes, left = design.cleared(verdict), design.clear(signals.T.astype(np.float32), verdict)
                unexplained = np.sum(left**2, axis=1)[:, None, None] / max(design.freedom(verdict), 1)
                z = ((left @ probes.T)[:, None] + spread * (noise @ probes.T)) / np.sqrt(
                    spread**2 + unexplained
                )
                if len(self.sums) == verdict:
                    self.sums.append(np.zeros((len(self.sizes), *z.shape), np.float32))
                    self.covariances.append(np.zeros((len(self.sizes), len(probes), len(probes))))
                # Each subject is added to the smallest group that has them; `power` accumulates.
                smallest = np.searchsorted(self.sizes, subject, side="right")
                self.sums[verdict][smallest] += z
                self.covariances[verdict][smallest] += probes @ probes.T

    def power(self, alpha: float) -> np.ndarray:
        """(group size, noise level, true model, verdict): the share of studies that reach or pass it."""
        passed = []
        for sums, covariances in zip(self.sums, self.covariances, strict=True):
            variance, vectors = np.linalg.eigh(covariances.cumsum(axis=0))
            draws = (
                vectors
                * np.sqrt(np.maximum(variance, 0))[:, None]
                @ self.rng.standard_normal((sums.shape[-1], NULL_DRAWS))
            )
            thresholds = np.quantile(np.abs(draws).max(axis=1), 1 - alpha, axis=1)
            passed.append(np.abs(sums.cumsum(axis=0)).max(axis=-1) > thresholds[:, None, None, None])
        return np.logical_and.accumulate(np.stack(passed, axis=-1), axis=-1).mean(axis=-2)
