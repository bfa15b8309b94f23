"""Studies drawn from a pool of simulated subjects, whose own parts of the analysis are done once."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from pipeline.analysis.effects.design import Design
from pipeline.analysis.effects.group import Analysis, Options
from pipeline.analysis.effects.summary import summarise
from pipeline.config.study import Study
from pipeline.core.epochs import Subject

DEFAULTS = Study()


def lasting_design(subject: Subject) -> Design:
    """With the default settings. It keeps its terms, which every study asks for again."""
    design = Design(subject.trials, subject.epochs.span_s, DEFAULTS.learners, DEFAULTS.fit)
    design.terms = cache(design.terms)
    return design


class Pool:
    def __init__(self, subjects: Iterable[Subject], designs: dict[str, Design] | None = None):
        self.subjects, self.designs, self.summaries = {}, dict(designs or {}), {}
        self.add(subjects)

    def add(self, subjects: Iterable[Subject]) -> None:
        for subject in subjects:
            self.subjects[subject.id] = subject
            if subject.id not in self.designs:
                self.designs[subject.id] = lasting_design(subject)
            self.summaries[subject.id] = summarise(subject.epochs, self.designs[subject.id])

    def draws(self, n_subjects: int, n_studies: int, seed: int) -> Iterator[list[str]]:
        """Every subject is used once before any is used again."""
        rng, waiting = np.random.default_rng([seed, 2]), []
        for _ in range(n_studies):
            if len(waiting) < n_subjects:
                waiting = rng.permutation(list(self.subjects)).tolist()
            yield [waiting.pop() for _ in range(n_subjects)]

    def analysis(self, names: list[str], seed: int) -> Analysis:
        return Analysis(
            {name: self.subjects[name] for name in names},
            [self.summaries[name] for name in names],
            Options(DEFAULTS.learners, DEFAULTS.fit, seed=seed),
            lambda subject: self.designs[subject.id],
        )
