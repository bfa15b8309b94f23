"""All that is fitted to one subject before the group is known."""

from collections.abc import Mapping
from typing import NamedTuple

import xarray as xr

from pipeline.analysis.effects.design import Design
from pipeline.analysis.effects.summary import summarise
from pipeline.analysis.evidence.settings import Fit
from pipeline.analysis.evidence.subject import fit_evidence
from pipeline.analysis.regressors.compute import compute_regressors
from pipeline.core.epochs import Subject
from pipeline.core.models import Learner


class Fitted(NamedTuple):
    """One subject's evidence at every cell, and their part of the search for effects."""

    evidence: xr.Dataset
    summary: xr.Dataset
    design: Design | None = None
    """The one behind the summary. The group's steps make their own if they are not given it."""


def analyse_subject(
    subject: Subject, learners: Mapping[str, Learner], fit: Fit, *, search: bool = True
) -> Fitted:
    subject = subject.in_memory()
    regressors = compute_regressors(learners, subject.trials)
    evidence = fit_evidence(subject, regressors, fit)
    if not search or "excluded" in evidence.attrs:
        return _unsearched(evidence, evidence.attrs.get("excluded", "there was no search"))
    design = Design(subject.trials, subject.epochs.span_s, learners, fit, regressors)
    if (summary := summarise(subject.epochs, design)) is None:
        return _unsearched(evidence, "the covariates leave too few trials, or no variance")
    return Fitted(evidence, summary.to_dataset(), design)


def _unsearched(evidence: xr.Dataset, reason: str) -> Fitted:
    return Fitted(evidence, xr.Dataset(attrs={"excluded": reason}))
