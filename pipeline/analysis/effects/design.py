"""What a subject's stimulus sequence contributes to the analysis of effects."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

import vb_glm
from pipeline.analysis.effects.explanations import adaptation, change_detector, changes
from pipeline.analysis.evidence.covariates import Span, covariate_matrix, indicators, models_among
from pipeline.analysis.evidence.overlap import Overlap
from pipeline.analysis.evidence.settings import NUISANCE, Fit
from pipeline.analysis.regressors.compute import compute_regressors, only_model
from pipeline.analysis.regressors.settings import Rivals
from pipeline.analysis.timescale.rates import forgetting_rates
from pipeline.core.models import Learner, Model, list_models
from pipeline.core.threads import unlocked_property
from pipeline.core.trials import Trials

SEARCHED_HALF_LIVES = np.array([1, 2, 4, 8, 16, 40, 100, np.inf])
SEARCHED_VALUES = 12
"""Of any other grid."""
LEAST_LEFT = (0.003, 0.02, 0.02)
"""For each verdict, the share of a regressor that its covariates must leave; less is only their misfit."""
LEAST_FREEDOM = 10


class Probe(NamedTuple):
    """One regressor of the search: a term of a model, at one row of its grid."""

    model: Model
    term: int
    row: int


def with_rivals(learners: Mapping[str, Learner]) -> dict[str, Learner]:
    """The configured learners and the standard rivals, which a claim must beat whatever the config lists."""
    standard = Rivals(model="rivals").readouts
    listed = {model.readout for model in list_models(learners) if learners[model.learner].is_rival}
    if not (missing := [readout for readout in standard if readout not in listed]):
        return dict(learners)
    name = "rivals"
    while name in learners:
        name = f"other_{name}"
    return {**learners, name: Rivals(model="rivals", readouts=missing)}


class Design:
    """A subject's regressors and covariates over the kept trials. Verdicts are numbered from 0.

    `regressors` are any that `compute_regressors` has given already.
    """

    def __init__(
        self,
        trials: Trials,
        span_s: Span,
        learners: Mapping[str, Learner],
        fit: Fit,
        regressors: Mapping[Model, np.ndarray] | None = None,
    ):
        self.trials, self.fit, self.learners = trials, fit, with_rivals(learners)
        self.span_s = span_s
        self.overlap = Overlap(self.trials, self.span_s)
        self.models = [model for model in list_models(self.learners) if not self._is_drift(model)]
        self.kept = np.flatnonzero(self.trials.kept)
        self._regressors = dict(regressors or {})
        self._bases: list[np.ndarray] = []
        self._cleared: dict[int, np.ndarray] = {}

    def _is_drift(self, model: Model) -> bool:
        return self.learners[model.learner].is_rival and model.readout == "habituation"

    def regressor(self, model: Model) -> np.ndarray:
        """(term, grid, presented trial)."""
        if model not in self._regressors:
            self._regressors |= compute_regressors(only_model(model, self.learners), self.trials)
        values = self._regressors[model]
        return values.reshape(-1, *values.shape[-2:])

    def regressors(self) -> dict[Model, np.ndarray]:
        missing = {m.learner: self.learners[m.learner] for m in self.models if m not in self._regressors}
        self._regressors |= compute_regressors(missing, self.trials)
        return {model: self.regressor(model) for model in self.models}

    @property
    def n_bytes(self) -> int:
        """About what it holds in the end. The three bases together are some six times the first."""
        regressors = sum(values.nbytes for values in self.regressors().values())
        return regressors + 6 * self.basis(0).nbytes + 4 * self.cleared(0).nbytes

    def basis(self, verdict: int) -> np.ndarray:
        """(trial, rank): orthonormal columns that span what a verdict goes beyond."""
        while (step := len(self._bases)) <= verdict:
            if step == 0:
                named = models_among(self.fit.covariates, list_models(self.learners))
                beyond = {model: self.regressor(model) for model in named}
                columns = covariate_matrix(
                    [*NUISANCE, *self.fit.covariates], self.trials, self.span_s, beyond
                )
                if self.fit.separately_by:
                    columns = np.c_[columns, indicators(self.trials.text(self.fit.separately_by)[self.kept])]
            else:
                added = (change_detector, adaptation)[step - 1](self.trials, self.overlap)
                columns = added[self.kept]
            earlier = self._bases[-1] if step else None
            self._bases.append(vb_glm.covariate_basis(columns, len(self.kept), extending=earlier))
        return self._bases[verdict]

    def freedom(self, verdict: int) -> int:
        return len(self.kept) - self.basis(verdict).shape[1]

    def clear(self, rows: np.ndarray, verdict: int) -> np.ndarray:
        """`rows` (..., trial) less their fit by a verdict's covariates."""
        basis = self.basis(verdict).astype(rows.dtype, copy=False)
        return rows - (rows @ basis) @ basis.T

    @unlocked_property
    def change(self) -> np.ndarray:
        """(part, trial): a response to change and its fading, cleared and orthonormal."""
        changed = changes(self.trials)[:, None]
        parts = np.c_[changed, self.overlap.fading(changed)][self.kept].T
        return _orthogonal(self.unit_rows(parts[:, None])[0])[:, 0]

    def guides(self) -> np.ndarray:
        """(guide, trial), of unit length: the mean response, its fading, and what rarer stimuli add to it.

        They lie among the covariates, so their noise is not that of any effect.
        """
        symbol, basis = self.trials.symbol[self.kept], self.basis(0)
        fading = vb_glm.residualise(-np.log(self.trials.trial[self.kept, None]), indicators(symbol))[:, 0]
        rare = symbol != np.bincount(symbol).argmax()
        rows = np.array([np.ones(len(symbol)), fading, rare - rare.mean()])
        return _scaled(rows @ basis @ basis.T, 1e-6)[0]

    def unit_rows(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`rows` (..., trial) cleared of the nuisance and of unit length; and the share left of each."""
        centred = rows - (mean := rows.mean(axis=-1))[..., None]
        total = np.einsum("...t,...t->...", centred, centred)
        # Rounding leaves a trace of a constant, which must not pass for variation.
        total = np.where(total > 1e-24 * rows.shape[-1] * mean**2, total, np.inf)
        centred *= total[..., None] ** -0.5
        cleared = self.clear(centred.astype(np.float32), 0)
        return _scaled(cleared, LEAST_LEFT[0])

    @unlocked_property
    def probes(self) -> list[Probe]:
        """Few enough regressors to search with, which still resemble every value of every grid."""
        probes = []
        for model, values in self.regressors().items():
            probes += [
                Probe(model, term, row) for term in range(len(values)) for row in self.searched_rows(model)
            ]
        return probes

    def searched_rows(self, model: Model) -> list[int]:
        if (tau := forgetting_rates(self.learners[model.learner], model)) is not None:
            rows = np.abs(tau - np.log(2) / SEARCHED_HALF_LIVES[:, None]).argmin(axis=1)
        else:
            rows = np.linspace(0, self.regressor(model).shape[1] - 1, SEARCHED_VALUES).round().astype(int)
        return np.unique(rows).tolist()

    @unlocked_property
    def _unit_probes(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.array([self.regressor(model)[term, row] for model, term, row in self.probes])
        return self.unit_rows(rows[:, self.kept])

    @property
    def variance_left(self) -> np.ndarray:
        """(probe,): the share that the nuisance leaves."""
        return self._unit_probes[1]

    def cleared(self, verdict: int) -> np.ndarray:
        """(probe, trial): what a verdict tests, of unit length; zero where a probe cannot speak to it."""
        if verdict not in self._cleared:
            unit = self._unit_probes[0]
            if verdict:
                unit = _scaled(self.clear(unit, verdict), LEAST_LEFT[verdict])[0]
            if verdict == 2:
                unit[[self.is_adaptation(probe) for probe in self.probes]] = 0
            self._cleared[verdict] = unit * (self.freedom(verdict) >= LEAST_FREEDOM)
        return self._cleared[verdict]

    def is_adaptation(self, probe: Probe) -> bool:
        """Rivals, and plain functions of a leaky estimate of frequency: adaptation by another name."""
        model = probe.model
        return self.learners[model.learner].is_rival or (
            model.statistic == "SP" and model.terms[probe.term] not in ("BS", "CS")
        )

    def terms(self, model: Model) -> np.ndarray:
        """(term, grid, trial), as `unit_rows`; later terms are cleared of earlier ones."""
        return _orthogonal(self.unit_rows(self.regressor(model).take(self.kept, axis=-1))[0])


def _orthogonal(unit: np.ndarray) -> np.ndarray:
    """Gram-Schmidt, in place, over the first axis of (term, grid, trial) rows of unit length."""
    for term in range(1, len(unit)):
        along = np.einsum("egt,gt->eg", unit[:term], unit[term])
        unit[term] = _scaled(unit[term] - np.einsum("eg,egt->gt", along, unit[:term]), LEAST_LEFT[0])[0]
    return unit


def _scaled(rows: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    left = np.einsum("...t,...t->...", rows, rows)
    return rows * ((left >= least) / np.sqrt(np.maximum(left, least)))[..., None], left
