"""From subjects to effects: the search, each effect's verdict and model, and its size."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xarray as xr

from pipeline.analysis.effects import dataset
from pipeline.analysis.effects.dataset import Alone, Described
from pipeline.analysis.effects.design import Design, with_rivals
from pipeline.analysis.effects.explanations import VERDICTS
from pipeline.analysis.effects.filters import HeldOut, held_out_filters
from pipeline.analysis.effects.flips import BLOCKS, flips_subjects, holm
from pipeline.analysis.effects.half_life import estimate_half_life
from pipeline.analysis.effects.matching import Group
from pipeline.analysis.effects.model_fit import ScoreFit, fit_scores
from pipeline.analysis.effects.naming import Evidence, name_model
from pipeline.analysis.effects.scores import Scored, assess_scores, score_trials
from pipeline.analysis.effects.search import (
    Search,
    detectable_sizes,
    search,
    test_match,
)
from pipeline.analysis.effects.shapes import search_bumps
from pipeline.analysis.effects.shared_model import log_mean_exp
from pipeline.analysis.effects.sizes import Regression, Slopes, peak_candidates, regress
from pipeline.analysis.effects.summary import Summary, summarise
from pipeline.analysis.effects.verdicts import verdict_p
from pipeline.analysis.evidence.settings import Fit
from pipeline.analysis.timescale.rates import forgetting_rates
from pipeline.core.epochs import Subject
from pipeline.core.models import Learner
from pipeline.core.threads import map_subjects, one_blas_thread

POOLED_BLOCKS = 48
VERDICT_SHARE = 0.8
"""Of alpha, what the effects' later verdicts share. The rest is for chance effects, which pass easily."""
GRID_DRAWS = 5
"""Values of a model's parameter over which a slope's interval is widened."""


class Options(NamedTuple):
    """The settings that effects depend on."""

    learners: Mapping[str, Learner]
    fit: Fit
    alpha: float = 0.05
    seed: int = 0
    taking_part: tuple[str, ...] = ()
    """The learners that may be named; by default all."""


def find_effects(
    subjects: Mapping[str, Subject],
    summaries: Mapping[str, xr.Dataset],
    options: Options,
    designs: Mapping[str, Design | None] | None = None,
) -> xr.Dataset:
    """The group's effects; see `dataset` for the result. `designs` are any kept from the summaries."""
    own = {
        name: Summary.from_dataset(each) for name, each in summaries.items() if "excluded" not in each.attrs
    }
    if not own:
        return dataset.skipped("No subject has enough trials, beyond those that the covariates need.")

    def design_of(subject: Subject) -> Design:
        if designs and (design := designs[subject.id]):
            return design
        known = own[subject.id].ungridded
        return Design(subject.trials, subject.epochs.span_s, options.learners, options.fit, known)

    included = dict(zip(own, map_subjects(subjects.__getitem__, own), strict=True))
    with one_blas_thread():
        return Analysis(included, list(own.values()), options, design_of).to_dataset()


class Analysis:
    """One study. The steps after the search run when asked, and each reads every subject's epochs once."""

    def __init__(
        self,
        subjects: Mapping[str, Subject],
        summaries: list[Summary],
        options: Options,
        design_of: Callable[[Subject], Design],
    ):
        self.subjects, self.options, self.design_of = subjects, options, design_of
        self.learners, self.rng = with_rivals(options.learners), np.random.default_rng(options.seed)
        self.population = flips_subjects(len(subjects), options.alpha)
        self.in_blocks = [] if self.population else self._in_blocks()
        n_blocks = next(n for n in (24, 12, 8) if n * len(subjects) <= POOLED_BLOCKS or n == 8)
        self.group = Group([each.merged(n_blocks) for each in self.in_blocks] or summaries)
        self.found: Search = search(self.group, alpha=options.alpha, rng=self.rng)

    @cached_property
    def held_out(self) -> list[HeldOut]:
        return [held_out_filters(self.group, self.found, effect) for effect in self.found.effects]

    def _in_blocks(self) -> list[Summary]:
        def in_blocks(subject: Subject) -> Summary:
            summary = summarise(subject.epochs, self.design_of(subject), n_blocks=BLOCKS)
            assert summary is not None
            return summary

        return map_subjects(in_blocks, self.subjects.values(), "Single subjects")

    def score(self) -> list[Scored]:
        filters = [each.filters for each in self.held_out]
        subjects = list(self.subjects.values())

        def scored(index: int) -> Scored:
            scores = score_trials(subjects[index].epochs, np.array([each[index] for each in filters]))
            return assess_scores(scores, self.design_of(subjects[index]), self.group.n_blocks)

        return map_subjects(scored, range(len(subjects)), "Trial scores")

    def verdicts(self, scored: list[Scored], effect: int) -> tuple[str, np.ndarray]:
        """The verdict, and each one's p. That is never under the one before, which the verdict needs."""
        peak, alpha = self.found.effects[effect].peak, self.options.alpha
        share = VERDICT_SHARE / len(self.found.effects)
        options = {"alpha": alpha * share, "inflation": self.held_out[effect].inflation}
        later = [verdict_p(scored, effect, verdict, **options, rng=self.rng) / share for verdict in (1, 2)]
        p = np.maximum.accumulate([peak.p, *later]).clip(max=1)
        return VERDICTS[np.count_nonzero(p <= self.options.alpha) - 1], p

    def describe(self, scored: list[Scored], index: int, verdict: str, p: np.ndarray) -> Described:
        options, effect = self.options, self.found.effects[index]
        evidence = Evidence(scored, index, options.fit.weight_precision)
        taking_part = list(options.taking_part or options.learners)
        naming = name_model(evidence, self.learners, taking_part, verdict, options.alpha, options.seed)
        model = naming.leader
        tau = forgetting_rates(self.learners[model.learner], model)
        curve = log_mean_exp(evidence.curves[model], 0)
        share = np.cumsum(np.exp(curve - curve.max()))
        draws = np.searchsorted(share / share[-1], (np.arange(GRID_DRAWS) + 0.5) / GRID_DRAWS)
        regression = Regression(
            model,
            np.r_[curve.argmax(), draws],
            evidence.needs_change(model) and model.readout != "change",
            effect.peak.bump,
            peak_candidates(
                self.group.pattern_at(effect.peak.bump, effect.peak.probe, self.found.others(effect)),
                effect.peak.bump,
                self.group.cells,
            ),
        )
        scores = [each.scores[index] for each in scored]
        half_life = estimate_half_life(evidence, model, tau, self.rng)
        return Described(effect, verdict, p, evidence, naming, tau, half_life, regression, scores=scores)

    def alone(self) -> list[Alone]:
        """The first round of the search within each subject, corrected for the number of subjects."""
        alone = []
        for summary in self.in_blocks or self._in_blocks():
            group, bumps = Group([summary]), search_bumps(summary.cells)
            bumps = [bump for bump in bumps if bump.time >= min(0, summary.cells.time[-1])]
            test = test_match(
                group, group.match(bumps, []), self.options.alpha / len(self.subjects), self.rng
            )
            probe, bump = np.unravel_index(test.statistic.argmax(), test.statistic.shape)
            alone.append(Alone(test.p, bumps[bump].time, summary.probes[group.probes[probe]].model.name))
        return [
            each._replace(p=p) for each, p in zip(alone, holm(np.array([a.p for a in alone])), strict=True)
        ]

    def effects(self) -> list[Described]:
        if not self.found.effects:
            return []
        scored = self.score()
        described = [
            self.describe(scored, index, *self.verdicts(scored, index))
            for index in range(len(self.found.effects))
        ]
        regressions = [term for each in described for term in each.regression.by_term()]
        subjects = list(self.subjects.values())

        def sized(index: int) -> tuple[list[Slopes], list[ScoreFit]]:
            design, pairs = self.design_of(subjects[index]), zip(scored[index].scores, described, strict=True)
            fits = [fit_scores(own, design, each.regression, each.fit_without(index)) for own, each in pairs]
            return regress(subjects[index].epochs, design, regressions, self.group.cells), fits

        slopes, fits = zip(*map_subjects(sized, range(len(subjects)), "Effect sizes"), strict=True)
        by_term = zip(*slopes, strict=True)
        return [
            each.with_slopes([next(by_term) for _ in each.regression.by_term()])._replace(fits=own)
            for each, *own in zip(described, *fits, strict=True)
        ]

    def to_dataset(self) -> xr.Dataset:
        effects = self.effects()
        designs = (self.design_of(subject) for subject in self.subjects.values())
        return dataset.assemble(
            effects,
            self.group,
            subjects=list(self.subjects),
            population=self.population,
            alone=self.alone() if not (effects and self.population) else None,
            detectable=detectable_sizes(self.group, self.found, self.rng),
            alpha=self.options.alpha,
            p_strongest=self.found.first.p,
            before_stimulus_s=[round(peak.bump.time, 4) for peak in self.found.early],
            without_onsets=[each.trials.subject for each in designs if each.overlap.is_assumed],
        )
